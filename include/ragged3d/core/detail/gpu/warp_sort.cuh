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

template <class Key>
RAGGED3D_DEVICE Key least_or_greatest(Key a, Key b, bool wants_greatest) {
  return (a < b) == wants_greatest ? b : a;
}

RAGGED3D_DEVICE std::uint32_t least_or_greatest(std::uint32_t a, std::uint32_t b, bool wants_greatest) {
  return wants_greatest ? max(a, b) : min(a, b);
}

/// Sorts the warp's 32 * PerLane keys, of which lane l holds those from l * PerLane on. It is a bitonic network: for
/// single words, one shuffle and one minimum or maximum a step, where cub::WarpMergeSort would go through shared
/// memory.
template <class Key, int PerLane>
RAGGED3D_DEVICE void warp_sort(Key (&keys)[PerLane]) {
  const auto exchange = [&](std::uint32_t partner_xor, std::uint32_t upper_bit, bool mirrored) {
    Key theirs[PerLane];
#pragma unroll
    for (int i = 0; i < PerLane; ++i) theirs[i] = from_lane_xor(keys[mirrored ? PerLane - 1 - i : i], partner_xor);
#pragma unroll
    for (int i = 0; i < PerLane; ++i) keys[i] = least_or_greatest(keys[i], theirs[i], (lane_id() & upper_bit) != 0);
  };
  apply(sorting_network<PerLane>{}, keys);
#pragma unroll
  for (std::uint32_t sorted_lanes = 1; sorted_lanes < warp_size; sorted_lanes *= 2) {
    exchange(2 * sorted_lanes - 1, sorted_lanes, true);
#pragma unroll
    for (std::uint32_t gap = sorted_lanes / 2; gap > 0; gap /= 2) exchange(gap, gap, false);
    apply(bitonic_network<PerLane>{}, keys);
  }
}

}  // namespace ragged3d::detail::gpu
