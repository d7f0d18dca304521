#pragma once

// A voxel_grid in the points' type, and the cells that it gives.

#include <cmath>
#include <cstdint>

#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/hashing.hpp"
#include "ragged3d/core/detail/validation.hpp"
#include "ragged3d/voxels/options.hpp"

namespace ragged3d::detail {

/// An axis that the points lack has coordinate 0, and so cell 0.
template <class T>
struct grid_axis {
  T origin = 0;
  T size = 1;
  std::int32_t lowest = INT32_MIN;
  std::int32_t highest = INT32_MAX;
};

template <class T>
struct cell_rule {
  grid_axis<T> axes[3];
  bool has_range;
};

template <class T>
status make_axis(const voxel_grid& grid, int number, grid_axis<T>& axis) {
  axis.size = static_cast<T>(grid.size[number]);
  RAGGED3D_TRY(require(is_positive(axis.size) && is_finite(axis.size), "grid.size",
                       "the voxel size must be finite and above 0 on every axis"));
  if (!grid.range) return {};
  axis.origin = static_cast<T>(grid.range->min[number]);
  const auto end = static_cast<T>(grid.range->max[number]);
  RAGGED3D_TRY(require(is_finite(axis.origin) && is_finite(end), "grid.range", "it must be finite"));
  const T cells = divide(subtract(end, axis.origin), axis.size);
  RAGGED3D_TRY(require(is_positive(cells) && cells >= T{0.5}, "grid.range",
                       "it is empty: on every axis, max must be above min by at least half a voxel"));
  if (!is_finite(cells) || static_cast<double>(cells) >= INT32_MAX + 0.5) {
    return {status_code::limit_exceeded, "grid.range", "its cells do not fit int32; use a larger voxel size"};
  }
  axis.lowest = 0;
  axis.highest = static_cast<std::int32_t>(std::llround(cells) - 1);
  return {};
}

template <class T>
status make_rule(const voxel_grid& grid, int dims, cell_rule<T>& rule) {
  RAGGED3D_TRY(
      require(grid.order == axis_order::zyx || grid.order == axis_order::xyz, "grid.order", "it must be zyx or xyz"));
  rule = {{}, grid.range.has_value()};
  for (int axis = 0; axis < dims; ++axis) RAGGED3D_TRY(make_axis(grid, axis, rule.axes[axis]));
  return {};
}

/// For a point that is in no cell: whether that is an error.
template <class T>
RAGGED3D_HOST_DEVICE bool overflows(const cell_rule<T>& rule, const points_view<T>& points, std::uint32_t row) {
  return !rule.has_range && is_finite(coordinate(points, row, 0)) && is_finite(coordinate(points, row, 1)) &&
         is_finite(coordinate(points, row, 2));
}

inline constexpr std::uint32_t no_item = UINT32_MAX;

/// A voxel's identity. The item of a point that is in no cell is no_item.
struct alignas(16) cell_key {
  std::int32_t x, y, z;
  std::uint32_t item;

  RAGGED3D_HOST_DEVICE static cell_key none() { return {-1, -1, -1, no_item}; }

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool exists() const { return item != no_item; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint64_t low_half() const { return halves(x, y); }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint64_t high_half() const { return halves(z, item); }
  RAGGED3D_HOST_DEVICE bool operator==(const cell_key& other) const {
    return ((low_half() ^ other.low_half()) | (high_half() ^ other.high_half())) == 0;
  }

 private:
  RAGGED3D_HOST_DEVICE static std::uint64_t halves(std::uint32_t low, std::uint32_t high) {
    return low | std::uint64_t{high} << 32U;
  }
};

/// An output of voxel coordinates, which may be absent.
struct coords_writer {
  std::int32_t* data;
  int dims;
  axis_order order;

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void store(std::uint32_t row, const cell_key& cell) const {
    if (data == nullptr) return;
    const int step = order == axis_order::xyz ? 1 : -1;
    std::int32_t* const x = data + std::int64_t{row} * dims + (order == axis_order::xyz ? 0 : dims - 1);
    *x = cell.x;
    if (dims > 1) x[step] = cell.y;
    if (dims > 2) x[2 * step] = cell.z;
  }
};

}  // namespace ragged3d::detail
