#pragma once

// A small layer has too few rows to occupy a GPU, and its time would be that of one warp's way through all the taps.
// So the taps are dealt to slices, which sum them side by side. The warp that finishes last adds up the slices, always
// in the same order.

#include <cstdint>
#include <cuda/std/utility>

#include "ragged3d/convolution/detail/gpu/packed_filters.cuh"
#include "ragged3d/convolution/detail/gpu/step_table.cuh"
#include "ragged3d/core/detail/gpu/loads.cuh"

namespace ragged3d::detail::gpu {

/// What schedules are cut for, rather than ask the device, so that sizes and sums follow from the shapes alone.
inline constexpr std::uint32_t usual_multiprocessors = 132;

template <class Sum>
struct tap_slices {
  std::uint32_t count;
  std::uint32_t warps;  ///< Each has two strips of 16 rows.
  std::uint32_t places;
  pack<Sum, 4>* sums;       ///< (count, warps, places / 4, lanes)
  std::uint32_t* arrivals;  ///< (warps, bands). They must start at 0.

  static tap_slices carve(carver& memory, std::uint32_t rows, std::uint32_t taps, std::uint32_t places) {
    constexpr std::uint32_t most = 8;
    constexpr std::uint32_t least_taps = 3;
    const std::uint32_t tiles = divide_up(rows, step_table::tile_rows);
    const auto units = greater<std::uint64_t>(std::uint64_t{tiles} * divide_up(places, widest_tile), 1);
    const auto count = lesser<std::uint32_t>(usual_multiprocessors / units, lesser(taps / least_taps, most));
    if (count <= 1) return none();
    tap_slices made{count, tiles * step_table::tile_groups, places, nullptr, nullptr};
    made.sums = memory.take<pack<Sum, 4>>(count * made.warps * places / 4 * warp_size);
    made.arrivals = memory.take<std::uint32_t>(made.counters());
    return made;
  }

  static tap_slices none() { return {1, 0, 0, nullptr, nullptr}; }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t counters() const { return warps * places / band_columns; }

  [[nodiscard]] RAGGED3D_DEVICE bool has(std::uint32_t slice, std::uint32_t tap) const {
    return count == 1 || tap % count == slice;
  }

  /// A warp hands in its sums, from `first_column` on. If it returns true, they are now the total.
  template <std::uint32_t Products>
  RAGGED3D_DEVICE bool merge(Sum (&own)[2][Products][4], std::uint32_t slice, std::uint32_t warp,
                             std::uint32_t first_column) const {
    if (count == 1) return true;
    const auto sums_of = [&](std::uint32_t number) {
      return sums + ((number * warps + warp) * places + first_column) / 4 * warp_size + lane_id();
    };
#pragma unroll
    for (std::uint32_t i = 0; i < 2 * Products; ++i) {
      sums_of(slice)[i * warp_size] =
          pack<Sum, 4>::of([&](int j) { return cuda::std::exchange(own[i % 2][i / 2][j], Sum{}); });
    }
    if (!arrives_last(arrivals + (warp * places + first_column) / band_columns, count)) return false;
#pragma unroll 1
    for (std::uint32_t number = 0; number < count; ++number) {
#pragma unroll
      for (std::uint32_t i = 0; i < 2 * Products; ++i) {
        const pack<Sum, 4> part = load_whole(sums_of(number) + i * warp_size);
#pragma unroll
        for (int j = 0; j < 4; ++j) own[i % 2][i / 2][j] += part[j];
      }
    }
    return true;
  }
};

}  // namespace ragged3d::detail::gpu
