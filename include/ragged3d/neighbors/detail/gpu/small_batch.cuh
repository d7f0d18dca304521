#pragma once

// What the kernels that measure every pair share: a block takes consecutive queries, item after item.

#include <cstdint>

#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail::gpu {

/// The most points in an item that a block holds in shared memory.
template <class T>
inline constexpr std::uint32_t small_item_rows = 8192 / sizeof(T);

/// The row splits of the points and of the queries, in shared memory.
struct small_batch {
  static constexpr std::uint32_t most_items = 1023;

  std::uint32_t point_starts[most_items + 1];
  std::uint32_t query_starts[most_items + 1];

  /// Returns whether both are valid and every item of points is small. The whole block must call it.
  template <class T>
  RAGGED3D_DEVICE bool fill(const points_view<T>& points, const points_view<T>& queries) {
    const auto items = static_cast<std::uint32_t>(points.batch.items());
    bool are_valid = true;
    for (std::uint32_t item = threadIdx.x; item <= items; item += blockDim.x) {
      are_valid &= copy_item_start(points.batch, points.rows, item, point_starts);
      are_valid &= copy_item_start(queries.batch, queries.rows, item, query_starts);
    }
    __syncthreads();
    bool are_small = true;
    for (std::uint32_t item = threadIdx.x; item < items; item += blockDim.x) {
      are_small &= point_starts[item + 1] - point_starts[item] <= small_item_rows<T>;
    }
    return __syncthreads_and(are_valid && are_small) != 0;
  }
};

/// Sets `is_answered` to whether the row splits suit small_batch. If they do, the whole block calls work(rows of an
/// item's points, rows of its queries) for its share of the queries. Those past the last split come with no points.
template <class T, class Work>
RAGGED3D_DEVICE void for_each_small_item(const direct_search<T>& job, std::uint32_t block_queries,
                                         std::uint32_t* is_answered, const Work& work) {
  __shared__ small_batch batch;
  const bool suits = batch.fill(job.points, job.queries);
  if (blockIdx.x == 0 && threadIdx.x == 0) *is_answered = suits ? 1 : 0;
  if (!suits) return;

  const auto items = static_cast<std::uint32_t>(job.queries.batch.items());
  const std::uint32_t end = lesser((blockIdx.x + 1) * block_queries, static_cast<std::uint32_t>(job.queries.rows));
  for (std::uint32_t first = blockIdx.x * block_queries; first < end;) {
    const std::uint32_t item = item_of_row(batch.query_starts, items + 1, first);
    const range queries{first, item < items ? lesser(batch.query_starts[item + 1], end) : end};
    work(item < items ? range{batch.point_starts[item], batch.point_starts[item + 1]} : range{0, 0}, queries);
    first = queries.end;
  }
}

}  // namespace ragged3d::detail::gpu
