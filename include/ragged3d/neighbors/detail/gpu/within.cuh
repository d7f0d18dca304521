#pragma once

// All the points within each query's radius, in the order of the tree. A packet of queries walks together and gathers
// the points that are in reach of its box, packed so that they fill the lanes. One query after another is then measured
// against them, and its hits are written side by side.

#include <cstdint>

#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/neighbors/detail/gpu/extent.cuh"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/gpu/packet.cuh"
#include "ragged3d/neighbors/detail/gpu/sibling_stack.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

/// Counts each lane's neighbours.
template <class T>
class hit_counter {
 public:
  /// Takes the hits of one query.
  struct row {
    std::uint32_t own_hits = 0;

    RAGGED3D_DEVICE void take(bool is_hit, std::uint32_t /*index*/, bits_t<T> /*distance*/) {
      own_hits += is_hit ? 1 : 0;
    }
  };

  [[nodiscard]] RAGGED3D_DEVICE static row open(std::uint32_t /*owner*/) { return {}; }

  RAGGED3D_DEVICE void close(std::uint32_t owner, const row& taken) {
    const std::uint32_t hits = warp_sum(taken.own_hits);
    if (lane_id() == owner) count_ += hits;
  }

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t count() const { return count_; }

 private:
  std::uint32_t count_ = 0;
};

/// Appends each lane's neighbours to its row, for as long as the row has room.
template <class T>
class hit_writer {
 public:
  struct row {
    const neighbor_rows<T>& out;
    std::int64_t begin;
    std::uint32_t length;
    std::uint32_t taken;

    RAGGED3D_DEVICE void take(bool is_hit, std::uint32_t index, bits_t<T> distance) {
      const std::uint32_t hits = ballot(is_hit);
      if (hits == 0) return;
      const std::uint32_t place = taken + rank_among(hits);
      if (is_hit && place < length) out.store_found(begin + place, index, distance);
      taken += __popc(hits);
    }
  };

  RAGGED3D_DEVICE hit_writer(const query<T>& own, const neighbor_rows<T>& out)
      : out_(out),
        begin_(own.is_active ? out.begin(own.row) : 0),
        length_(static_cast<std::uint32_t>(own.is_active ? out.length(own.row) : 0)) {}

  [[nodiscard]] RAGGED3D_DEVICE bool has_room() const { return length_ != 0; }

  [[nodiscard]] RAGGED3D_DEVICE row open(std::uint32_t owner) const {
    return {out_, from_lane(begin_, owner), from_lane(length_, owner), from_lane(taken_, owner)};
  }

  RAGGED3D_DEVICE void close(std::uint32_t owner, const row& written) {
    if (lane_id() == owner) taken_ = written.taken;
  }

 private:
  const neighbor_rows<T>& out_;
  std::int64_t begin_;
  std::uint32_t length_;
  std::uint32_t taken_ = 0;
};

/// With `Filters`, it heeds the rule's exclusions.
template <class T, class Norm, bool Filters, class Sink>
class within_search {
 public:
  static constexpr std::uint32_t per_lane = tuning::gathered_per_lane;

  struct alignas(16) ball {
    xyz<T> center;
    bits_t<T> bound;
  };

  struct shared_storage {
    point<T> gathered[per_lane * warp_size];
    ball balls[warp_size];
  };

  RAGGED3D_DEVICE within_search(const search<T>& job, Norm norm, const query<T>& own, shared_storage& shared,
                                Sink& sink)
      : job_(job), norm_(norm), own_(own), shared_(shared), sink_(sink) {}

  RAGGED3D_DEVICE void find(bool is_active) {
    shared_.balls[lane_id()] = {own_.at, own_.bound};
    for_each_item(is_active, own_.item, [&](std::uint32_t item, std::uint32_t lanes) {
      index_base_ = job_.index_base(item);
      walk(load_whole(job_.index.roots + item), has_lane(lanes) ? own_.bound + 1 : 0);
    });
  }

 private:
  /// Inner nodes are tested against each query. Below them, the box around the queries that came so far stands for
  /// them.
  RAGGED3D_DEVICE void walk(node<T> next, bits_t<T> own_limit) {
    sibling_stack stack;
    siblings here{0, 0, 0};
    node<T> leaf{};
    std::uint32_t leaves = 0;
    for (bool walks_on = true; walks_on;) {
      const std::uint32_t lanes =
          ballot(gap_to(norm_, next, own_.at, Filters && job_.rule.ignore_query_point) < own_limit);
      if (lanes != 0) {
        const node<T> child =
            next.is_leaf() ? next
                           : load_whole(job_.index.nodes + (next.first() + (lane_id() < next.count() ? lane_id() : 0)));
        if (lanes != region_lanes_) {
          region_ = warp_bounds(own_.at, has_lane(lanes));
          region_limit_ = warp_max(has_lane(lanes) ? own_limit : 0);
          region_lanes_ = lanes;
        }
        const std::uint32_t in_reach = ballot(least_distance(norm_, child.bounds, region_) < region_limit_) &
                                       (next.is_leaf() ? 1 : low_bits(next.count()));
        if (any_lane(child.is_leaf())) {
          leaf = child;
          leaves = in_reach;
        } else {
          stack.push(here);
          here = {next.first(), in_reach, 0};
        }
      }
      walks_on = here.waiting != 0 || stack.pop(here);
      if (walks_on) {
        const std::uint32_t lane = highest_bit(here.waiting);
        here.waiting ^= 1U << lane;
        next = load_whole(job_.index.nodes + (here.first + lane));
      }

      // What was gathered is measured when the buffer is full, when other queries take over, and at the end.
      while (leaves != 0 || (!walks_on && gathered_ != 0)) {
        const bool is_for_others = gathered_ != 0 && (gathered_for_ & lanes) == 0;
        if (leaves == 0 || is_for_others || gathered_ > (per_lane - 1) * warp_size) measure_gathered();
        if (leaves != 0) gather(leaf, leaves);
      }
    }
  }

  /// Takes leaves off `leaves` for as long as another is sure to fit.
  RAGGED3D_DEVICE void gather(const node<T>& own_leaf, std::uint32_t& leaves) {
    gathered_for_ = (gathered_ == 0 ? 0 : gathered_for_) | region_lanes_;
    do {
      const std::uint32_t lane = highest_bit(leaves);
      leaves ^= 1U << lane;
      const std::uint32_t count = from_lane(own_leaf.count(), lane);
      const point<T> p = load_lane_point(job_.index, from_lane(own_leaf.first(), lane), count);
      // An absent point may pass, and is then no query's hit.
      const bool is_in_reach = (least_distance(norm_, region_, p.at) < region_limit_) & (lane_id() < count);
      const std::uint32_t in_reach = ballot(is_in_reach);
      if (is_in_reach) shared_.gathered[gathered_ + rank_among(in_reach)] = p;
      gathered_ += __popc(in_reach);
    } while (leaves != 0 && gathered_ <= (per_lane - 1) * warp_size);
  }

  RAGGED3D_DEVICE void measure_gathered() {
    __syncwarp();
    point<T> points[per_lane];
#pragma unroll
    for (std::uint32_t i = 0; i < per_lane; ++i) {
      const std::uint32_t place = i * warp_size + lane_id();
      points[i] = place < gathered_ ? load_whole(shared_.gathered + place) : absent_point<T>(no_row);
    }
    __syncwarp();
    do {
      const std::uint32_t owner = highest_bit(gathered_for_);
      gathered_for_ ^= 1U << owner;
      const ball around = load_whole(shared_.balls + owner);
      const std::uint32_t excluded_row = Filters && job_.rule.exclude_self ? from_lane(own_.row, owner) : no_row;
      auto hits = sink_.open(owner);
#pragma unroll
      for (std::uint32_t i = 0; i < per_lane; ++i) {
        if (i > 0 && i * warp_size >= gathered_) break;
        const auto row = static_cast<std::uint32_t>(points[i].row);
        const bits_t<T> apart = distance(norm_, points[i].at, around.center);
        bool is_hit = apart <= around.bound;
        if constexpr (Filters)
          is_hit &= row != excluded_row && !(job_.rule.ignore_query_point && coincide(points[i].at, around.center));
        hits.take(is_hit, row - index_base_, apart);
      }
      sink_.close(owner, hits);
    } while (gathered_for_ != 0);
    gathered_ = 0;
  }

  const search<T>& job_;
  Norm norm_;
  const query<T>& own_;
  shared_storage& shared_;
  Sink& sink_;
  std::uint32_t index_base_ = 0;
  // The box around the queries of some lanes, and the highest of their limits.
  box<T> region_{};
  bits_t<T> region_limit_ = 0;
  std::uint32_t region_lanes_ = 0;
  std::uint32_t gathered_ = 0;
  std::uint32_t gathered_for_ = 0;
};

template <class T, class Norm, bool Filters>
__global__ void __launch_bounds__(search_threads, blocks_for<T>(tuning::counting_warps))
    count_within(const search<T> job, const Norm norm, const std::uint32_t packet_size, std::int64_t* const counts,
                 std::uint32_t* const flags) {
  using search_type = within_search<T, Norm, Filters, hit_counter<T>>;
  __shared__ typename search_type::shared_storage shared[tuning::warps_per_block];
  const query<T> own = load_packet(job, packet_size);

  hit_counter<T> counter;
  search_type(job, norm, own, shared[warp_in_block()], counter).find(own.is_active);
  if (own.row < job.queries.rows) counts[own.row] = counter.count();
  if (own.has_bad_radius) atomicOr(flags, bad_radius);
}

template <class T, class Norm, bool Filters>
__global__ void __launch_bounds__(search_threads, blocks_for<T>(tuning::writing_warps))
    write_within(const search<T> job, const Norm norm, const std::uint32_t packet_size, const neighbor_rows<T> out) {
  using search_type = within_search<T, Norm, Filters, hit_writer<T>>;
  __shared__ typename search_type::shared_storage shared[tuning::warps_per_block];
  const query<T> own = load_packet(job, packet_size);
  hit_writer<T> writer(own, out);
  search_type(job, norm, own, shared[warp_in_block()], writer).find(writer.has_room());
}

}  // namespace ragged3d::detail::gpu
