#pragma once

// The parts of a filter gradient. Each tap's pairs are dealt to some, in proportion to their number, and at the end a
// tap's parts are added in order.

#include <cstddef>
#include <cstdint>

#include "ragged3d/convolution/detail/jobs.hpp"
#include "ragged3d/core/detail/gpu/packs.cuh"
#include "ragged3d/core/detail/workspace.hpp"

namespace ragged3d::detail::gpu {

template <class F>
struct partial_sums {
  filter_sizes sizes;
  std::uint32_t side;  ///< Of a tile.
  std::uint32_t parts;
  std::uint32_t* first_parts;  ///< (taps + 1)
  weight_t<F>* sums;           ///< (parts, depth, columns), both up to whole tiles.

  static std::uint32_t side_for(const filter_sizes& sizes) {
    const std::uint32_t wanted = greater(lesser(sizes.depth, sizes.columns), greater(sizes.depth, sizes.columns) / 2);
    return wanted <= 32 ? 32 : wanted <= 64 || sizeof(F) > 2 ? 64 : 128;
  }

  static partial_sums carve(carver& memory, const filter_sizes& sizes, std::uint32_t parts) {
    partial_sums made{sizes, side_for(sizes), parts, memory.take<std::uint32_t>(sizes.taps + 1), nullptr};
    made.sums = memory.take<weight_t<F>>(std::int64_t{parts} * made.part_size());
    return made;
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t pitch() const { return round_up(sizes.columns, side); }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int64_t part_size() const {
    return std::int64_t{round_up(sizes.depth, side)} * pitch();
  }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t tiles() const {
    return divide_up(sizes.depth, side) * divide_up(sizes.columns, side);
  }
};

/// One warp finds the shortest parts of which there are not too many.
template <class F>
__global__ void deal_parts(const std::int64_t* const splits, const partial_sums<F> partials) {
  await_previous_kernel();
  admit_next_kernel();
  const std::uint32_t taps = partials.sizes.taps;
  const auto parts_of = [&](std::uint32_t tap, std::uint32_t length) {
    return tap < taps ? divide_up(static_cast<std::uint32_t>(splits[tap + 1] - splits[tap]), length) : 0;
  };
  // Each lane tries one length, from that of a perfect deal up in steps of 2%. The last always fits.
  const auto pairs = static_cast<std::uint32_t>(splits[taps]);
  const std::uint32_t shortest = pairs / partials.parts + 64;
  const float tried = static_cast<float>(shortest) * exp2f(0.03F * static_cast<float>(lane_id()));
  const std::uint32_t own_length = lane_id() == warp_size - 1
                                       ? pairs / (partials.parts - taps + 1) + 1
                                       : static_cast<std::uint32_t>(fminf(tried, static_cast<float>(1U << 31U)));
  std::uint32_t needed = 0;
  for (std::uint32_t tap = 0; tap < taps; ++tap) needed += parts_of(tap, own_length);
  const std::uint32_t length = warp_min(needed <= partials.parts ? own_length : UINT32_MAX);

  std::uint32_t dealt = 0;
  for (std::uint32_t tap = lane_id(); tap - lane_id() <= taps; tap += warp_size) {
    const std::uint32_t own = parts_of(tap, length);
    const std::uint32_t end = dealt + sum_up_to_here(own);
    if (tap <= taps) partials.first_parts[tap] = end - own;
    dealt = from_lane(end, warp_size - 1);
  }
}

/// `1 << lanes_log2` lanes share each element.
template <class F, class Out>
__global__ void add_parts(const partial_sums<F> partials, const std::uint32_t lanes_log2, const bool mirrors_taps,
                          const bool adds_to_out, Out* const out) {
  await_previous_kernel();
  const filter_sizes& sizes = partials.sizes;
  const std::uint32_t warp_elements = warp_size >> lanes_log2;
  const std::uint32_t warp = blockIdx.x * (plain_block_threads / warp_size) + threadIdx.x / warp_size;
  const std::uint32_t element = warp * warp_elements + lane_id() % warp_elements;
  weight_t<F> total = 0;
  if (element < sizes.elements()) {
    const std::uint32_t row = element / sizes.columns;
    const std::uint32_t tap = sizes.stored_tap(row / sizes.depth, mirrors_taps);
    const weight_t<F>* const first =
        partials.sums + std::size_t{row % sizes.depth} * partials.pitch() + element % sizes.columns;
    const std::uint32_t end = partials.first_parts[tap + 1];
    constexpr std::uint32_t in_flight = 8;
    for (std::uint32_t part = partials.first_parts[tap] + lane_id() / warp_elements; part < end;
         part += in_flight << lanes_log2) {
      weight_t<F> loaded[in_flight];
#pragma unroll
      for (std::uint32_t i = 0; i < in_flight; ++i) {
        loaded[i] = part + (i << lanes_log2) < end ? first[(part + (i << lanes_log2)) * partials.part_size()] : 0;
      }
#pragma unroll
      for (const weight_t<F> value : loaded) total += value;
    }
  }
  for (std::uint32_t apart = warp_elements; apart < warp_size; apart *= 2) total += from_lane_xor(total, apart);
  if (element >= sizes.elements() || lane_id() >= warp_elements) return;
  out[element] = narrow<Out>(adds_to_out ? total + widen(out[element]) : total);
}

}  // namespace ragged3d::detail::gpu
