#pragma once

// kNN for batches of small items, where building an index takes longer than measuring every pair. A block holds an
// item in shared memory, and each warp takes one query after another.
//
// The points fall into 64 groups, two a lane. The k-th least of the groups' minima is at least the k-th distance, and
// seldom much more, so only a few more than k points have to be sorted.

#include <cstdint>

#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/gpu/warp_sort.cuh"
#include "ragged3d/neighbors/detail/gpu/key_buffer.cuh"
#include "ragged3d/neighbors/detail/gpu/packet.cuh"
#include "ragged3d/neighbors/detail/gpu/small_batch.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t brute_force_warps = 8;
inline constexpr std::uint32_t brute_force_threads = brute_force_warps * warp_size;

/// One fewer than the groups, which leaves one for an excluded row.
inline constexpr std::int64_t brute_force_most_k = 2 * warp_size - 1;

/// The points of one item. A lane reads four of them, 32 rows apart, with one load an axis.
template <class T>
class small_item {
 public:
  static constexpr std::uint32_t capacity = small_item_rows<T>;
  static constexpr std::uint32_t per_load = 4;
  static constexpr std::uint32_t slab = per_load * warp_size;

  struct alignas(16) lane_values {
    T of[per_load];
  };

  /// The whole block must call it.
  RAGGED3D_DEVICE void fill(const points_view<T>& source, range rows) {
    __syncthreads();
    for (std::uint32_t i = threadIdx.x; i < round_up(rows.size(), slab); i += brute_force_threads) {
      const point<T> p = i < rows.size() ? read_point(source, rows.begin + i) : absent_point<T>(no_row);
      value(axes_.x, i) = p.at.x;
      value(axes_.y, i) = p.at.y;
      value(axes_.z, i) = p.at.z;
    }
    __syncthreads();
  }

  /// This lane's points among the `slab` from `first`.
  [[nodiscard]] RAGGED3D_DEVICE xyz<lane_values> load(std::uint32_t first) const {
    const std::uint32_t own = first / per_load + lane_id();
    return {load_whole(axes_.x + own), load_whole(axes_.y + own), load_whole(axes_.z + own)};
  }

  RAGGED3D_DEVICE xyz<T> operator[](std::uint32_t i) {
    return {value(axes_.x, i), value(axes_.y, i), value(axes_.z, i)};
  }

 private:
  RAGGED3D_DEVICE static T& value(lane_values* axis, std::uint32_t i) {
    return axis[i / slab * warp_size + i % warp_size].of[i / warp_size % per_load];
  }

  xyz<lane_values[capacity / per_load]> axes_;
};

template <class T, class Norm>
class brute_force_search {
 public:
  using buffer = key_buffer<T, 4>;

  RAGGED3D_DEVICE brute_force_search(const direct_search<T>& job, Norm norm, std::uint32_t k, small_item<T>& item,
                                     typename buffer::shared_storage& shared)
      : job_(job), norm_(norm), k_(k), item_(item), found_(shared) {}

  /// The nearest to `from`, in order, among the item's points, which are `rows`.
  RAGGED3D_DEVICE const buffer& find(const point<T>& from, range rows) {
    found_.clear();
    if (!from.is_present()) return found_;
    key<T> worst{no_row, bound_of_radius(job_.rule.kind, job_.rule.radius)};
    const std::uint32_t excluded_row = job_.rule.exclude_self ? static_cast<std::uint32_t>(from.row) : no_row;
    for (std::uint32_t first = 0; first < rows.size(); first += per_lane * warp_size) {
      for (std::uint32_t near = near_points(from.at, first, rows.size(), leading_bits(worst.distance));
           any_lane(near != 0); near &= near - 1) {
        const std::uint32_t i = near != 0 ? first + lowest_bit(near) * warp_size + lane_id() : 0;
        const key<T> candidate{rows.begin + i, distance(norm_, item_[i], from.at)};
        found_.append(candidate, (near != 0) & (candidate < worst) & (candidate.row != excluded_row));
        if (found_.size() > buffer::capacity - warp_size) worst = found_.keep_least(k_, warp_size / 4);
      }
      if (first + per_lane * warp_size < rows.size() && found_.size() >= k_) {
        worst = found_.keep_least(k_, warp_size / 4);
      }
    }
    found_.sort_and_keep(k_);
    return found_;
  }

 private:
  /// The points of each lane in one pass: one for each bit of a word.
  static constexpr std::uint32_t per_lane = 32;

  /// A bit for each of this lane's points from `first` on that may be among the nearest and within `bound`.
  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t near_points(const xyz<T>& from, std::uint32_t first, std::uint32_t size,
                                                          std::uint32_t bound) const {
    constexpr std::uint32_t per_load = small_item<T>::per_load;
    std::uint32_t distances[per_lane];
    std::uint32_t minima[2] = {UINT32_MAX, UINT32_MAX};
#pragma unroll
    for (std::uint32_t step = 0; step < per_lane; step += per_load) {
      if (first + step * warp_size >= size) break;
      const auto points = item_.load(first + step * warp_size);
#pragma unroll
      for (std::uint32_t i = 0; i < per_load; ++i) {
        distances[step + i] =
            leading_bits(distance(norm_, xyz<T>{points.x.of[i], points.y.of[i], points.z.of[i]}, from));
        minima[i % 2] = lesser(minima[i % 2], distances[step + i]);
      }
    }
    warp_sort(minima);
    const std::uint32_t rank = job_.rule.exclude_self ? k_ : k_ - 1;
    bound = lesser(bound, from_lane(rank % 2 == 0 ? minima[0] : minima[1], rank / 2));

    std::uint32_t near = 0;
#pragma unroll
    for (std::uint32_t step = 0; step < per_lane; step += per_load) {
      if (first + step * warp_size >= size) break;
#pragma unroll
      for (std::uint32_t i = step; i < step + per_load; ++i) near |= distances[i] <= bound ? 1U << i : 0;
    }
    return near;
  }

  const direct_search<T>& job_;
  Norm norm_;
  std::uint32_t k_;
  small_item<T>& item_;
  buffer found_;
};

/// `out` is a matrix with k from 1 to brute_force_most_k.
template <class T, class Norm>
__global__ void __launch_bounds__(brute_force_threads, sizeof(T) == 4 ? 4 : 2)
    nearest_by_brute_force(const direct_search<T> job, const Norm norm, const std::uint32_t block_queries,
                           const neighbor_rows<T> out, std::uint32_t* const is_answered) {
  using search_type = brute_force_search<T, Norm>;
  __shared__ small_item<T> item_points;
  __shared__ typename search_type::buffer::shared_storage keys[brute_force_warps];
  const std::uint32_t warp = warp_in_block();
  search_type search(job, norm, static_cast<std::uint32_t>(out.k), item_points, keys[warp]);
  for_each_small_item(job, block_queries, is_answered, [&](range points, range queries) {
    const std::uint32_t index_base = job.index_base(points);
    item_points.fill(job.points, points);
    for (std::uint32_t row = queries.begin + warp; row < queries.end; row += brute_force_warps) {
      const auto& found = search.find(points.size() != 0 ? read_point(job.queries, row) : absent_point<T>(row), points);
      found.write(out, row * out.k, found.size(), index_base);
      pad_row(out, row, found.size());
    }
  });
}

}  // namespace ragged3d::detail::gpu
