#pragma once

#include <atomic>
#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/neighbors/detail/cpu/kernels.hpp"
#include "ragged3d/neighbors/detail/cpu/levels.hpp"
#include "ragged3d/neighbors/detail/cpu/sort.hpp"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail {

/// Calls work(range) for pieces of the queries, in parallel. A piece is whole packets at any vector width.
template <class Work>
void for_each_query_share(const cpu_context& ctx, std::uint32_t queries, const Work& work) {
  constexpr std::uint32_t widest_packet = 16;
  constexpr std::uint32_t tasks_per_thread = 32;
  const auto threads = static_cast<std::uint32_t>(greater(ctx.concurrency(), 1));
  const std::uint32_t packets = greater(queries / widest_packet / tasks_per_thread / threads, 2U);
  for_each_chunk(ctx, {{0, queries}, packets * widest_packet},
                 [&](std::uint32_t /*chunk*/, range part) { work(part); });
}

template <>
struct search_backend<cpu_context> {
  template <class T>
  struct build_scratch {
    cpu::sort_scratch<T> sort;
    cpu::level_scratch levels;

    static build_scratch carve(carver& memory, std::int64_t rows) {
      return {cpu::sort_scratch<T>::carve(memory, rows), cpu::level_scratch::carve(memory, rows)};
    }
  };

  using knn_scratch = no_search_scratch;

  struct count_scratch {
    std::uint32_t* counts;

    static count_scratch carve(carver& memory, std::int64_t queries) { return {memory.take<std::uint32_t>(queries)}; }
  };

  template <class T>
  static status build(const cpu_context& ctx, const build_job<T, build_scratch<T>>& job) {
    const auto& [source, index, scratch, splits_fault] = job;
    // Nothing is written before the splits are known to be good: the block may hold an index that is still in use.
    if (!copy_starts(source.batch, source.rows, index.cloud.starts)) return status_of_faults(splits_fault);
    cpu::sort_cloud(ctx, source, index.cloud, scratch.sort);
    if (job.makes_nodes()) cpu::build_levels(ctx, index, scratch.sort.depths, scratch.levels);
    return {};
  }

  /// Two jobs that share no memory.
  template <class T>
  static status build(const cpu_context& ctx, const build_job<T, build_scratch<T>>& first,
                      const build_job<T, build_scratch<T>>& second) {
    RAGGED3D_TRY(build(ctx, first));
    return build(ctx, second);
  }

  /// May do what write_nearest() does without an index, and then says so in `quick`. The CPU builds one too quickly for
  /// that to pay.
  template <class T>
  static status try_direct_knn(const cpu_context& /*ctx*/, const direct_search<T>& /*job*/,
                               const neighbor_rows<T>& /*out*/, std::uint32_t* /*verdict*/, shortcut& /*quick*/) {
    return {};
  }

  /// Fills each row of `out` with the query's nearest neighbours in order, then padding.
  /// The scratch is knn's for a matrix, and the count's for ragged rows.
  template <class T, class Scratch>
  static status write_nearest(const cpu_context& ctx, const search<T>& job, const Scratch& /*scratch*/,
                              const neighbor_rows<T>& out) {
    for_each_share(ctx, job, [&](auto norm, range positions) {
      RAGGED3D_FOR_LEVEL(ctx.simd(), find_nearest<T, decltype(norm)>)(job, norm, positions, out);
    });
    return {};
  }

  /// Fills each row of `out` with the query's neighbours, in the order of the tree, for as long as it has room.
  /// `scratch` is as counting left it.
  template <class T>
  static status write_within(const cpu_context& ctx, const search<T>& job, const count_scratch& /*scratch*/,
                             const neighbor_rows<T>& out) {
    for_each_share(ctx, job, [&](auto norm, range positions) {
      RAGGED3D_FOR_LEVEL(ctx.simd(), write_within<T, decltype(norm)>)(job, norm, positions, out);
    });
    return {};
  }

  /// Counts the neighbours into row splits that are clamped to `capacity`, and stores the unclamped total in `needed`.
  template <class T>
  static status count_bounded(const cpu_context& ctx, const search<T>& job, const count_scratch& scratch,
                              std::int64_t* row_splits, std::int64_t capacity, std::int64_t* needed) {
    std::atomic<bool> radii_are_good{true};
    for_each_share(ctx, job, [&](auto norm, range positions) {
      if (!RAGGED3D_FOR_LEVEL(ctx.simd(), count_within<T, decltype(norm)>)(job, norm, positions, scratch.counts)) {
        radii_are_good = false;
      }
    });
    if (!radii_are_good) return status_of_faults(bad_radius);
    std::int64_t total = 0;
    row_splits[0] = 0;
    for (std::uint32_t row = 0; row < job.queries.rows; ++row) {
      total += scratch.counts[row];
      row_splits[row + 1] = lesser(total, capacity);
    }
    if (needed != nullptr) *needed = total;
    return total > capacity ? status_of_faults(output_overflow) : status{};
  }

  /// Counts the neighbours into row splits, and gives the host their total.
  template <class T>
  static status count_exact(const cpu_context& ctx, const search<T>& job, const count_scratch& scratch,
                            std::int64_t* row_splits, std::int64_t& total) {
    return count_bounded(ctx, job, scratch, row_splits, INT64_MAX, &total);
  }

 private:
  /// Calls work(norm, positions) for pieces of the queries, in parallel.
  template <class T, class Work>
  static void for_each_share(const cpu_context& ctx, const search<T>& job, const Work& work) {
    for_each_query_share(ctx, job.queries.rows,
                         [&](range positions) { with_norm(job.rule.kind, [&](auto norm) { work(norm, positions); }); });
  }
};

}  // namespace ragged3d::detail
