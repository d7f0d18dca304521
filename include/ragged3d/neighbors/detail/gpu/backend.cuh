#pragma once

// Chooses and launches the kernels. cpu/backend.hpp has the contracts of these functions.

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/gpu/launch.cuh"
#include "ragged3d/core/detail/gpu/row_splits.cuh"
#include "ragged3d/core/detail/validation.cuh"
#include "ragged3d/neighbors/detail/gpu/build.cuh"
#include "ragged3d/neighbors/detail/gpu/few_by_brute_force.cuh"
#include "ragged3d/neighbors/detail/gpu/nearest_by_brute_force.cuh"
#include "ragged3d/neighbors/detail/gpu/nearest_by_lane.cuh"
#include "ragged3d/neighbors/detail/gpu/nearest_by_warp.cuh"
#include "ragged3d/neighbors/detail/gpu/tuning.cuh"
#include "ragged3d/neighbors/detail/gpu/within.cuh"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail {

template <>
struct search_backend<cuda_context> {
  template <class T>
  using build_scratch = gpu::build_scratch<T>;

  using knn_scratch = gpu::deferred_packets;

  struct count_scratch {
    gpu::row_lengths<> rows;
    gpu::journal_entry* journal_entries;

    static count_scratch carve(carver& memory, std::int64_t queries) {
      // The last packet has a whole share, however few its queries.
      const std::int64_t entries = (queries + gpu::warp_size) * gpu::tuning::journal_entries_per_query;
      return {gpu::row_lengths<>::carve(memory, queries), memory.take<gpu::journal_entry>(entries)};
    }
  };

  template <class T>
  static status build(const cuda_context& ctx, const build_job<T, build_scratch<T>>& job) {
    std::uint32_t most = 0;
    RAGGED3D_TRY(gpu::grid_team::most_blocks(most));
    const std::uint32_t blocks = lesser(blocks_wanted(job), most);
    return launch_build<T>(ctx, {{job, job}, {{0, blocks}, {blocks, blocks}}});
  }

  template <class T>
  static status build(const cuda_context& ctx, const build_job<T, build_scratch<T>>& first,
                      const build_job<T, build_scratch<T>>& second) {
    std::uint32_t most = 0;
    RAGGED3D_TRY(gpu::grid_team::most_blocks(most));
    const std::uint32_t wanted = blocks_wanted(first) + blocks_wanted(second);
    const std::uint32_t blocks = lesser(wanted, most);
    const std::uint32_t split = greater(blocks_wanted(first) * blocks / wanted, 1U);
    return launch_build<T>(ctx, {{first, second}, {{0, split}, {split, blocks}}});
  }

  template <class T>
  static status try_direct_knn(const cuda_context& ctx, const direct_search<T>& job, const neighbor_rows<T>& out,
                               std::uint32_t* verdict, shortcut& quick) {
    namespace tuning = gpu::tuning;
    const std::int64_t items = job.points.batch.items();
    const auto queries = static_cast<std::uint32_t>(job.queries.rows);
    const std::int64_t item_rows = gpu::small_item<T>::capacity / (queries <= tuning::few_brute_force_queries ? 1 : 2);
    const bool may_suit = out.k >= 1 && out.k <= gpu::brute_force_most_k && queries > 0 &&
                          items <= gpu::small_batch::most_items && job.points.rows <= items * item_rows;
    if (!may_suit) return {};

    const bool depends_on_splits = job.points.batch.has_splits() || job.queries.batch.has_splits();
    quick = {!depends_on_splits, verdict};
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    if (out.k + (job.rule.exclude_self ? 1 : 0) <= gpu::few_neighbors &&
        queries >= multiprocessors * tuning::least_packed_queries / 2 && queries >= items * gpu::few_threads) {
      return with_norm(job.rule.kind, [&](auto norm) {
        return gpu::launch(gpu::few_by_brute_force<T, decltype(norm)>,
                           {divide_up(queries, gpu::few_threads), gpu::few_threads}, ctx.stream(), job, norm, out,
                           verdict);
      });
    }
    const std::uint32_t warp_queries = divide_up(queries, multiprocessors * tuning::least_brute_force_warps);
    const std::uint32_t block_queries =
        gpu::brute_force_warps * lesser(warp_queries, tuning::most_brute_force_warp_queries);
    return with_norm(job.rule.kind, [&](auto norm) {
      return gpu::launch(gpu::nearest_by_brute_force<T, decltype(norm)>,
                         {divide_up(queries, block_queries), gpu::brute_force_threads}, ctx.stream(), job, norm,
                         block_queries, out, verdict);
    });
  }

  template <class T>
  static status write_nearest(const cuda_context& ctx, const search<T>& job, const knn_scratch& deferred,
                              const neighbor_rows<T>& out) {
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    // Where brute force has probably answered, the fewest launches are best.
    const bool by_lane = out.k >= 1 && out.k <= 16 && are_dense(job) && job.queries.verdict == nullptr &&
                         job.queries.rows >= multiprocessors * gpu::tuning::least_packed_queries;
    return with_norm(job.rule.kind, [&](auto norm) -> status {
      using Norm = decltype(norm);
      if (!by_lane) {
        const auto kernel = out.k <= gpu::longest_warp_list(2)   ? gpu::nearest_by_warp<T, Norm, 2, false>
                            : out.k <= gpu::longest_warp_list(4) ? gpu::nearest_by_warp<T, Norm, 4, false>
                                                                 : gpu::nearest_by_warp<T, Norm, 8, true>;
        return launch_by_warp(ctx, kernel, job, norm, out);
      }
      const auto kernel = out.k <= 4   ? gpu::nearest_by_lane<T, Norm, 4>
                          : out.k <= 8 ? gpu::nearest_by_lane<T, Norm, 8>
                                       : gpu::nearest_by_lane<T, Norm, 16>;
      const int effort = gpu::tuning::most_packet_effort(out.k, job.queries.rows / multiprocessors);
      RAGGED3D_TRY(gpu::clear_word(ctx.stream(), deferred.count));
      RAGGED3D_TRY(gpu::launch(kernel, shape_for(job.queries.rows, gpu::warp_size), ctx.stream(), job, norm, out,
                               effort, deferred));
      return gpu::launch(gpu::nearest_of_deferred<T, Norm>, shape_for(multiprocessors * gpu::tuning::by_warp_warps, 1),
                         ctx.stream(), job, norm, out, deferred);
    });
  }

  template <class T>
  static status write_nearest(const cuda_context& ctx, const search<T>& job, const count_scratch& /*scratch*/,
                              const neighbor_rows<T>& out) {
    return with_norm(job.rule.kind, [&](auto norm) {
      return launch_by_warp(ctx, gpu::nearest_by_warp<T, decltype(norm), 8, true>, job, norm, out);
    });
  }

  template <class T>
  static status write_within(const cuda_context& ctx, const search<T>& job, const count_scratch& scratch,
                             const neighbor_rows<T>& out) {
    return launch_within(
        ctx, job, scratch,
        [](auto norm, auto filters) { return gpu::write_within<T, decltype(norm), decltype(filters)::value>; }, out);
  }

  template <class T>
  static status count_bounded(const cuda_context& ctx, const search<T>& job, const count_scratch& scratch,
                              std::int64_t* row_splits, std::int64_t capacity, std::int64_t* needed) {
    RAGGED3D_TRY(count(ctx, job, scratch));
    return scratch.rows.to_bounded_splits(ctx, row_splits, capacity, needed);
  }

  template <class T>
  static status count_exact(const cuda_context& ctx, const search<T>& job, const count_scratch& scratch,
                            std::int64_t* row_splits, std::int64_t& total) {
    RAGGED3D_TRY(count(ctx, job, scratch));
    return scratch.rows.to_exact_splits(ctx, row_splits, total);
  }

 private:
  template <class Job>
  static std::uint32_t blocks_wanted(const Job& job) {
    return gpu::grid_team::blocks_for(greater(job.index.cloud.rows, job.index.cloud.items));
  }

  template <class T>
  static status launch_build(const cuda_context& ctx, const gpu::build_teams<T>& teams) {
    return gpu::launch(gpu::build_tree<T>,
                       {teams.blocks[1].end, gpu::grid_team::block_threads, gpu::launch_kind::cooperative},
                       ctx.stream(), teams, ctx.flags());
  }

  template <class Kernel, class T, class Norm>
  static status launch_by_warp(const cuda_context& ctx, Kernel kernel, const search<T>& job, Norm norm,
                               const neighbor_rows<T>& out) {
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    // A launch that will probably return at once is quickest as one wave.
    const std::uint32_t warps =
        job.queries.verdict != nullptr ? gpu::tuning::by_warp_warps : gpu::tuning::least_warp_packets;
    const std::uint32_t packet_size =
        lesser(job.queries.rows / (multiprocessors * warps) + 1, gpu::tuning::longest_warp_packet);
    return gpu::launch(kernel, shape_for(job.queries.rows, packet_size), ctx.stream(), job, norm, packet_size, out,
                       growth_for(job, out.k));
  }

  /// Few queries take one wave of warps, because a second would be mostly idle. More take many waves of larger packets.
  template <class T>
  static std::uint32_t radius_packet_size(const search<T>& job, std::uint32_t multiprocessors) {
    namespace tuning = gpu::tuning;
    const std::uint32_t in_one_wave =
        job.queries.rows / (multiprocessors * gpu::blocks_for<T>(tuning::one_wave_warps) * tuning::warps_per_block) + 1;
    const std::uint32_t in_many = job.queries.rows / (multiprocessors * tuning::least_radius_packets) + 1;
    return lesser(in_one_wave <= tuning::longest_one_wave_packet ? in_one_wave : in_many,
                  are_dense(job) ? tuning::longest_radius_packet : tuning::longest_sparse_packet);
  }

  static gpu::launch_shape shape_for(std::uint32_t queries, std::uint32_t packet_size) {
    return {divide_up(queries, packet_size * gpu::tuning::warps_per_block), gpu::search_threads};
  }

  /// How much the k-th distance is expected to grow, at most, from one query to the next.
  template <class T>
  static T growth_for(const search<T>& job, std::int64_t k) {
    const T of_square = 1 + gpu::tuning::guess_margin / std::sqrt(static_cast<T>(greater<std::int64_t>(k, 1)));
    return job.rule.kind == metric::l2 ? of_square : std::sqrt(of_square);
  }

  template <class T>
  static bool are_dense(const search<T>& job) {
    return job.queries.rows >= job.index.cloud.rows / gpu::tuning::most_points_per_packed_query;
  }

  template <class T>
  static status count(const cuda_context& ctx, const search<T>& job, const count_scratch& scratch) {
    return launch_within(
        ctx, job, scratch,
        [](auto norm, auto filters) { return gpu::count_within<T, decltype(norm), decltype(filters)::value>; },
        scratch.rows.lengths, ctx.flags());
  }

  /// Launches kernel_for(norm, whether the rule excludes anything). The packet size does not change the order in a row.
  template <class T, class KernelFor, class... Outputs>
  static status launch_within(const cuda_context& ctx, const search<T>& job, const count_scratch& scratch,
                              const KernelFor& kernel_for, const Outputs&... outputs) {
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    const std::uint32_t packet_size = radius_packet_size(job, multiprocessors);
    const gpu::journal_shelf shelf{scratch.journal_entries, packet_size * gpu::tuning::journal_entries_per_query};
    return with_norm(job.rule.kind, [&](auto norm) {
      const auto kernel = job.rule.filters() ? kernel_for(norm, std::true_type{}) : kernel_for(norm, std::false_type{});
      return gpu::launch(kernel, shape_for(job.queries.rows, packet_size), ctx.stream(), job, norm, packet_size, shelf,
                         outputs...);
    });
  }
};

}  // namespace ragged3d::detail
