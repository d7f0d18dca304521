#pragma once

#include <atomic>
#include <cstdint>

#include "ragged3d/core/detail/validation.hpp"
#include "ragged3d/neighbors/detail/ball/job.hpp"
#include "ragged3d/neighbors/detail/cpu/backend.hpp"

namespace ragged3d::detail::cpu {

struct left_by_scan {
  std::int64_t queries;
  std::int64_t packets;
};

}  // namespace ragged3d::detail::cpu

#define RAGGED3D_SIMD_SOURCE "ragged3d/neighbors/detail/ball/cpu/scan.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"
#define RAGGED3D_SIMD_SOURCE "ragged3d/neighbors/detail/ball/cpu/walk.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"

namespace ragged3d::detail {

template <>
struct ball_backend<cpu_context> {
  /// Answers each query or leaves it for the walk, and says in `quick` whether it has answered them all.
  template <class T>
  static status scan(const cpu_context& ctx, const direct_search<T>& job, const ball_job<T>& balls,
                     std::uint32_t* /*verdict*/, shortcut& quick) {
    if (!is_valid(job.points.batch, job.points.rows)) return status_of_faults(bad_point_splits);
    if (!is_valid(job.queries.batch, job.queries.rows)) return status_of_faults(bad_query_splits);
    const auto run = [&](std::int64_t rows, bool resumes) {
      const scan_budget budget{static_cast<std::uint32_t>(lesser(rows, max_rows))};
      std::atomic<std::int64_t> queries{0};
      std::atomic<std::int64_t> packets{0};
      for_each_query_share(ctx, static_cast<std::uint32_t>(job.queries.rows), [&](range share) {
        const cpu::left_by_scan left =
            RAGGED3D_FOR_LEVEL(ctx.simd(), scan_balls<T>)(job, balls, budget, resumes, share);
        queries += left.queries;
        packets += left.packets;
      });
      return cpu::left_by_scan{queries, packets};
    };
    cpu::left_by_scan left = run(scanned_rows_a_hit * (std::int64_t{balls.out.k} + 16), false);
    // Stragglers, or few queries, may scan for as long as the build would take, while that keeps halving them.
    for (std::int64_t most = job.queries.rows / 2 + few_queries; left.queries != 0 && left.queries <= most;) {
      most = left.queries / 2;
      left = run(scanned_rows_a_built_point * job.points.rows / left.packets, true);
    }
    quick.is_taken = left.queries == 0;
    return {};
  }

  /// Answers the queries that need it.
  template <class T>
  static status walk(const cpu_context& ctx, const search<T>& job, const ball_job<T>& balls) {
    for_each_query_share(ctx, job.queries.rows, [&](range positions) {
      RAGGED3D_FOR_LEVEL(ctx.simd(), walk_balls<T>)(job, balls, positions);
    });
    return {};
  }

 private:
  /// What a walk costs for each hit that it may keep, and the build for each point, in rows scanned for a packet.
  static constexpr std::int64_t scanned_rows_a_hit = 32;
  static constexpr std::int64_t scanned_rows_a_built_point = 20;
  static constexpr std::int64_t few_queries = 128;
};

}  // namespace ragged3d::detail
