#pragma once

#include <cstdint>

#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/neighbors/detail/tree.hpp"

namespace ragged3d::detail {

/// Divides a run of points among 2^bits cells, numbered along a space-filling curve, and one more for absent points.
///
/// Each bit of a cell's number, from the highest, halves the longest side of the cell so far. A cell that is still too
/// full gets a grid of its own over its own bounds, so outliers and distant clusters cost a round of sorting and no
/// resolution. The two ends of the longest side never share a cell, and points that coincide are divided by row, so
/// every round makes progress. Search results never depend on these numbers: boxes are measured from the points.
template <class T>
class cell_grid {
 public:
  /// One axis of the grid.
  struct axis {
    T origin;
    T scale;
    std::uint32_t cell_bits;  ///< The bits of the cell number that this axis decides.
    std::uint32_t last_step;

    /// Which of the axis's last_step + 1 slabs holds `coordinate`.
    [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t step(T coordinate) const {
      const T offset = subtract(shrink(coordinate), origin);
      return lesser(static_cast<std::uint32_t>(static_cast<std::int32_t>(offset * scale)), last_step);
    }

    /// The share of the cell number that a step gives: its bits, spread over cell_bits.
    [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t spread(std::uint32_t step) const {
      std::uint32_t share = 0;
      for (std::uint32_t rest = cell_bits; rest != 0; rest &= rest - 1, step >>= 1U) {
        if ((step & 1U) != 0) share |= rest & (0U - rest);
      }
      return share;
    }
  };

  cell_grid() = default;

  /// `bounds` covers the run's present points. All its rows are in [first_row, last_row]. `bits` is from 1 to 30.
  RAGGED3D_HOST_DEVICE cell_grid(const box<T>& bounds, std::uint32_t first_row, std::uint32_t last_row, int bits)
      : first_row_(first_row), absent_cell_(1U << bits) {
    const xyz<T> origin{shrink(bounds.low.x), shrink(bounds.low.y), shrink(bounds.low.z)};
    const xyz<T> extent{subtract(shrink(bounds.high.x), origin.x), subtract(shrink(bounds.high.y), origin.y),
                        subtract(shrink(bounds.high.z), origin.z)};
    xyz<T> side{usable(extent.x), usable(extent.y), usable(extent.z)};
    by_row_ = side.x == 0 && side.y == 0 && side.z == 0;
    row_shift_ = greater(highest_bit((last_row - first_row) | 1U) + 1 - bits, 0);

    xyz<std::uint32_t> cell_bits{0, 0, 0};
    for (std::uint32_t bit = by_row_ ? 0 : absent_cell_ >> 1U; bit != 0; bit >>= 1U) {
      const bool along_x = side.x >= side.y && side.x >= side.z;
      const bool along_y = !along_x && side.y >= side.z;
      const bool along_z = !along_x && !along_y;
      side = {along_x ? side.x / 2 : side.x, along_y ? side.y / 2 : side.y, along_z ? side.z / 2 : side.z};
      cell_bits = {cell_bits.x | (along_x ? bit : 0), cell_bits.y | (along_y ? bit : 0),
                   cell_bits.z | (along_z ? bit : 0)};
    }
    axes_ = {make_axis(origin.x, extent.x, cell_bits.x), make_axis(origin.y, extent.y, cell_bits.y),
             make_axis(origin.z, extent.z, cell_bits.z)};
    // With nothing present, the absent points are the ones to divide.
    divides_absent_ = bounds.low.x > bounds.high.x;
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE const xyz<axis>& axes() const { return axes_; }

  /// `spreads` are the axes, or stand-ins that give the same spread(step) more quickly.
  template <class Spread>
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint32_t cell(const point<T>& p,
                                                                        const xyz<Spread>& spreads) const {
    if (!p.is_present() && !divides_absent_) return absent_cell_;
    if (by_row_) return (static_cast<std::uint32_t>(p.row) - first_row_) >> row_shift_;
    return spreads.x.spread(axes_.x.step(p.at.x)) | spreads.y.spread(axes_.y.step(p.at.y)) |
           spreads.z.spread(axes_.z.step(p.at.z));
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t cell(const point<T>& p) const { return cell(p, axes_); }

 private:
  /// Keeps every extent and its reciprocal finite and normal, even from the lowest number to the highest.
  RAGGED3D_HOST_DEVICE static T shrink(T coordinate) { return multiply(coordinate, T{0.0625}); }

  /// An extent so small that 2^30 steps over it would overflow the scale counts as none.
  RAGGED3D_HOST_DEVICE static T usable(T extent) { return extent > T(sizeof(T) == 4 ? 1e-28 : 1e-290) ? extent : T{0}; }

  RAGGED3D_HOST_DEVICE static axis make_axis(T origin, T extent, std::uint32_t cell_bits) {
    const std::uint32_t steps = 1U << count_bits(cell_bits);
    return {origin, cell_bits == 0 ? T{0} : opaque(static_cast<T>(steps) / opaque(extent)), cell_bits, steps - 1};
  }

  xyz<axis> axes_{};
  std::uint32_t first_row_ = 0;
  std::uint32_t absent_cell_ = 0;
  int row_shift_ = 0;
  bool by_row_ = false;
  bool divides_absent_ = false;
};

}  // namespace ragged3d::detail
