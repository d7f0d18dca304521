#pragma once

// A small layer has too few rows to occupy a GPU, and its time would be that of one warp's way through all the taps.
// So the taps are dealt to slices, which sum them side by side. One more launch adds up the slices, in order. That is
// faster than having the last block of each tile do so, which would take all of them through one multiprocessor.

#include <cstdint>

#include "ragged3d/convolution/detail/gpu/packed_filters.cuh"
#include "ragged3d/convolution/detail/gpu/step_table.cuh"
#include "ragged3d/core/detail/gpu/loads.cuh"

namespace ragged3d::detail::gpu {

/// What schedules are cut for, rather than ask the device, so that sizes and sums follow from the shapes alone.
inline constexpr std::uint32_t usual_multiprocessors = 132;

template <class Sum>
struct tap_slices {
  std::uint32_t count;
  std::uint32_t rows;
  std::uint32_t places;
  pack<Sum, 4>* sums;  ///< (count, rows, places / 4)

  static tap_slices carve(carver& memory, std::uint32_t rows, std::uint32_t taps, std::uint32_t places) {
    constexpr std::uint32_t most = 8;
    constexpr std::uint32_t least_taps = 3;
    const std::uint32_t tiles = divide_up(rows, step_table::tile_rows);
    const auto units = greater<std::uint64_t>(std::uint64_t{tiles} * divide_up(places, widest_tile), 1);
    const auto count = lesser<std::uint32_t>(usual_multiprocessors / units, lesser(taps / least_taps, most));
    if (count <= 1) return none();
    return {count, rows, places, memory.take<pack<Sum, 4>>(count * rows * places / 4)};
  }

  static tap_slices none() { return {1, 0, 0, nullptr}; }

  /// Each round of the deal starts one slice later. Otherwise, with as many slices as the kernel is wide, one would get
  /// all the taps of a wall.
  [[nodiscard]] RAGGED3D_DEVICE bool has(std::uint32_t slice, std::uint32_t tap) const {
    return count == 1 || (tap + tap / count) % count == slice;
  }

  /// For both of these, the sums are a lane's, of products that lie side by side from `first_column` on. Its two rows
  /// may be past the last.
  template <std::uint32_t Products>
  RAGGED3D_DEVICE void store(const Sum (&own)[Products][4], std::uint32_t slice, const std::uint32_t (&own_rows)[2],
                             std::uint32_t first_column) const {
#pragma unroll
    for (std::uint32_t i = 0; i < Products; ++i) {
      if (own_rows[i % 2] >= rows) continue;
      sums_of(slice, own_rows[i % 2], first_column)[i / 2 * quad_size] =
          pack<Sum, 4>::of([&](int j) { return element(own, i, j); });
    }
  }

  template <std::uint32_t Products>
  RAGGED3D_DEVICE void add_all(Sum (&own)[Products][4], const std::uint32_t (&own_rows)[2],
                               std::uint32_t first_column) const {
#pragma unroll 4
    for (std::uint32_t slice = 0; slice < count; ++slice) {
#pragma unroll
      for (std::uint32_t i = 0; i < Products; ++i) {
        const auto part =
            load_whole(sums_of(slice, lesser(own_rows[i % 2], rows - 1), first_column) + i / 2 * quad_size);
#pragma unroll
        for (int j = 0; j < 4; ++j) element(own, i, j) += part[j];
      }
    }
  }

 private:
  [[nodiscard]] RAGGED3D_DEVICE pack<Sum, 4>* sums_of(std::uint32_t slice, std::uint32_t row,
                                                      std::uint32_t first_column) const {
    return sums + ((slice * rows + row) * places + first_column) / 4 + lane_in_quad();
  }

  /// A pack has one row of two products.
  template <class Sums>
  RAGGED3D_DEVICE static auto& element(Sums& own, std::uint32_t pack, int j) {
    return own[pack / 2 * 2 + j / 2][pack % 2 * 2 + j % 2];
  }
};

}  // namespace ragged3d::detail::gpu
