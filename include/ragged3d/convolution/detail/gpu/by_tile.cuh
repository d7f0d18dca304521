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

#include "ragged3d/convolution/detail/gpu/tile_loads.cuh"
#include "ragged3d/convolution/detail/gpu/tile_planner.cuh"

namespace ragged3d::detail::gpu {

/// A warp of a crew.
template <class F, class Memory, class Plan>
class multiplier {
 public:
  RAGGED3D_DEVICE multiplier(const Plan& plan, Memory& memory, std::uint32_t warp)
      : plan_(plan),
        memory_(memory),
        warp_(warp),
        legs_(memory.legs),
        in_(memory.stages),
        left_(memory.stages.slots[0].features + warp / 4 * parts * Memory::part_rows),
        right_(memory.stages.slots[0].filters) {}

  RAGGED3D_DEVICE void run() {
    const std::uint32_t live_rows = plan_.out.live_rows();
    // A unit without pairs would otherwise merge before its counter is cleared.
    await_previous_kernel();
    for (;; legs_.release()) {
      part_sums sums[parts] = {};
      for (;; legs_.release()) {
        // Shuffles tell the compiler that all lanes agree, so that it keeps the loops' state in uniform registers.
        const auto orders = words_from_lane(load_whole(legs_.await_filled().of_crews + warp_ / 4), 0);
        if (orders.kind == Memory::leg::ends_work) return;
        add_leg(sums, orders);
        if (orders.kind == Memory::leg::ends_unit) break;
      }
      write(sums, legs_.slot(), live_rows);
    }
  }

 private:
  static constexpr std::uint32_t parts = Memory::crew_parts;
  using part_sums = float[Memory::columns / 8][4];

  RAGGED3D_DEVICE void add_leg(part_sums (&sums)[parts], const typename Memory::leg::orders& orders) {
    const std::uint32_t stages = step_shape{plan_.scratch.filters.chunks}.stages();
#pragma unroll 1
    for (std::uint32_t step = 0; step < orders.steps; ++step) {
      const bool has_first = (orders.steps_of_parts[0] >> step & 1U) != 0;
      const bool has_second = (orders.steps_of_parts[1] >> step & 1U) != 0;
      std::uint32_t left = stages;
#pragma unroll 1
      do {
        memory_.relayed[in_.place()].await(in_.parity());
        if (has_first && has_second) {
          run_products(sums, [&] {
            start_part(sums, 0);
            start_part(sums, 1);
          });
        } else if (has_first) {
          run_products(sums, [&] { start_part(sums, 0); });
        } else if (has_second) {
          run_products(sums, [&] { start_part(sums, 1); });
        }
        in_.release();
      } while (--left != 0);
    }
  }

  RAGGED3D_DEVICE void start_part(part_sums (&sums)[parts], std::uint32_t part) const {
    const std::uint32_t stage = in_.place() * (sizeof(typename Memory::stage) / pack_bytes);
#pragma unroll
    for (std::uint32_t pack = 0; pack < Memory::packs; pack += 2) {
      start_product<F>(sums[part], left_.from(stage + part * Memory::part_rows * Memory::packs + pack),
                       right_.from(stage + pack / quad_size * Memory::columns * quad_size + pack % quad_size));
    }
  }

  RAGGED3D_DEVICE void write(part_sums (&sums)[parts], const typename Memory::leg& leg, std::uint32_t live_rows) const {
    const conv_unit unit = leg.unit;
    const std::uint32_t first_column = unit.column_tile * Memory::columns;
    if (!plan_.scratch.slices.merge(sums, unit.slice, unit.rows * Memory::crew_warps + warp_, first_column)) return;
    const auto row_at = [&](std::uint32_t in_tile) {
      const std::uint32_t slot = unit.rows * Memory::rows + in_tile;
      const std::uint32_t ordered = leg.target_rows[in_tile];
      return plan_.table.targets.has_entry(slot) ? ordered : slot;
    };
#pragma unroll
    for (std::uint32_t part = 0; part < parts; ++part) {
      // Its rows of the product are 16 * (warp % 4) + quad and 8 more, which the gatherers filled from these slots.
      const std::uint32_t first = (warp_ / 4 * parts + part) * Memory::part_rows + 8 * quad_id() + warp_ % 4 * 2;
      plan_.out.store(sums[part], {row_at(first), row_at(first + 1)}, first_column, live_rows);
    }
  }

  const Plan& plan_;
  Memory& memory_;
  std::uint32_t warp_;
  typename Memory::leg_ring::cursor legs_;
  typename Memory::stage_ring::cursor in_;
  shared_matrix<Memory::packs * pack_bytes> left_;  ///< Both of the first stage.
  shared_matrix<chunk_bytes> right_;
};

/// The host tells by its launch bounds whether it was compiled. Warps cannot pass registers on in relocatable code,
/// which leaves too few for the wider tiles.
template <std::uint32_t Columns>
inline constexpr bool has_tile_kernel =
#ifndef __CUDA_ARCH_FEAT_SM90_ALL
    false;
#elif defined(__CUDACC_RDC__)
    Columns <= 64;
#else
    true;
#endif

/// The features must be vectors.
template <std::uint32_t Columns, class F, class Out>
__global__ void __launch_bounds__(has_tile_kernel<Columns> ? tile_memory<Columns>::threads : warp_size, 1)
    convolve_by_tile(const __grid_constant__ conv_plan<F, Out, step_table> plan) {
  if constexpr (has_tile_kernel<Columns>) {
    using shape = tile_memory<Columns>;
    extern __shared__ __align__(1024) unsigned char tile_bytes[];
    shape& memory = *held_in_register(reinterpret_cast<shape*>(tile_bytes));
    static_assert(sizeof(shape) <= shape::most_bytes);
    admit_next_kernel();
    memory.initialize();
    const std::uint32_t warp = from_lane(threadIdx.x / warp_size, 0);
    using plan_type = conv_plan<F, Out, step_table>;
    if (warp < shape::crew_warps) {
      raise_registers<shape::crew_registers>();
      multiplier<F, shape, plan_type>(plan, memory, warp).run();
    } else {
      lower_registers<shape::helper_registers>();
      const std::uint32_t helper = warp - shape::crew_warps;
      if (helper < shape::gatherers) gather_features(plan, memory, helper);
      if (helper == shape::gatherers) relay_stages(plan, memory);
      if (helper == shape::gatherers + 1) tile_planner<shape, plan_type>(plan, memory).run();
      if (helper == shape::gatherers + 2) load_filters(plan, memory);
    }
  }
}

/// It leaves `has_run` false where the columns are not whole tiles, or the kernel was not compiled for this GPU.
template <std::uint32_t Columns, class F, class Out>
status try_by_tile(const cuda_context& ctx, conv_plan<F, Out, step_table> plan, bool& has_run) {
  using memory = tile_memory<Columns>;
  if (plan.scratch.filters.places % Columns != 0) return {};
  const auto kernel = convolve_by_tile<Columns, F, Out>;
  cudaFuncAttributes compiled = {};
  RAGGED3D_TRY(status_of(cudaFuncGetAttributes(&compiled, kernel), "launching a kernel"));
  // With fewer registers to share, its crews would wait for ever.
  has_run = compiled.maxThreadsPerBlock == memory::threads && compiled.numRegs == memory::launch_registers;
  if (!has_run) return {};
  plan.column_tiles = plan.scratch.filters.places / Columns;
  std::uint32_t blocks = 0;
  RAGGED3D_TRY(multiprocessor_count(blocks));
  blocks = lesser(blocks, plan.table.tiles() * plan.units_a_row());
  return launch(kernel, {blocks, memory::threads, launch_kind::early, sizeof(memory)}, ctx.stream(), plan);
}

}  // namespace ragged3d::detail::gpu
