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
///
/// Strays of many magnitudes, such as uninitialised memory gives, would be shed only a few octaves a round. Bounds that
/// span many scales therefore get a logarithmic grid.
template <class T>
class cell_grid {
 public:
  /// One axis of the grid.
  struct axis {
    T origin;
    T scale;
    std::uint32_t cell_bits;  ///< The bits of the cell number that this axis decides.
    std::uint32_t last_step;

    /// Which of the axis's last_step + 1 slabs holds a coordinate that has been through place().
    [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t step(T placed) const {
      return lesser(static_cast<std::uint32_t>(static_cast<std::int32_t>(subtract(placed, origin) * scale)), last_step);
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

  /// `bounds` covers the run's present points. All its rows are in [first_row, last_row]. `bits` is from 1 to 30.
  RAGGED3D_HOST_DEVICE cell_grid(const box<T>& bounds, std::uint32_t first_row, std::uint32_t last_row, int bits)
      : first_row_(first_row), absent_cell_(1U << bits) {
    const auto& [low, high] = bounds;
    is_logarithmic_ =
        spans_many_scales(low.x, high.x) || spans_many_scales(low.y, high.y) || spans_many_scales(low.z, high.z);
    const xyz<T> origin = place(low);
    const xyz<T> end = place(high);
    const xyz<T> extent{subtract(end.x, origin.x), subtract(end.y, origin.y), subtract(end.z, origin.z)};
    const xyz<std::int32_t> sizes{log_size(extent.x), log_size(extent.y), log_size(extent.z)};
    by_row_ = (sizes.x | sizes.y | sizes.z) == 0;
    row_shift_ = greater(highest_bit((last_row - first_row) | 1U) + 1 - bits, 0);
    const xyz<std::uint32_t> cell_bits = by_row_ ? xyz<std::uint32_t>{} : share_bits(sizes, bits);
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
    const xyz<T> at = place(p.at);
    return spreads.x.spread(axes_.x.step(at.x)) | spreads.y.spread(axes_.y.step(at.y)) |
           spreads.z.spread(axes_.z.step(at.z));
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t cell(const point<T>& p) const { return cell(p, axes_); }

 private:
  static constexpr int fraction_bits = 16;

  /// The exponent and leading mantissa bits of a number that is not negative: roughly a logarithm, in fixed point.
  RAGGED3D_HOST_DEVICE static std::int32_t octaves(T value) {
    constexpr int mantissa_bits = sizeof(T) == 4 ? 23 : 52;
    return static_cast<std::int32_t>(bits_of(value) >> (mantissa_bits - fraction_bits));
  }

  /// A signed logarithm that is 0 up to 1,024, so that it leaves a scene about the origin in one piece.
  RAGGED3D_HOST_DEVICE static std::int32_t outer_octaves(T coordinate) {
    const std::int32_t beyond = greater(octaves(magnitude(coordinate)) - octaves(T{1024}), 0);
    return coordinate < 0 ? -beyond : beyond;
  }

  RAGGED3D_HOST_DEVICE static bool spans_many_scales(T low, T high) {
    constexpr T far = 1 << 22;
    return (high > far || low < -far) && outer_octaves(high) - outer_octaves(low) > (24 << fraction_bits);
  }

  /// Where the grid takes a point to be. The factor keeps every extent and its reciprocal finite and normal, even from
  /// the lowest number to the highest.
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE xyz<T> place(const xyz<T>& at) const {
    if (is_logarithmic_) {
      return {static_cast<T>(outer_octaves(at.x)), static_cast<T>(outer_octaves(at.y)),
              static_cast<T>(outer_octaves(at.z))};
    }
    return {multiply(at.x, T{0.0625}), multiply(at.y, T{0.0625}), multiply(at.z, T{0.0625})};
  }

  /// An extent so small that 2^30 steps over it would overflow the scale gives 0, which is below any other by more
  /// halvings than a grid has.
  RAGGED3D_HOST_DEVICE static std::int32_t log_size(T extent) {
    return extent > T(sizeof(T) == 4 ? 1e-28 : 1e-290) ? octaves(extent) : 0;
  }

  /// Gives each bit of the cell number to the side that is then the longest. The longest side is halved alone until it
  /// is below the second, the two take turns until both are below the third, and then all three do.
  RAGGED3D_HOST_DEVICE static xyz<std::uint32_t> share_bits(const xyz<std::int32_t>& sizes, int bits) {
    const std::int32_t longest = greater(greater(sizes.x, sizes.y), sizes.z);
    const std::int32_t shortest = lesser(lesser(sizes.x, sizes.y), sizes.z);
    const std::int32_t middle = sizes.x + sizes.y + sizes.z - longest - shortest;
    const auto halvings = [](std::int32_t from, std::int32_t below) { return ((from - below) >> fraction_bits) + 1; };
    const int pairs_from = lesser(halvings(longest, middle), 31);
    const int triples_from = lesser(halvings(longest, shortest) + halvings(middle, shortest), 31);
    const bool middle_is_next = (triples_from - pairs_from) % 2 == 0;

    // These run from the top of the word.
    const std::uint32_t of_shortest = 0x92492492U >> triples_from;
    const std::uint32_t of_middle =
        ((0xAAAAAAAAU >> pairs_from) & ~(UINT32_MAX >> triples_from)) | of_shortest >> (middle_is_next ? 1 : 2);
    const std::uint32_t of_longest = ~(of_middle | of_shortest);
    const auto of_rank = [&](int longer_sides) {
      return (longer_sides == 0 ? of_longest : longer_sides == 1 ? of_middle : of_shortest) >> (32 - bits);
    };
    const int y_over_x = sizes.y > sizes.x ? 1 : 0;
    const int z_over_x = sizes.z > sizes.x ? 1 : 0;
    const int z_over_y = sizes.z > sizes.y ? 1 : 0;
    return {of_rank(y_over_x + z_over_x), of_rank(1 - y_over_x + z_over_y), of_rank(2 - z_over_x - z_over_y)};
  }

  RAGGED3D_HOST_DEVICE static axis make_axis(T origin, T extent, std::uint32_t cell_bits) {
    const std::uint32_t steps = 1U << count_bits(cell_bits);
    return {origin, cell_bits == 0 ? T{0} : opaque(static_cast<T>(steps) / opaque(extent)), cell_bits, steps - 1};
  }

  xyz<axis> axes_{};
  std::uint32_t first_row_ = 0;
  std::uint32_t absent_cell_ = 0;
  int row_shift_ = 0;
  bool is_logarithmic_ = false;
  bool by_row_ = false;
  bool divides_absent_ = false;
};

}  // namespace ragged3d::detail
