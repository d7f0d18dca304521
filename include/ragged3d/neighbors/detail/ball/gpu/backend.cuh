#pragma once

// Shapes and launches the kernels. cpu/backend.hpp has the contracts of these functions.

#include <cstdint>

#include "ragged3d/neighbors/detail/ball/gpu/scan.cuh"
#include "ragged3d/neighbors/detail/ball/gpu/walk.cuh"
#include "ragged3d/neighbors/detail/gpu/backend.cuh"

namespace ragged3d::detail {

template <>
struct ball_backend<cuda_context> {
  template <class T>
  static status scan(const cuda_context& ctx, const direct_search<T>& job, const ball_job<T>& balls,
                     std::uint32_t* verdict, shortcut& quick) {
    namespace tuning = gpu::tuning;
    const auto queries = static_cast<std::uint32_t>(job.queries.rows);
    const std::int64_t rows =
        std::int64_t{tuning::scanned_rows_a_walk} * greater(divide_up(balls.out.k, gpu::lowest_rows<T>::longest), 1U);
    const scan_budget budget{static_cast<std::uint32_t>(lesser(rows, max_rows))};
    const bool is_sure = !job.points.batch.has_splits() && !job.queries.batch.has_splits() &&
                         job.points.rows <= job.points.batch.items() * budget.rows;
    quick = {is_sure, verdict};
    if (!is_sure) RAGGED3D_TRY(gpu::fill_bytes(ctx.stream(), verdict, 1, 0xFF));
    const std::uint32_t blocks = greater(divide_up(queries, gpu::scan_warps * gpu::scanned_queries), 1U);
    return gpu::launch(gpu::scan_balls<T>, {blocks, gpu::scan_warps * gpu::warp_size}, ctx.stream(), job, balls, budget,
                       is_sure ? nullptr : verdict);
  }

  template <class T>
  static status walk(const cuda_context& ctx, const search<T>& job, const ball_job<T>& balls) {
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    // One wave, which is quickest where it returns at once.
    const std::uint32_t blocks = lesser(divide_up(job.queries.rows, gpu::tuning::warps_per_block),
                                        multiprocessors * gpu::blocks_for<T>(gpu::tuning::by_warp_warps));
    return gpu::launch(gpu::walk_balls<T>, {blocks, gpu::search_threads, gpu::launch_kind::early}, ctx.stream(), job,
                       balls);
  }
};

}  // namespace ragged3d::detail
