#pragma once

// All the points within each query's radius, in the order of the tree. A packet of queries shares the walk; a leaf is
// then measured, a lane for each point, against one query after another, and the hits are written side by side.

#include <cstdint>

#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/neighbors/detail/gpu/walk.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

/// Counts each lane's neighbours.
template <class T>
struct hit_counter {
  std::uint32_t count = 0;

  RAGGED3D_DEVICE void take(std::uint32_t owner, bool is_hit, std::uint32_t /*index*/, bits_t<T> /*distance*/) {
    const std::uint32_t hits = __popc(ballot(is_hit));
    if (lane_id() == owner) count += hits;
  }
};

/// Appends each lane's neighbours to its row, for as long as the row has room.
template <class T>
struct hit_writer {
  struct alignas(16) row_span {
    std::int64_t begin;
    std::uint32_t length;
  };

  const neighbor_rows<T>& out;
  const row_span* rows;  ///< Each lane's, in shared memory.
  std::uint32_t written = 0;

  RAGGED3D_DEVICE void take(std::uint32_t owner, bool is_hit, std::uint32_t index, bits_t<T> distance) {
    const std::uint32_t hits = ballot(is_hit);
    const row_span row = load_whole(rows + owner);
    const std::uint32_t place = from_lane(written, owner) + rank_among(hits);
    if (is_hit && place < row.length) out.store_found(row.begin + place, index, distance);
    if (lane_id() == owner) written += __popc(hits);
  }
};

template <class T, class Norm, bool Filters, class Sink>
class within_visitor {
 public:
  static constexpr bool narrows = false;

  /// What every lane needs of a query, for one load from shared memory.
  struct alignas(16) ball {
    xyz<T> center;
    bits_t<T> bound;
  };

  RAGGED3D_DEVICE within_visitor(const search<T>& job, Norm norm, const query<T>& own, ball* balls, Sink& sink)
      : job_(job), norm_(norm), own_(own), balls_(balls), sink_(sink) {}

  RAGGED3D_DEVICE void find(bool is_active) {
    balls_[lane_id()] = {own_.at, own_.bound};
    __syncwarp();
    for_each_item(job_.index, is_active, own_.item, [&](const node<T>& root, bool takes_part) {
      limit_ = takes_part ? own_.bound + 1 : 0;
      index_base_ = job_.index_base(from_lane(own_.item, lowest_bit(ballot(takes_part))));
      walk_together(job_.index, norm_, root, own_.at, *this);
    });
  }

  [[nodiscard]] RAGGED3D_DEVICE bits_t<T> limit() const { return limit_; }

  [[nodiscard]] RAGGED3D_DEVICE bool wants(const node<T>& target) const {
    return gap_to(norm_, target, own_.at, Filters && job_.rule.ignore_query_point) < limit_;
  }

  RAGGED3D_DEVICE bool scan(const node<T>& leaf, std::uint32_t lanes) {
    const point<T> p = load_leaf(job_.index, leaf.first(), leaf.count());
    const auto row = static_cast<std::uint32_t>(p.row);
    do {
      const std::uint32_t owner = highest_bit(lanes);
      lanes ^= 1U << owner;
      const ball around = load_whole(balls_ + owner);
      const bits_t<T> apart = distance(norm_, p.at, around.center);
      bool is_hit = apart <= around.bound;
      if constexpr (Filters) {
        const bool is_self = row == from_lane(own_.row, owner);
        is_hit &=
            !(job_.rule.exclude_self && is_self) && !(job_.rule.ignore_query_point && coincide(p.at, around.center));
      }
      sink_.take(owner, is_hit, row - index_base_, apart);
    } while (lanes != 0);
    return false;
  }

 private:
  const search<T>& job_;
  Norm norm_;
  const query<T>& own_;
  ball* balls_;
  Sink& sink_;
  bits_t<T> limit_ = 0;
  std::uint32_t index_base_ = 0;
};

/// The first `packet_size` lanes get a query each; the others get one past the last row.
template <class T>
RAGGED3D_DEVICE query<T> load_packet(const search<T>& job, std::uint32_t packet_size) {
  return load_query(job, lane_id() < packet_size ? warp_in_grid() * packet_size + lane_id() : job.queries.rows);
}

template <class T, class Norm, bool Filters>
__global__ void __launch_bounds__(search_threads)
    count_within(const search<T> job, const Norm norm, const std::uint32_t packet_size, std::int64_t* const counts,
                 std::uint32_t* const flags) {
  using visitor = within_visitor<T, Norm, Filters, hit_counter<T>>;
  __shared__ typename visitor::ball balls[tuning::warps_per_block][warp_size];
  const query<T> own = load_packet(job, packet_size);
  if (own.has_bad_radius) atomicOr(flags, bad_radius);
  hit_counter<T> counter;
  visitor(job, norm, own, balls[warp_in_block()], counter).find(own.is_active);
  if (own.row < job.queries.rows) counts[own.row] = counter.count;
}

template <class T, class Norm, bool Filters>
__global__ void __launch_bounds__(search_threads)
    write_within(const search<T> job, const Norm norm, const std::uint32_t packet_size, const neighbor_rows<T> out) {
  using visitor = within_visitor<T, Norm, Filters, hit_writer<T>>;
  __shared__ typename visitor::ball balls[tuning::warps_per_block][warp_size];
  __shared__ typename hit_writer<T>::row_span rows[tuning::warps_per_block][warp_size];
  const query<T> own = load_packet(job, packet_size);
  const auto length = static_cast<std::uint32_t>(own.is_active ? out.length(own.row) : 0);
  rows[warp_in_block()][lane_id()] = {own.is_active ? out.begin(own.row) : 0, length};
  hit_writer<T> writer{out, rows[warp_in_block()]};
  visitor(job, norm, own, balls[warp_in_block()], writer).find(length != 0);
}

}  // namespace ragged3d::detail::gpu
