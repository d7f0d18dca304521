#pragma once

// Chooses, shapes and launches the kernels. cpu/backend.hpp has the contracts of these functions.

#include <cstdint>

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/gpu/each.cuh"
#include "ragged3d/core/detail/segments/gpu/backend.cuh"
#include "ragged3d/sampling/detail/mixing/arguments.hpp"
#include "ragged3d/sampling/detail/mixing/gpu/planes.cuh"
#include "ragged3d/sampling/detail/mixing/gpu/rows.cuh"
#include "ragged3d/sampling/detail/mixing/gpu/small_gradient.cuh"
#include "ragged3d/sampling/detail/mixing/gpu/transpose.cuh"

namespace ragged3d::detail {

template <>
struct mixing_backend<cuda_context> {
  static constexpr std::int64_t slab_bytes = std::int64_t{128} << 20;

  using indices = neighbor_table;

  struct index_scratch {
    static index_scratch carve(carver& /*memory*/, std::int64_t /*entries*/) { return {}; }
  };

  template <class F>
  static constexpr bool takes = gpu::is_feature<F>;

  static status prepare(const cuda_context& ctx, const neighbor_table& table, const index_scratch& /*scratch*/,
                        indices& ready) {
    ready = table;
    return report_bad_splits(ctx, table);
  }

  template <class F>
  static status wants_transposed(const feature_shape& sources, std::uint32_t entries, bool& wants) {
    std::uint32_t packs = 0;
    RAGGED3D_TRY(stageable_packs(sources.rows / greater<std::int64_t>(sources.items, 1), packs));
    wants = packs == 0 && sources.channels > 1 && are_read_often(sources.rows, entries);
    return {};
  }

  template <bool Weighted, class F>
  static status mix_rows(const cuda_context& ctx, const gpu::table_recipe<F>& made_of, const features_view<F>& sources,
                         const matrix_view<F>& targets) {
    const auto packs = gpu::row_packs<F>::of(sources.channels, sources.stride, sources.data, targets.data);
    return launch_lines(ctx, gpu::mix_rows<gpu::mixer_for<Weighted, F>, gpu::row_writer<F>, F>, gpu::launch_kind::plain,
                        targets.rows, packs.count, made_of, sources, packs, targets.data);
  }

  template <bool Weighted, class F>
  static status mix_planes(const cuda_context& ctx, const gpu::table_recipe<F>& made_of,
                           const plane_slab<const F>& sources, const plane_slab<F>& targets) {
    using mixer = gpu::mixer_for<Weighted, F>;
    const std::uint32_t packs = divide_up(targets.channels, gpu::row_packs<F>::width);
    if (targets.items == 0 || targets.rows == 0) return {};
    const auto launch = [&](auto kernel, gpu::launch_shape shape, std::uint32_t block_packs,
                            std::uint32_t block_targets) {
      const gpu::plane_tiling tiling{packs, block_packs, greater(divide_up(packs, block_packs), 1U), block_targets,
                                     divide_up(targets.rows, block_targets)};
      shape.blocks = targets.items * tiling.pack_groups * tiling.target_groups;
      return gpu::launch(kernel, shape, ctx.stream(), made_of, sources, targets, tiling, ctx.flags());
    };
    const std::uint32_t threads = lesser(round_up(targets.rows, gpu::warp_size), gpu::most_plane_threads);
    std::uint32_t stageable = 0;
    RAGGED3D_TRY(stageable_packs(sources.rows, stageable));
    if (stageable == 0 || packs == 0 || !are_read_often(made_of.indices.limit, made_of.indices.size)) {
      const std::uint32_t few = lesser(threads, gpu::plain_block_threads);
      return launch(gpu::mix_planes<mixer, gpu::plane_reader<F>, F>, {0, few}, 1, few);
    }

    // One wave of blocks if that is possible. An item's targets are shared out last, since each share stages anew.
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    const std::uint32_t side_by_side = gpu::most_plane_threads / threads;
    const std::uint32_t wave = multiprocessors * side_by_side;
    const std::uint32_t block_packs =
        lesser(divide_up(packs, greater(wave / targets.items, 1U)), greater(stageable / side_by_side, 1U));
    const std::uint32_t shares = greater(wave / (targets.items * divide_up(packs, block_packs)), 1U);
    const auto shared_bytes = static_cast<std::uint32_t>(sizeof(uint4) * block_packs * sources.rows);
    return launch(gpu::mix_planes<mixer, gpu::staged_reader<F>, F>, {0, threads, gpu::launch_kind::plain, shared_bytes},
                  block_packs, round_up(divide_up(targets.rows, shares), threads));
  }

  template <bool Weighted, class F>
  static status mix_to_planes(const cuda_context& ctx, const gpu::table_recipe<F>& made_of,
                              const features_view<F>& sources, const plane_slab<F>& targets) {
    return launch_to_planes<gpu::mixer_for<Weighted, F>>(ctx, made_of, sources, targets);
  }

  template <class F>
  static status dots(const cuda_context& ctx, const neighbor_table& table, std::uint32_t /*k*/, const dot_job<F>& job) {
    // Both strides are multiples of a power of two if their union is.
    const auto packs = gpu::row_packs<F>::of(job.sources.channels, job.sources.stride | job.targets.stride,
                                             job.sources.data, job.targets.data);
    return gpu::launch(gpu::dots<F>, {divide_up(table.size, gpu::line_threads), gpu::line_threads}, ctx.stream(), table,
                       job, packs, ctx.flags());
  }

  template <class F>
  static status try_small_gradient(const cuda_context& ctx, const gpu::table_recipe<F>& made_of,
                                   const plane_slab<const F>& of_targets, const plane_slab<F>& of_sources,
                                   bool& is_done) {
    using lists = gpu::item_lists<weight_t<F>>;
    const std::uint32_t packs = divide_up(of_sources.channels, gpu::row_packs<F>::width);
    const std::uint32_t entries = of_targets.rows * made_of.k;
    std::uint32_t stageable = 0;
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(stageable_packs(of_targets.rows, stageable, sizeof(lists)));
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    // A block takes as long over a tiny item as over a full one.
    const bool fills_blocks = of_sources.items <= 2 * multiprocessors || entries >= lists::capacity / 4;
    is_done = made_of.indices.size != 0 && packs != 0 && stageable != 0 && fills_blocks &&
              greater(entries, of_sources.rows) <= lists::capacity;
    if (!is_done) return {};
    const std::uint32_t block_packs =
        lesser(divide_up(packs, greater(multiprocessors / of_sources.items, 1U)), stageable);
    const gpu::plane_tiling tiling{packs, block_packs, divide_up(packs, block_packs), of_sources.rows, 1};
    const auto shared_bytes = static_cast<std::uint32_t>(sizeof(uint4) * block_packs * of_targets.rows + sizeof(lists));
    return gpu::launch(
        gpu::small_gradient<F>,
        {of_sources.items * tiling.pack_groups, gpu::most_plane_threads, gpu::launch_kind::plain, shared_bytes},
        ctx.stream(), made_of, of_targets, of_sources, tiling, ctx.flags());
  }

  template <class F>
  static status to_rows(const cuda_context& ctx, const transposition<F>& job) {
    const auto tasks =
        static_cast<std::uint32_t>(divide_up<std::int64_t>(job.to.rows, gpu::warp_size) *
                                   divide_up<std::int64_t>(job.to.columns, gpu::line_packs * gpu::row_packs<F>::width));
    return gpu::launch(gpu::to_rows<F>, {divide_up(tasks, gpu::line_warps), gpu::line_threads, gpu::launch_kind::early},
                       ctx.stream(), job, tasks);
  }

  template <class F>
  static status to_planes(const cuda_context& ctx, const features_view<F>& from, const plane_slab<F>& to) {
    return launch_to_planes<gpu::identity_mixer<F>>(ctx, {}, from, to);
  }

 private:
  /// A block takes several lines of its rows, as far as that leaves so many blocks for each multiprocessor.
  static constexpr std::uint32_t least_line_blocks = 32;

  /// Otherwise it is quicker to pick single elements out of the planes than to read them all.
  static bool are_read_often(std::int64_t sources, std::int64_t entries) { return entries >= sources / 2; }

  /// How many packs of so many rows fit a block's shared memory, beside `taken` bytes.
  static status stageable_packs(std::int64_t rows, std::uint32_t& packs, std::size_t taken = 0) {
    int bytes = 0;
    RAGGED3D_TRY(gpu::device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, bytes));
    packs = static_cast<std::uint32_t>((bytes - lesser<std::size_t>(taken, bytes)) / sizeof(uint4) /
                                       greater<std::int64_t>(rows, 1));
    return {};
  }

  template <class Kernel, class... Arguments>
  static status launch_lines(const cuda_context& ctx, Kernel kernel, gpu::launch_kind kind, std::int64_t rows,
                             std::uint32_t packs, const Arguments&... arguments) {
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));
    const std::uint32_t row_groups = divide_up(static_cast<std::uint32_t>(rows), gpu::line_threads);
    const std::uint32_t lines = greater(divide_up(packs, gpu::line_packs), 1U);
    const std::uint32_t block_lines =
        divide_up(lines, divide_up(multiprocessors * least_line_blocks, greater(row_groups, 1U)));
    const gpu::line_tiling tiling{static_cast<std::uint32_t>(rows), packs, block_lines * gpu::line_packs,
                                  divide_up(lines, block_lines)};
    return gpu::launch(kernel, {row_groups * tiling.pack_groups, gpu::line_threads, kind}, ctx.stream(), arguments...,
                       tiling, ctx.flags());
  }

  template <class Mixer, class F>
  static status launch_to_planes(const cuda_context& ctx, const gpu::table_recipe<F>& made_of,
                                 const features_view<F>& sources, const plane_slab<F>& targets) {
    const auto packs = gpu::row_packs<F>::of(sources.channels, sources.stride, sources.data);
    return launch_lines(ctx, gpu::mix_rows<Mixer, gpu::plane_writer<F>, F>, gpu::launch_kind::early,
                        std::int64_t{targets.items} * targets.rows, packs.count, made_of, sources, packs, targets);
  }
};

}  // namespace ragged3d::detail
