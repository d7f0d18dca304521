#pragma once

// A warp scans for a few queries at once, with a lane for each of 32 rows, so a ballot gives the hits in their order.

#include <cstdint>

#include "ragged3d/core/detail/gpu/launch.cuh"
#include "ragged3d/neighbors/detail/ball/job.hpp"
#include "ragged3d/neighbors/detail/gpu/geometry.cuh"
#include "ragged3d/neighbors/detail/gpu/packet.cuh"

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t scanned_queries = 4;
inline constexpr std::uint32_t scan_warps = 4;

/// Finishes a row that has `found` hits, with the whole warp. `first` is as ball_rows::padding() takes it.
RAGGED3D_DEVICE void pad_ball(const ball_rows& out, std::uint32_t row, std::uint32_t found, std::uint32_t first,
                              std::uint32_t index_base) {
#pragma unroll 1
  for (std::uint32_t i = found + lane_id(); i < out.k; i += warp_size) {
    out.indices.store(out.begin(row) + i, out.padding(first, index_base));
  }
  if (lane_id() == 0) out.store_count(row, found);
}

/// Scans `points` for up to scanned_queries `queries`. Returns whether it has answered them all.
template <class T>
RAGGED3D_DEVICE bool scan_item(const direct_search<T>& job, const ball_job<T>& balls, scan_budget budget, range points,
                               range queries) {
  constexpr std::uint32_t steps = 4;
  const ball_rows& out = balls.out;
  const std::uint32_t index_base = job.origin == index_origin::item ? points.begin : 0;
  xyz<T> at[scanned_queries];
  std::uint32_t found[scanned_queries] = {};
  std::uint32_t own_first[scanned_queries];
  std::uint32_t open = 0;
#pragma unroll
  for (std::uint32_t q = 0; q < scanned_queries; ++q) {
    const point<T> own =
        q < queries.size() && points.size() != 0 ? read_point(job.queries, queries.begin + q) : absent_point<T>(0);
    at[q] = own.at;
    own_first[q] = no_row;
    open |= any_lane(own.is_present() && out.k != 0) ? 1U << q : 0;
  }

  std::uint32_t left = 0;
  for (std::uint32_t first = points.begin; first < points.end && open != 0; first += steps * warp_size) {
    xyz<T> loaded[steps];
#pragma unroll
    for (std::uint32_t step = 0; step < steps; ++step) {
      const std::uint32_t row = first + step * warp_size + lane_id();
      loaded[step] = (row < points.end ? read_point(job.points, row) : absent_point<T>(0)).at;
    }
#pragma unroll
    for (std::uint32_t q = 0; q < scanned_queries; ++q) {
      if ((open >> q & 1U) == 0) continue;
#pragma unroll
      for (std::uint32_t step = 0; step < steps; ++step) {
        const bool is_hit = balls.hits.holds(distance(squared_norm{}, loaded[step], at[q]));
        const std::uint32_t hits = ballot(is_hit);
        if (hits == 0) continue;
        const std::uint32_t row = first + step * warp_size + lane_id();
        const std::uint32_t place = found[q] + rank_among(hits);
        if (is_hit && place < out.k)
          out.indices.store(out.begin(queries.begin + q) + place, static_cast<std::int32_t>(row - index_base));
        if (is_hit && place == 0) own_first[q] = row;
        found[q] += __popc(hits);
      }
      const bool is_full = found[q] >= out.k;
      const bool is_spent = budget.is_spent(points.size(), first + steps * warp_size - points.begin, found[q], out.k);
      left |= !is_full && is_spent ? 1U << q : 0;
      open &= is_full || is_spent ? ~(1U << q) : ~0U;
    }
  }

#pragma unroll
  for (std::uint32_t q = 0; q < scanned_queries; ++q) {
    const std::uint32_t first_hit = warp_min(own_first[q]);
    if ((left >> q & 1U) != 0) {
      if (lane_id() == 0) out.leave_for_walk(queries.begin + q);
    } else if (q < queries.size()) {
      pad_ball(out, queries.begin + q, lesser(found[q], out.k), found[q] != 0 ? first_hit : first_of(points),
               index_base);
    }
  }
  return left == 0;
}

/// Clears `is_answered`, unless that is null, if it leaves a query or meets bad splits, which the build then reports.
template <class T>
__global__ void __launch_bounds__(scan_warps* warp_size)
    scan_balls(const __grid_constant__ direct_search<T> job, const __grid_constant__ ball_job<T> balls,
               const scan_budget budget, std::uint32_t* const is_answered) {
  const auto point_rows = static_cast<std::uint32_t>(job.points.rows);
  const auto query_rows = static_cast<std::uint32_t>(job.queries.rows);
  const std::uint32_t first = (blockIdx.x * scan_warps + warp_in_block()) * scanned_queries;
  const std::uint32_t end = lesser(first + scanned_queries, query_rows);
  bool answers = true;
  for (std::uint32_t row = first; row < end;) {
    const item_rows own = item_holding(job.queries.batch, query_rows, row);
    const bool is_in_item = own.rows.holds(row);
    const range queries = words_from_lane(range{row, is_in_item ? lesser(own.rows.end, end) : end}, 0);
    const range points =
        words_from_lane(is_in_item ? rows_of_item(job.points.batch, point_rows, own.item) : range{}, 0);
    answers &= scan_item(job, balls, budget, points, queries);
    row = queries.end;
  }
  if (is_answered == nullptr) return;
  for (std::uint64_t item = thread_number(); item <= static_cast<std::uint64_t>(job.points.batch.items());
       item += std::uint64_t{gridDim.x} * blockDim.x) {
    answers &= item_start_is_valid(job.points.batch, point_rows, static_cast<std::uint32_t>(item)) &&
               item_start_is_valid(job.queries.batch, query_rows, static_cast<std::uint32_t>(item));
  }
  if (any_lane(!answers) && lane_id() == 0) *is_answered = 0;
}

}  // namespace ragged3d::detail::gpu
