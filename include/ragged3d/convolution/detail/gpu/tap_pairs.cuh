#pragma once

// The pairs of each tap, side by side, which is what a filter gradient sums over.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/step_table.cuh"
#include "ragged3d/core/detail/gpu/grid_team.cuh"

namespace ragged3d::detail::gpu {

template <class W>
struct tap_pairs {
  const std::int64_t* splits;  ///< (taps + 1)
  const uint2* records;        ///< Each begins with a source and a target.
  std::uint32_t record_size;   ///< 1, or 2 for edges, which end with their place among the weights.
  const W* weights;            ///< Null for all 1.

  [[nodiscard]] RAGGED3D_DEVICE uint2 rows_of(std::uint32_t pair) const {
    return records[std::size_t{pair} * record_size];
  }
  [[nodiscard]] RAGGED3D_DEVICE W weight_of(std::uint32_t pair) const {
    return weights[records[std::size_t{pair} * 2 + 1].y];
  }
};

struct map_pairs {
  grid_team::mailbox mail;
  std::uint32_t* sums;
  std::int64_t* splits;
  uint2* records;

  static map_pairs carve(carver& memory, std::int64_t targets, std::uint32_t taps, std::int64_t most_pairs) {
    return {grid_team::mailbox::carve(memory),
            memory.take<std::uint32_t>(divide_up<std::int64_t>(targets, warp_size) * taps),
            memory.take<std::int64_t>(taps + 1), memory.take<uint2>(most_pairs)};
  }
};

/// A map of duplicate sites, which has been flagged, may have more pairs than `capacity`. They are left out.
template <class Pairs>
__global__ void __launch_bounds__(grid_team::block_threads, grid_team::blocks_per_multiprocessor)
    list_map_pairs(const __grid_constant__ step_table table, const __grid_constant__ Pairs pairs,
                   const std::uint32_t capacity) {
  __shared__ grid_team::shared_storage shared;
  grid_team team({0, gridDim.x}, pairs.mail, shared);
  const std::uint32_t groups = table.targets.groups();
  const auto before = team.scan(groups * table.taps, warp_size, grid_team::sum_array{pairs.sums},
                                [&](std::uint32_t i) { return __popc(table.lanes_of(i % groups, i / groups)); });
  team.for_each(table.taps + 1, [&](std::uint32_t tap) {
    pairs.splits[tap] = lesser(tap < table.taps && groups != 0 ? before[tap * groups] : before.total, capacity);
  });
  // Warps take turns, since neighbouring groups have about as many steps.
  const std::uint32_t warps = gridDim.x * blockDim.x / warp_size;
  for (std::uint32_t group = threadIdx.x / warp_size * gridDim.x + blockIdx.x; group < groups; group += warps) {
    const std::uint32_t target = table.targets.row_in(group * warp_size + lane_id());
    for (std::uint32_t first_tap = 0; first_tap < table.taps; first_tap += warp_size) {
      const std::uint32_t lanes = table.lanes_of(group, first_tap + lane_id());
      const std::uint32_t start = lanes != 0 ? before[(first_tap + lane_id()) * groups + group] : 0;
      const auto source_at = [&](std::uint32_t i) { return table.own_source(group, first_tap + i); };
      for_each_loaded(ballot(lanes != 0), source_at, [&](std::uint32_t i, std::int32_t source) {
        const std::uint32_t place = from_lane(start, i) + rank_among(from_lane(lanes, i));
        if (source != no_index && place < capacity) pairs.records[place] = {static_cast<std::uint32_t>(source), target};
      });
    }
  }
}

}  // namespace ragged3d::detail::gpu
