#pragma once

// The convolution on Hopper. A block takes a tile of 256 targets at a time, which share each filter that it loads. Its
// warps are a pipeline, so that none waits for memory while there is other work:
//
//   planner    claims tiles, and fetches the sources of each of their steps
//   gatherers  copy those rows of the features into stages
//   loader     copies the filters into the same stages
//   crews      of four warps multiply 64 rows each by wgmma, pass over the taps that none of those has, and write them
//
// A stage is two chunks deep. Each warp spends about 600 cycles on one, whatever it holds, so where a row is only one
// chunk, a stage takes two taps.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/conv_plan.cuh"
#include "ragged3d/convolution/detail/gpu/hopper.cuh"

namespace ragged3d::detail::gpu {

struct alignas(8) stage_note {
  static constexpr std::uint32_t no_unit = UINT32_MAX;

  std::uint32_t unit;
  std::uint8_t groups;  ///< Those that have any source.
  bool is_last;         ///< Of its unit.
};

template <std::uint32_t Columns>
struct tile_memory {
  static constexpr std::uint32_t columns = Columns;
  static constexpr std::uint32_t rows = step_table::tile_rows;
  static constexpr std::uint32_t packs = 2 * quad_size;
  static constexpr std::uint32_t crew_rows = 64;
  static constexpr std::uint32_t crew_warps = rows / 16;
  /// The widest crews leave registers for only four more warps.
  static constexpr std::uint32_t gatherers = Columns == 128 ? 2 : 4;
  static constexpr std::uint32_t threads = (crew_warps + gatherers + 2) * warp_size;

  struct alignas(1024) stage {
    uint4 features[rows][packs];
    uint4 filters[2][Columns * quad_size];
  };
  struct alignas(16) planned_step {
    std::int32_t sources[2][rows];
    stage_note note;
    std::uint32_t taps[2];  ///< The second may be no_tap, and then has no sources.
  };
  static constexpr std::uint32_t stage_count = 200 * 1024 / sizeof(stage);
  using stage_ring = ring<stage, stage_count>;
  using step_ring = ring<planned_step, 6>;

  stage_ring stages;
  step_ring steps;
  stage_note notes[stage_count];

  /// The groups of the crew that has `row`, as bits.
  RAGGED3D_DEVICE static std::uint32_t crew_groups(std::uint32_t row) {
    return low_bits(crew_rows / warp_size) << row / crew_rows * (crew_rows / warp_size);
  }
};

template <class Memory, class Plan>
RAGGED3D_DEVICE void plan_steps(const Plan& plan, Memory& memory) {
  typename Memory::step_ring::cursor out(memory.steps);
  const std::uint32_t units = plan.table.tiles() * plan.units_a_row();
  for (std::uint32_t unit = blockIdx.x; unit < units;) {
    const conv_unit work = plan.unit_at(unit);
    const std::uint32_t tile = work.rows;
    tap_cursor taps;
    const auto next_tap = [&] {
      return taps.next(plan.table.taps, [&](std::uint32_t tap) {
        return plan.scratch.slices.has(work.slice, tap) ? plan.table.groups_of(tile, tap) : 0;
      });
    };
    auto following = next_tap();
    // A unit without pairs still has rows to write, and so needs a step.
    if (following.tap == no_tap) following.tap = 0;
    for (; following.tap != no_tap; out.advance()) {
      const auto first = following;
      const auto second = plan.scratch.filters.chunks == 1 ? next_tap() : tap_cursor::found{no_tap, 0};
      following = next_tap();
      if (lane_id() != 0) continue;
      auto& step = out.await_empty();
      step.note = {unit, static_cast<std::uint8_t>(first.set | second.set), following.tap == no_tap};
      step.taps[0] = first.tap;
      step.taps[1] = second.tap;
      constexpr std::uint32_t bytes = sizeof(step.sources[0]);
      out.filled().arrive_announcing((first.set != 0 ? bytes : 0) + (second.set != 0 ? bytes : 0));
      if (first.set != 0) out.filled().copy(step.sources[0], plan.table.sources_of(tile, first.tap), bytes);
      if (second.set != 0) out.filled().copy(step.sources[1], plan.table.sources_of(tile, second.tap), bytes);
    }
    // Units differ tenfold in their steps, so blocks claim them as they go.
    await_previous_kernel();
    unit = gridDim.x + from_lane(lane_id() == 0 ? atomicAdd(plan.scratch.claimed_units, 1U) : 0, 0);
  }
  if (lane_id() != 0) return;
  out.await_empty().note = {stage_note::no_unit, 0, false};
  out.filled().arrive_announcing(0);
}

/// Eight lanes copy a row, with the 128-byte swizzle.
template <class Memory, class Plan>
RAGGED3D_DEVICE void gather_features(const Plan& plan, Memory& memory, std::uint32_t gatherer) {
  constexpr std::uint32_t lane_rows = Memory::rows * Memory::packs / (Memory::gatherers * warp_size);
  const std::uint32_t first_row = (gatherer * warp_size + lane_id()) / Memory::packs * lane_rows;
  const std::uint32_t place = lane_id() % Memory::packs;
  const std::uint32_t side = plan.scratch.filters.chunks == 1 ? place / quad_size : 0;

  typename Memory::stage_ring::cursor out(memory.stages);
  // A step is released only once its sources are used: an arrival can overtake loads that queue behind copies.
  for (typename Memory::step_ring::cursor in(memory.steps);; in.release(true)) {
    const auto& step = in.await_filled();
    const stage_note note = step.note;
    if (note.unit == stage_note::no_unit) break;
    const auto sources =
        load_whole(reinterpret_cast<const pack<std::int32_t, lane_rows>*>(step.sources[side] + first_row));
    // A pack past the end of the rows gives zeros.
    const std::uint32_t own_pack = step.taps[side] == no_tap ? Memory::packs : place - side * quad_size;
    for (std::uint32_t chunk = 0; chunk < plan.scratch.filters.chunks; chunk += 2, out.advance()) {
      auto* const rows = out.await_empty().features + first_row;
      if ((note.groups & Memory::crew_groups(first_row)) != 0) {
#pragma unroll
        for (std::uint32_t i = 0; i < lane_rows; ++i) {
          plan.features.copy_vector(sources[i], chunk * quad_size + own_pack, &rows[i][place ^ i % 8]);
        }
      }
      out.filled().arrive_after_copies();
    }
  }
  out.await_empty();
  out.filled().arrive_after_copies();
  commit_copies();
  await_copies<0>();
}

/// One thread does it. It also passes the notes on to the crews.
template <class Memory, class Plan>
RAGGED3D_DEVICE void load_filters(const Plan& plan, Memory& memory) {
  await_previous_kernel();
  typename Memory::stage_ring::cursor out(memory.stages);
  for (typename Memory::step_ring::cursor in(memory.steps);; in.release(true)) {
    const auto& step = in.await_filled();
    const stage_note note = step.note;
    if (note.unit == stage_note::no_unit) break;
    const std::uint32_t taps[2] = {step.taps[0], step.taps[1] == no_tap ? step.taps[0] : step.taps[1]};
    const std::uint32_t first_column = plan.unit_at(note.unit).column_tile * Memory::columns;
    const std::uint32_t chunks = plan.scratch.filters.chunks;
    for (std::uint32_t chunk = 0; chunk < chunks; chunk += 2, out.advance()) {
      auto& filters = out.await_empty().filters;
      memory.notes[out.place()] = {note.unit, note.groups, note.is_last && chunk + 2 >= chunks};
      out.filled().arrive_announcing(sizeof(filters));
      // Any filter will do for a chunk that is not there, whose features are zeros.
      out.filled().copy(filters[0], plan.scratch.filters.at(taps[0], chunk, first_column), sizeof(filters[0]));
      out.filled().copy(filters[1], plan.scratch.filters.at(taps[1], lesser(chunk + 1, chunks - 1), first_column),
                        sizeof(filters[1]));
    }
  }
  out.await_empty();
  memory.notes[out.place()].unit = stage_note::no_unit;
  out.filled().arrive_announcing(0);
}

template <class F, class Memory, class Plan>
RAGGED3D_DEVICE void multiply_stages(const Plan& plan, Memory& memory, std::uint32_t warp) {
  const std::uint32_t crew_row = warp * 16 / Memory::crew_rows * Memory::crew_rows;
  const std::uint32_t live_rows = plan.out.live_rows();
  // Through a shuffle, or the compiler would work it out again for each stage.
  const std::uint32_t own_groups = from_lane(Memory::crew_groups(crew_row), 0);
  // One lane reads the notes, so that only one has to release the stage.
  const auto note_at = [&](std::uint32_t place) { return lane_id() == 0 ? memory.notes[place] : stage_note{}; };
  for (typename Memory::stage_ring::cursor in(memory.stages);;) {
    in.await_filled();
    const std::uint32_t unit = from_lane(note_at(in.place()).unit, 0);
    if (unit == stage_note::no_unit) return;
    const conv_unit work = plan.unit_at(unit);
    const std::uint32_t slot = work.rows * Memory::rows + warp * 16 + quad_id();
    const std::uint32_t rows[2] = {plan.table.targets.row_in(slot), plan.table.targets.row_in(slot + 8)};

    float sums[Memory::columns / 8][4] = {};
    for (bool is_last = false; !is_last; in.release(lane_id() == 0)) {
      const auto& stage = in.await_filled();
      const stage_note note = note_at(in.place());
      is_last = any_lane(note.is_last);
      if (!any_lane((note.groups & own_groups) != 0)) continue;
      fence_for_async_units();
      const shared_matrix<Memory::packs * pack_bytes> left(stage.features + crew_row);
      const shared_matrix<chunk_bytes> right(stage.filters);
      run_products(sums, [&] {
#pragma unroll
        for (std::uint32_t pack = 0; pack < Memory::packs; pack += 2) {
          start_product<F>(sums, left.from(pack),
                           right.from(pack / quad_size * Memory::columns * quad_size + pack % quad_size));
        }
      });
    }
    const std::uint32_t first_column = work.column_tile * Memory::columns;
    if (plan.scratch.slices.merge(sums, work.slice, work.rows * Memory::crew_warps + warp, first_column)) {
      plan.out.store(sums, rows, first_column, live_rows);
    }
  }
}

/// The host tells by its launch bounds whether it was compiled for sm_90a.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool has_tile_kernel = true;
#else
inline constexpr bool has_tile_kernel = false;
#endif

/// The features must be vectors.
template <std::uint32_t Columns, class F, class Out>
__global__ void __launch_bounds__(has_tile_kernel ? tile_memory<Columns>::threads : warp_size, 1)
    convolve_by_tile(const __grid_constant__ conv_plan<F, Out, step_table> plan) {
  if constexpr (has_tile_kernel) {
    using shape = tile_memory<Columns>;
    extern __shared__ __align__(1024) unsigned char tile_bytes[];
    shape& memory = *held_in_register(reinterpret_cast<shape*>(tile_bytes));
    admit_next_kernel();
    memory.steps.initialize(1, shape::gatherers * warp_size + 1);
    memory.stages.initialize(shape::gatherers * warp_size + 1, shape::crew_warps);
    fence_for_async_units();
    __syncthreads();
    const std::uint32_t warp = from_lane(threadIdx.x / warp_size, 0);
    if (warp < shape::crew_warps) {
      multiply_stages<F>(plan, memory, warp);
    } else if (warp < shape::crew_warps + shape::gatherers) {
      gather_features(plan, memory, warp - shape::crew_warps);
    } else if (warp == shape::crew_warps + shape::gatherers) {
      if (lane_id() == 0) load_filters(plan, memory);
    } else {
      plan_steps(plan, memory);
    }
  }
}

/// It leaves `has_run` false where the kernel was not compiled for this GPU.
template <std::uint32_t Columns, class F, class Out>
status try_by_tile(const cuda_context& ctx, conv_plan<F, Out, step_table> plan, bool& has_run) {
  using memory = tile_memory<Columns>;
  const auto kernel = convolve_by_tile<Columns, F, Out>;
  cudaFuncAttributes compiled = {};
  RAGGED3D_TRY(status_of(cudaFuncGetAttributes(&compiled, kernel), "launching a kernel"));
  has_run = compiled.maxThreadsPerBlock == memory::threads;
  if (!has_run) return {};
  plan.column_tiles = plan.scratch.filters.places / Columns;
  std::uint32_t blocks = 0;
  RAGGED3D_TRY(multiprocessor_count(blocks));
  blocks = lesser(blocks, plan.table.tiles() * plan.units_a_row());
  return launch(kernel, {blocks, memory::threads, launch_kind::early, sizeof(memory)}, ctx.stream(), plan);
}

}  // namespace ragged3d::detail::gpu
