#pragma once

// The warps of by_tile.cuh that fill the stages.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/tile_memory.cuh"

namespace ragged3d::detail::gpu {

/// Calls work(batch, first, second, stage of the step) for each stage, until the work is over. Its halves come from
/// those two entries of the batch, which may be one.
template <class Memory, class Work>
RAGGED3D_DEVICE void for_each_stage(Memory& memory, step_shape shape, const Work& work) {
  // A batch is released only once it is used: an arrival can overtake loads that queue behind copies.
  for (typename Memory::batch_ring::cursor in(memory.batches);; in.release()) {
    const typename Memory::tap_batch& batch = in.await_filled();
    const std::uint32_t size = batch.size;
    if (size == 0) return;
#pragma unroll 1
    for (std::uint32_t first = 0; first < size; first += shape.has_two_taps() ? 2 : 1) {
      const std::uint32_t second = shape.has_two_taps() && first + 1 < size ? first + 1 : first;
      std::uint32_t stage = 0;
#pragma unroll 1
      do {
        work(batch, first, second, stage);
      } while (++stage < shape.stages());
    }
  }
}

/// Eight lanes copy a row, with the 128-byte swizzle. Two warps have a part.
template <class Memory, class Plan>
RAGGED3D_DEVICE void gather_features(const Plan& plan, Memory& memory, std::uint32_t gatherer) {
  constexpr std::uint32_t lane_slots = 8;
  const step_shape shape{plan.scratch.filters.chunks};
  const std::uint32_t part = gatherer / 2;
  const std::uint32_t first_slot = (gatherer * warp_size + lane_id()) / Memory::packs * lane_slots;
  const std::uint32_t row_in_part = first_slot % Memory::part_rows / lane_slots;
  const std::uint32_t place = lane_id() % Memory::packs;
  const std::uint32_t half = place / quad_size;
  typename Memory::stage_ring::cursor out(memory.stages);
  for_each_stage(memory, shape, [&](const auto& batch, std::uint32_t first, std::uint32_t second, std::uint32_t stage) {
    const auto sources = load_whole(reinterpret_cast<const pack<std::int32_t, lane_slots>*>(
        batch.sources[half == 0 ? first : second] + first_slot));
    const std::uint32_t groups = batch.entries[first].groups | batch.entries[second].groups;
    // A half that is not there is past the end of the rows, which gives zeros.
    const std::uint32_t chunk =
        half == 1 && shape.has_two_taps() && first == second ? shape.chunks : shape.chunk_of(stage, half);
    auto* const rows = out.await_empty().features + part * Memory::part_rows + row_in_part;
    if (Memory::has_part(groups, part)) {
#pragma unroll
      for (std::uint32_t i = 0; i < lane_slots; ++i) {
        plan.features.copy_vector(sources[i], chunk * quad_size + lane_in_quad(), &rows[8 * i][place ^ row_in_part]);
      }
    }
    out.filled().arrive_after_copies();
    out.advance();
  });
  commit_copies();
  await_copies<0>();
}

template <class Memory, class Plan>
RAGGED3D_DEVICE void load_filters(const Plan& plan, Memory& memory) {
  const step_shape shape{plan.scratch.filters.chunks};
  await_previous_kernel();
  typename Memory::stage_ring::cursor out(memory.stages);
  for_each_stage(memory, shape, [&](const auto& batch, std::uint32_t first, std::uint32_t second, std::uint32_t stage) {
    // Any filter will do for a half that is not there.
    const auto filter_of = [&](std::uint32_t entry, std::uint32_t half) {
      return plan.scratch.filters.at(batch.entries[entry].tap, lesser(shape.chunk_of(stage, half), shape.chunks - 1),
                                     batch.first_column);
    };
    const feature_pack<typename Memory::product::feature>* const from[2] = {filter_of(first, 0), filter_of(second, 1)};
    auto& filters = out.await_empty().filters;
    __syncwarp();
    if (lane_id() == 0) {
      out.filled().arrive_announcing(sizeof(filters));
#pragma unroll
      for (std::uint32_t i = 0; i < 2 * Memory::layers; ++i) {
        out.filled().copy(filters[i / 2][i % 2], from[i % 2] + i / 2 * plan.scratch.filters.size(),
                          sizeof(filters[0][0]));
      }
    }
    out.advance();
  });
}

/// The tensor cores may read what the gatherers have copied only after a fence, which would take each warp of the crews
/// longer than its products. One warp does it for all.
template <class Memory, class Plan>
RAGGED3D_DEVICE void relay_stages(const Plan& plan, Memory& memory) {
  const step_shape shape{plan.scratch.filters.chunks};
  typename Memory::stage_ring::cursor at(memory.stages);
  for (typename Memory::batch_ring::cursor in(memory.batches);;) {
    const std::uint32_t stages = shape.steps_for(in.await_filled().size) * shape.stages();
    if (stages == 0) return;
    in.release();
#pragma unroll 1
    for (std::uint32_t i = 0; i < stages; ++i, at.advance()) {
      at.await_filled();
      fence_for_async_units();
      __syncwarp();
      memory.relayed[at.place()].arrive(lane_id() == 0);
    }
  }
}

}  // namespace ragged3d::detail::gpu
