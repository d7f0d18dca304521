#pragma once

// Chooses, shapes and launches the kernels. cpu/backend.hpp has the contracts of these functions.

#include <cstdint>

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/gpu/each.cuh"
#include "ragged3d/core/detail/segments/gpu/backend.cuh"
#include "ragged3d/sampling/detail/mixing/arguments.hpp"
#include "ragged3d/sampling/detail/mixing/gpu/planes.cuh"
#include "ragged3d/sampling/detail/mixing/gpu/rows.cuh"
#include "ragged3d/sampling/detail/mixing/gpu/transpose.cuh"

namespace ragged3d::detail {

template <>
struct mixing_backend<cuda_context> {
  static constexpr std::int64_t slab_bytes = std::int64_t{48} << 20;

  using indices = neighbor_table;

  struct index_scratch {
    static index_scratch carve(carver& /*memory*/, std::int64_t /*entries*/) { return {}; }
  };

  static status prepare(const cuda_context& ctx, const neighbor_table& table, const index_scratch& /*scratch*/,
                        indices& ready) {
    ready = table;
    return report_bad_splits(ctx, table);
  }

  template <class F>
  static status wants_transposed(const feature_shape& sources, std::uint32_t entries, bool& wants) {
    std::int64_t packs = 0;
    RAGGED3D_TRY(stageable_packs(sources.rows / greater<std::int64_t>(sources.items, 1), packs));
    wants = packs == 0 && are_read_often(sources.rows, entries) && sources.channels >= gpu::row_packs<F>::width;
    return {};
  }

  template <bool Weighted, class F>
  static status mix_rows(const cuda_context& ctx, const gpu::table_recipe<F>& made_of, const features_view<F>& sources,
                         const matrix_view<F>& targets) {
    static_assert(gpu::is_feature<F>, "features must be float, double, __half or __nv_bfloat16");
    const auto packs = gpu::row_packs<F>::of(sources.channels, sources.stride, sources.data, targets.data);
    const gpu::row_tiling tiling{targets.rows, packs.count};
    return gpu::launch(gpu::mix_rows<gpu::mixer_for<Weighted, F>, F>, tiling.shape(), ctx.stream(), made_of, sources,
                       targets.data, packs, tiling, ctx.flags());
  }

  template <bool Weighted, class F>
  static status mix_planes(const cuda_context& ctx, const gpu::table_recipe<F>& made_of, const plane_job<F>& job) {
    static_assert(gpu::is_feature<F>, "features must be float, double, __half or __nv_bfloat16");
    using mixer = gpu::mixer_for<Weighted, F>;
    const auto items = static_cast<std::uint32_t>(job.targets.items);
    const auto targets = static_cast<std::uint32_t>(job.targets.rows);
    const std::uint32_t packs = greater(divide_up(job.channels.size(), gpu::row_packs<F>::width), 1U);
    if (items == 0 || targets == 0) return {};
    std::int64_t stageable = 0;
    std::uint32_t multiprocessors = 0;
    RAGGED3D_TRY(stageable_packs(job.sources.rows, stageable));
    RAGGED3D_TRY(gpu::multiprocessor_count(multiprocessors));

    const auto launch = [&](auto kernel, std::uint32_t block_packs, std::uint32_t block_targets,
                            gpu::launch_shape shape) {
      const gpu::plane_tiling tiling{block_packs, divide_up(packs, block_packs), block_targets,
                                     divide_up(targets, block_targets)};
      shape.blocks = items * tiling.pack_groups * tiling.target_groups;
      shape.threads = lesser(shape.threads, round_up(targets, gpu::warp_size));
      return gpu::launch(kernel, shape, ctx.stream(), made_of, job, tiling, ctx.flags());
    };
    constexpr std::uint32_t threads = gpu::plain_block_threads;
    if (job.transposed.data != nullptr) {
      return launch(gpu::mix_planes<mixer, gpu::transposed_reader<F>, F>, transposed_block_packs, threads,
                    {0, threads, gpu::launch_kind::early});
    }
    if (stageable == 0 || !are_read_often(made_of.indices.limit, made_of.indices.size)) {
      return launch(gpu::mix_planes<mixer, gpu::plane_reader<F>, F>, 1, threads, {0, threads});
    }
    // One wave of blocks if that is possible. An item's targets are shared out last, since each share stages anew.
    const std::uint32_t wave = 2 * multiprocessors;
    const auto block_packs =
        static_cast<std::uint32_t>(lesser<std::int64_t>(lesser(divide_up(items * packs, wave), packs), stageable));
    const std::uint32_t shares = greater(wave / (items * divide_up(packs, block_packs)), 1U);
    const auto shared_bytes = static_cast<std::uint32_t>(block_packs * job.sources.rows * sizeof(uint4));
    return launch(gpu::mix_planes<mixer, gpu::staged_reader<F>, F>, block_packs,
                  round_up(divide_up(targets, shares), gpu::most_plane_threads),
                  {0, gpu::most_plane_threads, gpu::launch_kind::plain, shared_bytes});
  }

  template <class F>
  static status dots(const cuda_context& ctx, const neighbor_table& table, std::uint32_t /*k*/, const dot_job<F>& job) {
    static_assert(gpu::is_feature<F>, "features must be float, double, __half or __nv_bfloat16");
    // Both strides are multiples of a power of two if their union is.
    const auto packs = gpu::row_packs<F>::of(job.sources.channels, job.sources.stride | job.targets.stride,
                                             job.sources.data, job.targets.data);
    return gpu::launch(gpu::dots<F>, gpu::threads_for(std::int64_t{table.size} << packs.crew_lanes_log2()),
                       ctx.stream(), table, job, packs, ctx.flags());
  }

  template <class F>
  static status transpose(const cuda_context& ctx, const transposition<F>& job) {
    const std::uint32_t blocks =
        job.items * divide_up(job.rows, gpu::transposed_side) * divide_up(job.columns, gpu::transposed_side);
    return gpu::launch(gpu::transpose<F>, {blocks, gpu::plain_block_threads, gpu::launch_kind::early}, ctx.stream(),
                       job);
  }

 private:
  /// A whole cache line of each source.
  static constexpr std::uint32_t transposed_block_packs = 8;

  /// Otherwise it is quicker to pick single elements out of the planes than to read them all.
  static bool are_read_often(std::int64_t sources, std::int64_t entries) { return entries >= sources / 2; }

  /// How many packs of so many sources a block may stage: what leaves room for a second block, but one if it fits.
  static status stageable_packs(std::int64_t sources, std::int64_t& packs) {
    int bytes = 0;
    RAGGED3D_TRY(gpu::device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, bytes));
    const std::int64_t fitting = bytes / static_cast<std::int64_t>(sizeof(uint4)) / greater<std::int64_t>(sources, 1);
    packs = fitting > 2 ? (fitting - 1) / 2 : lesser<std::int64_t>(fitting, 1);
    return {};
  }
};

}  // namespace ragged3d::detail
