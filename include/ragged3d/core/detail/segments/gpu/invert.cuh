#pragma once

// Inverts any list of indices, by a radix sort of (index, position) in one cooperative launch.

#include <cstdint>
#include <cuda/std/utility>

#include "ragged3d/core/detail/gpu/radix_sort.cuh"
#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail::gpu {

struct invert_scratch {
  grid_team::mailbox mail;
  radix_scratch for_sort;

  static std::uint32_t most_blocks(std::int64_t size, std::int64_t limit) {
    return radix_scratch::most_blocks(greater(size, limit));
  }

  static invert_scratch carve(carver& memory, std::int64_t size, std::int64_t limit) {
    return {grid_team::mailbox::carve(memory), radix_scratch::carve(memory, size, most_blocks(size, limit))};
  }
};

/// The first place in `within` whose entry is not below `index`. Each step makes seven probes at once.
RAGGED3D_DEVICE std::uint32_t first_not_below(const sorted_entry* sorted, range within, std::uint32_t index) {
  constexpr std::uint32_t ways = 8;
  for (std::uint32_t step = 1U << (highest_bit(within.size() | 1U) / 3 * 3); step > 0; step /= ways) {
    const std::uint32_t probes = within.size() / step;
    std::uint32_t passed = 0;
#pragma unroll
    for (std::uint32_t probe = 1; probe < ways; ++probe) {
      passed += (probe <= probes ? sorted[within.begin + probe * step - 1].index : index) < index ? 1 : 0;
    }
    within.begin += passed * step;
  }
  return within.begin;
}

template <class Indices, class Sink>
__global__ void __launch_bounds__(grid_team::block_threads, grid_team::blocks_per_multiprocessor)
    invert(const __grid_constant__ Indices indices, const __grid_constant__ invert_scratch scratch,
           const __grid_constant__ Sink out, std::uint32_t* const flags) {
  __shared__ radix_storage shared;
  grid_team team({0, gridDim.x}, scratch.mail, shared.for_team);
  const range share = team.share(indices.size);

  // An entry of -1 gets the limit as its index, and so goes last.
  bool are_valid = true;
  const auto given_at = [&](std::uint32_t i) {
    return sorted_entry{lesser(static_cast<std::uint32_t>(indices.at(i, are_valid)), indices.limit), i};
  };
  const std::uint32_t bits = highest_bit(indices.limit | 2U) + 1;
  const radix_result sorted = radix_sort(team, indices.size, bits, given_at, scratch.for_sort, shared.for_passes);
  if (!are_valid) atomicOr(flags, indices.if_invalid);

  const auto fetched_at = [&](std::uint32_t place) {
    const sorted_entry entry = sorted.entries[place];
    return cuda::std::make_pair(entry.index < indices.limit, out.fetch(entry.position));
  };
  for_each_entry_tile(share, fetched_at, [&](std::uint32_t first, const auto& held) {
#pragma unroll
    for (int i = 0; i < entries_per_thread; ++i) {
      if (first + i * warp_size >= share.end) break;
      if (held[i].first) out.put(first + i * warp_size, held[i].second);
      if (!held[i].first) out.pad(first + i * warp_size);
    }
  });
  team.for_each(indices.limit + 1, [&](std::uint32_t index) {
    const std::uint32_t* const start = shared.for_passes.digit_starts + sorted.top_digit.Digit(index);
    out.splits[index] = first_not_below(sorted.entries, {start[0], start[1]}, index);
  });
}

}  // namespace ragged3d::detail::gpu
