#pragma once

// kNN for small k and dense queries: a lane for each query, with its list in registers. Every point of a leaf is
// measured against all the lanes at once. Hits wait in a queue, and are merged by sorting networks when any lane has
// a batch, so that the lanes insert together.

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp_sort.cuh"
#include "ragged3d/neighbors/detail/gpu/walk.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

/// Holds up to `Length` neighbours for each lane.
template <class T, class Norm, int Length>
class lane_lists {
 public:
  static constexpr bool narrows = true;
  static constexpr int batch = lesser(Length, 8);

  /// Points measured between two looks at the queues.
  static constexpr int stride = 4;

  struct shared_storage {
    point<T> leaf[fan_out];
    /// The queues, and at the end the lists. The spare column lets the lists be read across without bank conflicts.
    key<T> keys[greater(batch + stride - 1, Length)][warp_size + 1];
  };

  /// A shorter list lies at the end, behind keys that nothing is below, so the worst key has a fixed register.
  RAGGED3D_DEVICE lane_lists(const search<T>& job, Norm norm, const query<T>& own, int k, shared_storage& shared)
      : job_(job), norm_(norm), own_(own), unused_(Length - k), shared_(shared) {
#pragma unroll
    for (int i = 0; i < Length; ++i) list_[i] = i < unused_ ? key<T>{0, 0} : key<T>{no_row, own.bound};
  }

  RAGGED3D_DEVICE void find() {
    for_each_item(job_.index, own_.is_active, own_.item, [&](const node<T>& root, bool takes_part) {
      takes_part_ = takes_part;
      walk_together(job_.index, norm_, root, own_.at, *this);
    });
    if (any_lane(queued_ > 0)) merge_batch();
  }

  [[nodiscard]] RAGGED3D_DEVICE bits_t<T> limit() const { return takes_part_ ? list_[Length - 1].distance + 1 : 0; }

  [[nodiscard]] RAGGED3D_DEVICE bool wants(const node<T>& target) const {
    return takes_part_ && key<T>{target.row_floor(), least_distance(norm_, target.bounds, own_.at)} < list_[Length - 1];
  }

  RAGGED3D_DEVICE bool scan(const node<T>& leaf, std::uint32_t /*lanes*/) {
    __syncwarp();
    shared_.leaf[lane_id()] = load_leaf(job_.index, leaf.first(), leaf.count());
    __syncwarp();
    bool has_merged = false;
    for (std::uint32_t first = 0; first < leaf.count(); first += stride) {
      point<T> points[stride];
#pragma unroll
      for (int i = 0; i < stride; ++i) points[i] = load_whole(shared_.leaf + first + i);
#pragma unroll
      for (const point<T>& p : points) {
        const key<T> candidate{static_cast<std::uint32_t>(p.row), distance(norm_, p.at, own_.at)};
        if (candidate.distance < limit()) shared_.keys[queued_++][lane_id()] = candidate;
      }
      if (any_lane(queued_ >= batch)) {
        merge_batch();
        has_merged = true;
      }
    }
    return has_merged;
  }

  /// Goes through shared memory, so that consecutive lanes write consecutive elements.
  RAGGED3D_DEVICE void write(const neighbor_rows<T>& out) const {
    std::uint32_t found = 0;
#pragma unroll
    for (int i = 0; i < Length; ++i) {
      shared_.keys[i][lane_id()] = list_[i];
      found += i >= unused_ && list_[i].row != no_row ? 1 : 0;
    }
    __syncwarp();
    if (own_.row < job_.queries.rows) out.store_count(own_.row, found);
    const std::uint32_t own_base = job_.index_base(own_.item);
    const int slot = static_cast<int>(lane_id() % Length);
    for (std::uint32_t owner = lane_id() / Length; owner < warp_size; owner += warp_size / Length) {
      const std::uint32_t row = from_lane(own_.row, owner);
      const std::uint32_t base = from_lane(own_base, owner);
      const key<T> neighbor = shared_.keys[slot][owner];
      if (row < job_.queries.rows && slot >= unused_)
        out.store(row * out.k + (slot - unused_), neighbor.row, neighbor.distance, base);
    }
  }

 private:
  RAGGED3D_DEVICE void merge_batch() {
    const int first = greater(queued_ - batch, 0);
    const std::uint32_t excluded_row = job_.rule.exclude_self ? own_.row : no_row;
    key<T> fresh[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      fresh[i] = shared_.keys[first + i][lane_id()];
      if (i >= queued_ || fresh[i].row == excluded_row) fresh[i].distance = unreachable<T>;
    }
    queued_ = first;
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
  int queued_ = 0;
  bool takes_part_ = false;
};

/// `out` is a matrix with k from 1 to Length.
template <class T, class Norm, int Length>
__global__ void __launch_bounds__(search_threads)
    nearest_by_lane(const search<T> job, const Norm norm, const neighbor_rows<T> out) {
  using lists_type = lane_lists<T, Norm, Length>;
  __shared__ typename lists_type::shared_storage shared[tuning::warps_per_block];
  const query<T> own = load_query(job, warp_in_grid() * warp_size + lane_id());
  lists_type lists(job, norm, own, static_cast<int>(out.k), shared[warp_in_block()]);
  lists.find();
  lists.write(out);
}

}  // namespace ragged3d::detail::gpu
