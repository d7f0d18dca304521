#pragma once

#include <atomic>
#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/segments/cpu/backend.hpp"
#include "ragged3d/core/detail/simd/vectors.hpp"
#include "ragged3d/sampling/detail/mixing/arguments.hpp"
#include "ragged3d/sampling/detail/mixing/jobs.hpp"

namespace ragged3d::detail::cpu {

/// Indices that have been checked, as packed rows.
struct packed_indices {
  const std::int32_t* rows;
  std::uint32_t size;
  std::uint32_t limit;

  std::int32_t operator[](std::uint32_t entry) const { return rows[entry]; }
};

template <class F>
using packed_recipe = recipe<F, packed_indices>;

/// Part of the planes of one item.
struct patch {
  std::uint32_t item;
  range channels;
  range rows;
};

/// Calls work(patch) over all the planes, in parallel. A task takes several patches that are small.
template <class T, class Work>
void for_each_patch(const cpu_context& ctx, const plane_slab<T>& planes, const Work& work) {
  constexpr std::int64_t task_elements = 16'384;
  const chunks channels{{0, planes.channels}, 16};
  const chunks rows{{0, planes.rows}, 2048};
  const std::int64_t of_item = std::int64_t{rows.count()} * channels.count();
  const std::int64_t patches = planes.items * of_item;
  const std::int64_t of_task = task_elements / (std::int64_t{rows[0].size()} * channels[0].size() + 64) + 1;
  ctx.run(divide_up(patches, of_task), [&](std::int64_t task) {
    for (std::int64_t i = task * of_task; i < lesser((task + 1) * of_task, patches); ++i) {
      work(patch{static_cast<std::uint32_t>(i / of_item), channels[static_cast<std::uint32_t>(i % channels.count())],
                 rows[static_cast<std::uint32_t>(i % of_item / channels.count())]});
    }
  });
}

}  // namespace ragged3d::detail::cpu

#define RAGGED3D_SIMD_SOURCE "ragged3d/sampling/detail/mixing/cpu/transpose.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"
#define RAGGED3D_SIMD_SOURCE "ragged3d/sampling/detail/mixing/cpu/mix.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"

namespace ragged3d::detail {

template <>
struct mixing_backend<cpu_context> {
  /// What the slabs of channels-first features aim to take.
  static constexpr std::int64_t slab_bytes = std::int64_t{4} << 20;

  using indices = cpu::packed_indices;

  struct index_scratch {
    std::int32_t* rows;

    static index_scratch carve(carver& memory, std::int64_t entries) { return {memory.take<std::int32_t>(entries)}; }
  };

  template <class F>
  static constexpr bool takes = is_coordinate<F>;

  /// Makes `ready` of the table. Bad data is refused here, before any output is written. On CUDA the kernels flag it.
  static status prepare(const cpu_context& ctx, const neighbor_table& table, const index_scratch& scratch,
                        indices& ready) {
    RAGGED3D_TRY(report_bad_splits(ctx, table));
    std::atomic<bool> all_valid{true};
    for_each_chunk_of_rows(ctx, table.rows, (std::int64_t{table.k} + 4) * sizeof(std::int32_t), [&](range rows) {
      const neighbor_table own = table;
      bool are_valid = true;
      for (std::uint32_t row = rows.begin, end = 0; row < rows.end; row = end) {
        const index_scope scope = own.scope_of(row);
        end = scope.is_in_item ? lesser(item_holding(own.batch, own.rows, row).rows.end, rows.end) : rows.end;
        for (std::uint32_t entry = row * own.k; entry < end * own.k; ++entry) {
          scratch.rows[entry] = own.at(entry, scope, are_valid);
        }
      }
      if (!are_valid) all_valid = false;
    });
    ready = {scratch.rows, table.size, table.limit};
    return all_valid ? status{} : status_of_faults(bad_neighbor);
  }

  /// Whether to_rows() and mix_to_planes() are quicker than mix_planes().
  template <class F>
  static status wants_transposed(const feature_shape& sources, std::uint32_t entries, bool& wants) {
    wants = entries >= sources.rows / 4;
    return {};
  }

  /// Sums start from 0 and go in the order of the indices.
  template <bool Weighted, class F>
  static status mix_rows(const cpu_context& ctx, const cpu::packed_recipe<F>& made_of, const features_view<F>& sources,
                         const matrix_view<F>& targets) {
    const auto kernel = RAGGED3D_FOR_LEVEL(ctx.simd(), mix_rows<Weighted, F>);
    for_each_chunk_of_rows(ctx, targets.rows, (targets.columns + 16) * sizeof(F),
                           [&](range rows) { kernel(made_of, sources, targets.data, rows); });
    return {};
  }

  template <bool Weighted, class F>
  static status mix_planes(const cpu_context& ctx, const cpu::packed_recipe<F>& made_of,
                           const plane_slab<const F>& sources, const plane_slab<F>& targets) {
    const auto kernel = RAGGED3D_FOR_LEVEL(ctx.simd(), mix_planes<Weighted, F>);
    cpu::for_each_patch(ctx, targets, [&](const cpu::patch& part) { kernel(made_of, sources, targets, part); });
    return {};
  }

  /// The sources are as to_rows() leaves them.
  template <bool Weighted, class F>
  static status mix_to_planes(const cpu_context& ctx, const cpu::packed_recipe<F>& made_of,
                              const features_view<F>& sources, const plane_slab<F>& targets) {
    const auto kernel = RAGGED3D_FOR_LEVEL(ctx.simd(), mix_to_planes<Weighted, F>);
    cpu::for_each_patch(ctx, targets, [&](const cpu::patch& part) { kernel(made_of, sources, targets, part); });
    return {};
  }

  template <class F>
  static status dots(const cpu_context& ctx, const indices& listed, std::uint32_t k, const dot_job<F>& job) {
    const auto kernel = RAGGED3D_FOR_LEVEL(ctx.simd(), dots<F>);
    for_each_chunk_of_rows(ctx, job.targets.rows, (job.targets.channels + 16) * sizeof(F),
                           [&](range rows) { kernel(listed, k, job, rows); });
    return {};
  }

  /// May overwrite `of_sources` with the gradient without any scratch, and then sets `is_done`.
  template <class F>
  static status try_small_gradient(const cpu_context& /*ctx*/, const recipe<F, neighbor_table>& /*made_of*/,
                                   const plane_slab<const F>& /*of_targets*/, const plane_slab<F>& /*of_sources*/,
                                   bool& /*is_done*/) {
    return {};
  }

  template <class F>
  static status to_rows(const cpu_context& ctx, const transposition<F>& job) {
    const auto kernel = RAGGED3D_FOR_LEVEL(ctx.simd(), to_rows<F>);
    cpu::for_each_patch(ctx, job.from, [&](const cpu::patch& part) { kernel(job.from, job.to, part); });
    return {};
  }

  /// The inverse of to_rows().
  template <class F>
  static status to_planes(const cpu_context& ctx, const features_view<F>& from, const plane_slab<F>& to) {
    const auto kernel = RAGGED3D_FOR_LEVEL(ctx.simd(), to_planes<F>);
    cpu::for_each_patch(ctx, to, [&](const cpu::patch& part) { kernel(from, to, part); });
    return {};
  }
};

}  // namespace ragged3d::detail
