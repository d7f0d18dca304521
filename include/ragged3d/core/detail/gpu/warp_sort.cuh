#pragma once

#include <cstdint>

#include "ragged3d/core/detail/gpu/warp.cuh"
#include "ragged3d/core/detail/sorting_network.hpp"

namespace ragged3d::detail::gpu {

template <class Key>
RAGGED3D_DEVICE void order(Key& low, Key& high) {
  const bool swaps = high < low;
  const Key least = swaps ? high : low;
  high = swaps ? low : high;
  low = least;
}

template <class Key, int... Low, int... High>
RAGGED3D_DEVICE void apply(network<comparator<Low, High>...> /*network*/, Key* keys) {
  (order(keys[Low], keys[High]), ...);
}

/// Sorts the warp's 32 * PerLane words, of which lane l holds those from l * PerLane on. A bitonic network: one shuffle
/// and one minimum or maximum a step, where cub::WarpMergeSort would go through shared memory.
template <int PerLane>
RAGGED3D_DEVICE void warp_sort(std::uint32_t (&words)[PerLane]) {
  const auto exchange = [&](std::uint32_t partner_xor, std::uint32_t upper_bit, bool mirrored) {
    std::uint32_t theirs[PerLane];
#pragma unroll
    for (int i = 0; i < PerLane; ++i)
      theirs[i] = __shfl_xor_sync(all_lanes, words[mirrored ? PerLane - 1 - i : i], partner_xor);
#pragma unroll
    for (int i = 0; i < PerLane; ++i)
      words[i] = (lane_id() & upper_bit) != 0 ? max(words[i], theirs[i]) : min(words[i], theirs[i]);
  };
  apply(sorting_network<PerLane>{}, words);
#pragma unroll
  for (std::uint32_t sorted_lanes = 1; sorted_lanes < warp_size; sorted_lanes *= 2) {
    exchange(2 * sorted_lanes - 1, sorted_lanes, true);
#pragma unroll
    for (std::uint32_t gap = sorted_lanes / 2; gap > 0; gap /= 2) exchange(gap, gap, false);
    apply(bitonic_network<PerLane>{}, words);
  }
}

}  // namespace ragged3d::detail::gpu
