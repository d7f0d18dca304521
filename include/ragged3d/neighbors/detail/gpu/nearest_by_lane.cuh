#pragma once

// kNN for small k and dense queries: a lane for each query, with its list in registers. Every point of a leaf is
// measured against all the lanes at once. Hits wait in a queue, and are merged by sorting networks when any lane has
// a batch, so that the lanes insert together.

#include <cstdint>

#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/gpu/warp_sort.cuh"
#include "ragged3d/neighbors/detail/gpu/packet.cuh"
#include "ragged3d/neighbors/detail/gpu/walk_together.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

/// Holds up to `Length` neighbours for each lane.
template <class T, class Norm, int Length>
class lane_lists {
 public:
  static constexpr int batch = lesser(Length, 8);

  /// Points measured between two looks at the queues.
  static constexpr int stride = 4;

  /// A key with its members the other way round, as a point's last two words are, so that it is stored from the
  /// registers in which it was made.
  struct alignas(key<T>) entry {
    bits_t<T> distance;
    std::uint32_t row;
  };

  static constexpr int queue_length = batch + stride - 1;

  /// The spare column lets the lists be read across without bank conflicts.
  static constexpr int columns = warp_size + 1;

  struct shared_storage {
    point<T> leaf[fan_out];
    /// A column for each lane's queue, whose free places are `unreachable`; and at the end, for its list.
    entry entries[greater(queue_length, Length) * columns];
  };

  /// A shorter list lies at the end, behind keys that nothing is below, so the worst key has a fixed register.
  RAGGED3D_DEVICE lane_lists(const search<T>& job, Norm norm, const query<T>& own, int k, int effort,
                             shared_storage& shared)
      : job_(job),
        norm_(norm),
        own_(own),
        unused_(Length - k),
        shared_(shared),
        queue_(shared.entries + lane_id()),
        queue_end_(queue_),
        effort_left_(effort) {
#pragma unroll
    for (int i = 0; i < queue_length; ++i) queue_[i * columns].distance = unreachable<T>;
#pragma unroll
    for (int i = 0; i < Length; ++i) list_[i] = i < unused_ ? key<T>{0, 0} : key<T>{no_row, own.bound};
  }

  RAGGED3D_DEVICE void find() {
    for_each_item(own_.is_active, own_.item, [&](std::uint32_t item, std::uint32_t lanes) {
      takes_part_ = has_lane(lanes);
      if (job_.queries.points == job_.index.cloud.points) {
        // The queries are the points, so the packet itself gives every lane a good first limit.
        const range packet{packet_start(warp_size) + lowest_bit(lanes),
                           packet_start(warp_size) + highest_bit(lanes) + 1};
        measure(packet, all_lanes);
        measured_first_ = packet;
      }
      walk_together(job_.index, norm_, load_whole(job_.index.roots + item), own_.at, *this);
    });
    if (any_lane(queue_end_ != queue_)) merge_batch();
  }

  [[nodiscard]] RAGGED3D_DEVICE bits_t<T> limit() const { return takes_part_ ? list_[Length - 1].distance + 1 : 0; }

  [[nodiscard]] RAGGED3D_DEVICE bool wants(const node<T>& target) const {
    return takes_part_ &
           (key<T>{target.row_floor(), least_distance(norm_, target.bounds, own_.at)} < list_[Length - 1]);
  }

  /// Called at each node, which it counts as effort.
  RAGGED3D_DEVICE bool gives_up() { return --effort_left_ < 0; }

  /// Whether limits have fallen since this was last asked.
  RAGGED3D_DEVICE bool has_narrowed() {
    const bool answer = has_merged_;
    has_merged_ = false;
    return answer;
  }

  RAGGED3D_DEVICE void scan(const node<T>& leaf, std::uint32_t lanes) {
    // Most leaves that overlap the points measured first are left with little or nothing.
    range points{leaf.first(), leaf.first() + leaf.count()};
    if (points.begin >= measured_first_.begin) points.begin = greater(points.begin, measured_first_.end);
    if (points.end <= measured_first_.end) points.end = lesser(points.end, measured_first_.begin);
    if (points.begin < points.end) measure(points, lanes);
  }

  /// Goes through shared memory, so that consecutive lanes write consecutive elements.
  RAGGED3D_DEVICE void write(const neighbor_rows<T>& out) const {
    std::uint32_t found = 0;
#pragma unroll
    for (int i = 0; i < Length; ++i) {
      queue_[i * columns] = {list_[i].distance, list_[i].row};
      found += i >= unused_ && list_[i].row != no_row ? 1 : 0;
    }
    __syncwarp();
    if (own_.row < job_.queries.rows) out.store_count(own_.row, found);
    const std::uint32_t own_base = job_.index_base(own_.item);
    const int slot = static_cast<int>(lane_id() % Length);
    for (std::uint32_t first_owner = 0; first_owner < warp_size; first_owner += warp_size / Length) {
      const std::uint32_t owner = first_owner + lane_id() / Length;
      const std::uint32_t row = from_lane(own_.row, owner);
      const std::uint32_t base = from_lane(own_base, owner);
      const entry neighbor = shared_.entries[slot * columns + owner];
      if (row < job_.queries.rows && slot >= unused_) {
        out.store(row * out.k + (slot - unused_), neighbor.row, neighbor.distance, base);
      }
    }
  }

 private:
  /// Whether any of `lanes` would take this lane's point.
  [[nodiscard]] RAGGED3D_DEVICE bool is_hit_for_any(const point<T>& p, std::uint32_t lanes) const {
    bool is_hit = false;
    do {
      const std::uint32_t lane = highest_bit(lanes);
      lanes ^= 1U << lane;
      is_hit |= distance(norm_, p.at, from_lane(own_.at, lane)) <= from_lane(list_[Length - 1].distance, lane);
    } while (lanes != 0);
    return is_hit;
  }

  /// Offers each point to every lane, unless it was measured first. Only `lanes` can want one.
  RAGGED3D_DEVICE void measure(range points, std::uint32_t lanes) {
    const point<T> own_point = load_lane_point(job_.index, points.begin, points.size());
    effort_left_ -= tuning::leaf_effort;
    bool is_offered =
        (lane_id() < points.size()) & (points.begin + lane_id() - measured_first_.begin >= measured_first_.size());
    if (__popc(lanes) <= tuning::most_sifting_lanes) is_offered &= is_hit_for_any(own_point, lanes);
    const std::uint32_t offered = ballot(is_offered);
    if (offered == 0) return;
    // The offered points go to the front, and absent ones fill the rest from the back.
    const std::uint32_t rank = rank_among(offered);
    __syncwarp();
    shared_.leaf[is_offered ? rank : warp_size - 1 - (lane_id() - rank)] =
        is_offered ? own_point : absent_point<T>(no_row);
    __syncwarp();
    const point<T>* next = shared_.leaf;
    const point<T>* const end = next + __popc(offered);
    do {
      const bits_t<T> own_limit = limit();
      bool has_batch = false;
#pragma unroll 1
      do {
        point<T> some[stride];
#pragma unroll
        for (point<T>& p : some) p = load_whole(next++);
#pragma unroll
        for (const point<T>& p : some) {
          const entry candidate{distance(norm_, p.at, own_.at), static_cast<std::uint32_t>(p.row)};
          if (candidate.distance < own_limit) {
            *queue_end_ = candidate;
            queue_end_ += columns;
          }
        }
        has_batch = any_lane(queue_end_ >= queue_ + batch * columns);
      } while (!has_batch && next < end);
      if (has_batch) merge_batch();
    } while (next < end);
  }

  /// Takes up to a batch from the end of each queue.
  RAGGED3D_DEVICE void merge_batch() {
    queue_end_ = queue_end_ > queue_ + batch * columns ? queue_end_ - batch * columns : queue_;
    has_merged_ = true;
    effort_left_ -= tuning::merge_effort<Length>;
    key<T> fresh[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const entry taken = queue_end_[i * columns];
      queue_end_[i * columns].distance = unreachable<T>;
      fresh[i] = {taken.row, taken.distance};
    }
    if (job_.rule.exclude_self) {
#pragma unroll
      for (key<T>& candidate : fresh) {
        candidate.distance = candidate.row == own_.row ? unreachable<T> : candidate.distance;
      }
    }
    apply(sorting_network<batch>{}, fresh);
    // The lesser of opposite pairs are the keys to keep, rising and then falling.
#pragma unroll
    for (int i = 0; i < batch; ++i) order(list_[Length - 1 - i], fresh[i]);
    apply(bitonic_network<Length>{}, list_);
  }

  const search<T>& job_;
  Norm norm_;
  const query<T>& own_;
  int unused_;
  shared_storage& shared_;
  key<T> list_[Length];
  entry* queue_;
  entry* queue_end_;
  range measured_first_{0, 0};
  int effort_left_;
  bool has_merged_ = false;
  bool takes_part_ = false;
};

/// `out` is a matrix with k from 1 to Length. Queries that lie far apart share nothing, and one warp would hold up the
/// whole launch with them, so a packet that needs more than `effort` is left in `deferred`.
template <class T, class Norm, int Length>
__global__ void __launch_bounds__(search_threads, blocks_for<T>(tuning::by_lane_warps<Length>))
    nearest_by_lane(const search<T> job, const Norm norm, const neighbor_rows<T> out, const int effort,
                    const deferred_packets deferred) {
  using lists_type = lane_lists<T, Norm, Length>;
  __shared__ typename lists_type::shared_storage shared[tuning::warps_per_block];

  const std::uint32_t start = packet_start(warp_size);
  const query<T> own = load_packet(job, start, warp_size);
  lists_type lists(job, norm, own, static_cast<int>(out.k), effort, shared[warp_in_block()]);
  lists.find();
  if (!lists.gives_up()) return lists.write(out);
  if (lane_id() == 0) deferred.starts[atomicAdd(deferred.count, 1)] = start;
}

}  // namespace ragged3d::detail::gpu
