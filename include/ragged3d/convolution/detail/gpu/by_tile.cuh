#pragma once

// The convolution on Hopper. A block takes a tile of 256 targets at a time, which share each filter that it loads. Its
// warps are a pipeline, so that none waits for memory while there is other work:
//
//   planner    claims tiles, and fetches the sources of each of their steps
//   gatherers  copy those rows of the features into stages
//   loader     copies the filters into the same stages
//   relay      passes each stage on once it has arrived
//   crews      of four warps multiply two parts of 64 rows by wgmma, skip the taps that a part lacks, and store
//
// Beside running tensor cores, each instruction of any warp takes about 8 cycles. So the jobs are small, and their
// loops are short.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/tile_crew.cuh"
#include "ragged3d/convolution/detail/gpu/tile_loads.cuh"
#include "ragged3d/convolution/detail/gpu/tile_planner.cuh"

namespace ragged3d::detail::gpu {

/// The host tells by its launch bounds whether it was compiled. Warps cannot pass registers on in relocatable code,
/// which leaves too few for the wider tiles.
template <class Memory>
inline constexpr bool has_tile_kernel =
#ifndef __CUDA_ARCH_FEAT_SM90_ALL
    false;
#elif defined(__CUDACC_RDC__)
    Memory::layers * Memory::columns <= 64;
#else
    true;
#endif

/// The features must be vectors.
template <class Memory, class Plan>
__global__ void __launch_bounds__(has_tile_kernel<Memory> ? Memory::threads : warp_size, 1)
    convolve_by_tile(const __grid_constant__ Plan plan) {
  if constexpr (has_tile_kernel<Memory>) {
    extern __shared__ __align__(1024) unsigned char tile_bytes[];
    Memory& memory = *held_in_register(reinterpret_cast<Memory*>(tile_bytes));
    static_assert(sizeof(Memory) <= Memory::most_bytes);
    // The blocks of add_slices would crowd onto the few multiprocessors that are free.
    if (plan.scratch.slices.count == 1) admit_next_kernel();
    const std::uint32_t warp = from_lane(threadIdx.x / warp_size, 0);
    memory.initialize(warp);
    if (warp < Memory::crew_warps) {
      raise_registers<Memory::crew_registers>();
      multiplier<Memory, Plan>(plan, memory, warp).run();
    } else {
      lower_registers<Memory::helper_registers>();
      const std::uint32_t helper = warp - Memory::crew_warps;
      if (helper < Memory::gatherers) gather_features(plan, memory, helper);
      if (helper == Memory::gatherers) relay_stages(plan, memory);
      if (helper == Memory::gatherers + 1) tile_planner<Memory, Plan>(plan, memory).run();
      if (helper == Memory::gatherers + 2) load_filters(plan, memory);
    }
  }
}

/// Launches the first of these widths that divides the columns and was compiled for this GPU. With none, it leaves
/// `has_run` false.
template <class Product, std::uint32_t Columns, std::uint32_t... Narrower, class Plan>
status try_tile_widths(const cuda_context& ctx, Plan plan, bool& has_run) {
  using memory = tile_memory<Product, Columns>;
  const auto kernel = convolve_by_tile<memory, Plan>;
  cudaFuncAttributes compiled = {};
  if (plan.scratch.filters.places % Columns == 0) {
    RAGGED3D_TRY(status_of(cudaFuncGetAttributes(&compiled, kernel), "launching a kernel"));
  }
  // With fewer registers to share, its crews would wait for ever.
  has_run = compiled.maxThreadsPerBlock == memory::threads && compiled.numRegs == memory::launch_registers;
  if (!has_run) {
    if constexpr (sizeof...(Narrower) > 0) return try_tile_widths<Product, Narrower...>(ctx, plan, has_run);
    return {};
  }
  plan.column_tiles = plan.scratch.filters.places / Columns;
  std::uint32_t blocks = 0;
  RAGGED3D_TRY(multiprocessor_count(blocks));
  blocks = lesser(blocks, plan.table.tiles() * plan.units_a_row());
  return launch(kernel, {blocks, memory::threads, launch_kind::early, sizeof(memory)}, ctx.stream(), plan);
}

/// It leaves `has_run` false for a layer that needs the general kernel.
template <class Product, class Plan>
status try_by_tile(const cuda_context& ctx, const Plan& plan, bool& has_run) {
  // Its sums have one level, which stays within each type's accuracy for only so many additions.
  constexpr std::uint64_t most_chunks = Product::has_remainders ? 512 : 4096;
  const std::uint64_t taps = divide_up(plan.table.taps, plan.scratch.slices.count);
  if (!plan.features.are_vectors() || taps * plan.scratch.filters.chunks > most_chunks) return {};
  // With remainders, registers also hold each stage's own sums.
  if constexpr (Product::has_remainders) {
    return try_tile_widths<Product, 64, 32>(ctx, plan, has_run);
  } else {
    return try_tile_widths<Product, widest_tile, 96, 64, 32>(ctx, plan, has_run);
  }
}

}  // namespace ragged3d::detail::gpu
