#pragma once

// Which cells a site reaches through a kernel, and by which taps. It decides every pair of every map.

#include <cstdint>
#include <numeric>

#include "ragged3d/convolution/geometry.hpp"
#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/core/detail/validation.hpp"

namespace ragged3d::detail {

inline constexpr std::int64_t max_taps = 1 << 15;

/// For strides, paddings and the span of a dilated kernel, so that sums of them fit int32.
inline constexpr std::int64_t max_extent = 1 << 24;

inline std::int64_t taps_of(const kernel_shape& kernel) { return kernel.k0 * kernel.k1 * kernel.k2; }

/// A brick is 4 cells on each axis, numbered row-major. A set of its cells is a 64-bit word.
inline constexpr int brick_shift = 2;
inline constexpr std::uint32_t brick_side = 1U << brick_shift;

/// Evenly spaced cells on one axis, in ascending order, and the tap of the first.
struct axis_run {
  std::int32_t first;
  std::int32_t count;
  std::int32_t tap;
  bool is_clipped;
};

/// The cells of a run that are in one brick.
struct axis_span {
  std::int32_t brick;
  std::uint32_t places;
  std::uint64_t cells;  ///< The same, as cells of the brick whose other places are 0.
  std::int32_t tap;
};

/// An axis that the coordinates lack keeps these values.
struct axis_reach {
  std::int32_t kernel = 1;
  std::int32_t stride = 1;
  std::int32_t padding = 0;
  std::int32_t dilation = 1;
  std::int32_t step = 1;      ///< From one cell of a run to the next,
  std::int32_t tap_step = 1;  ///< and from one's tap to the next's. It is negative from an input to its outputs.
  std::int32_t lowest = INT32_MIN;
  std::int32_t highest = INT32_MAX;

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE axis_run run_of(std::int32_t site) const {
    if (tap_step > 0) return clipped(std::int64_t{site} * stride - padding, kernel, 0);
    // The highest tap that lands on a whole output gives the lowest output.
    const std::int32_t strides = quotient(site, stride);
    for (std::int32_t tap = kernel - 1; tap >= greater(kernel + tap_step, 0); --tap) {
      const std::int32_t rest = site - strides * stride + padding - tap * dilation;
      const std::int32_t more = quotient(rest, stride);
      if (more * stride == rest) return clipped(std::int64_t{strides} + more, quotient(tap, -tap_step) + 1, tap);
    }
    return {};
  }

  /// Takes the first brick's cells off a run that is not empty. Places on this axis are `spacing` cells apart.
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE axis_span take_span(axis_run& run, std::uint32_t spacing) const {
    const std::uint32_t spaced = step == 1 ? 0b1111 : step == 2 ? 0b0101 : step == 3 ? 0b1001 : 0b0001;
    const std::uint32_t within_run = (2U << lesser((run.count - 1) * step, 3)) - 1;
    const std::uint32_t places = (spaced & within_run) << static_cast<std::uint32_t>(run.first) % brick_side & 0b1111U;
    axis_span span{run.first >> brick_shift, places, 0, run.tap};
    const auto spread = [&](std::uint32_t place) {
      return std::uint64_t{places & 1U << place} << place * (spacing - 1);
    };
    span.cells = spread(0) | spread(1) | spread(2) | spread(3);
    const std::int32_t taken = count_places(places);
    run = {static_cast<std::int32_t>(static_cast<std::uint32_t>(run.first) + taken * step), run.count - taken,
           run.tap + taken * tap_step, false};
    return span;
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t tap_at(const axis_span& span,
                                                                         std::uint32_t place) const {
    return span.tap + tap_step * count_places(span.places & ((1U << place) - 1));
  }

  [[nodiscard]] std::uint32_t most_bricks() const {
    const std::int32_t cells = divide_up(kernel, greater(-tap_step, 1));
    // The inputs of every output begin at one place modulo this, which keeps them from the end of a brick.
    constexpr std::int32_t side = brick_side;
    const std::int32_t period = tap_step > 0 ? std::gcd(stride, side) : 1;
    const std::int32_t latest_start = side - 1 - (padding + period - 1) % period;
    return lesser(cells, (latest_start + (cells - 1) * step) / side + 1);
  }

 private:
  /// A negative one may be rounded either way. Strides are nearly always powers of two, which need no division.
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE static std::int32_t quotient(std::int32_t value, std::int32_t divisor) {
    return (divisor & (divisor - 1)) == 0 ? value >> highest_bit(divisor) : value / divisor;
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE static std::int32_t count_places(std::uint32_t places) {
#ifdef __CUDA_ARCH__
    return count_bits(places);
#else
    return static_cast<std::int32_t>(0x4332322132212110U >> 4 * places & 7U);
#endif
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE axis_run clipped(std::int64_t first, std::int32_t count,
                                                                      std::int32_t tap) const {
    const std::int32_t whole = count;
    for (; count > 0 && first < lowest; --count, first += step) tap += tap_step;
    while (count > 0 && first + (count - 1) * step > highest) --count;
    return {static_cast<std::int32_t>(first), count, tap, count != whole};
  }
};

struct site {
  std::int32_t at[3];
};

RAGGED3D_HOST_DEVICE RAGGED3D_INLINE site site_of(const coords_view& coords, std::uint32_t row) {
  return {{coordinate(coords, row, 0), coordinate(coords, row, 1), coordinate(coords, row, 2)}};
}

/// The cells that a site reaches in one brick.
struct brick_reach {
  axis_span spans[3];

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE site brick() const {
    return {{spans[0].brick, spans[1].brick, spans[2].brick}};
  }
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint64_t cells() const {
    return spans[0].cells * (spans[1].cells * spans[2].cells);
  }
};

/// By default a site reaches only itself.
struct reach {
  axis_reach axes[3];

  /// From an output to its inputs. The geometry must have been checked.
  static reach to_inputs(const conv_geometry& geometry, int dims) {
    reach made;
    for (int axis = 0; axis < dims; ++axis) {
      made.axes[axis] = {geometry.kernel.at[axis], geometry.stride.at[axis], geometry.padding.at[axis],
                         geometry.dilation.at[axis], geometry.dilation.at[axis]};
    }
    return made;
  }

  static reach to_outputs(const conv_geometry& geometry, int dims) {
    reach made = to_inputs(geometry, dims);
    for (axis_reach& axis : made.axes) {
      const std::int32_t common = std::gcd(axis.stride, axis.dilation);
      axis.step = axis.dilation / common;
      axis.tap_step = -axis.stride / common;
    }
    return made;
  }

  [[nodiscard]] kernel_shape kernel() const { return {axes[0].kernel, axes[1].kernel, axes[2].kernel}; }
  [[nodiscard]] std::uint32_t most_bricks() const {
    return axes[0].most_bricks() * axes[1].most_bricks() * axes[2].most_bricks();
  }

  /// Calls visit(brick_reach) in row-major order of the bricks. It tells whether the axes' bounds took any cell away.
  RAGGED3D_CALLS_EITHER_SIDE
  template <class Visit>
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE bool for_each_brick(const site& from, const Visit& visit) const {
    const axis_run runs[3] = {axes[0].run_of(from.at[0]), axes[1].run_of(from.at[1]), axes[2].run_of(from.at[2])};
    bool reaches_any = true;
    for (const axis_run& run : runs) reaches_any &= run.count != 0 || run.is_clipped;
    brick_reach part{};
    for (axis_run outer = runs[0]; outer.count != 0;) {
      part.spans[0] = axes[0].take_span(outer, brick_side * brick_side);
      for (axis_run middle = runs[1]; middle.count != 0;) {
        part.spans[1] = axes[1].take_span(middle, brick_side);
        for (axis_run inner = runs[2]; inner.count != 0;) {
          part.spans[2] = axes[2].take_span(inner, 1);
          visit(part);
        }
      }
    }
    return reaches_any && (runs[0].is_clipped || runs[1].is_clipped || runs[2].is_clipped);
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint32_t tap_of(const brick_reach& part,
                                                                          std::uint32_t cell) const {
    const std::int32_t outer = axes[0].tap_at(part.spans[0], cell / (brick_side * brick_side));
    const std::int32_t middle = axes[1].tap_at(part.spans[1], cell / brick_side % brick_side);
    return (outer * axes[1].kernel + middle) * axes[2].kernel + axes[2].tap_at(part.spans[2], cell % brick_side);
  }
};

/// Also the limit on taps times `rows`, which keeps every position in a map within 31 bits.
inline status check_geometry(const conv_geometry& geometry, int dims, std::int64_t rows) {
  std::int64_t taps = 1;
  for (int axis = 0; axis < dims; ++axis) {
    const std::int64_t kernel = geometry.kernel.at[axis];
    const std::int64_t stride = geometry.stride.at[axis];
    const std::int64_t padding = geometry.padding.at[axis];
    const std::int64_t dilation = geometry.dilation.at[axis];
    RAGGED3D_TRY(require(kernel >= 1, "geometry.kernel", "it must be at least 1 on every axis"));
    RAGGED3D_TRY(require(stride >= 1, "geometry.stride", "it must be at least 1 on every axis"));
    RAGGED3D_TRY(require(dilation >= 1, "geometry.dilation", "it must be at least 1 on every axis"));
    RAGGED3D_TRY(require(padding >= 0, "geometry.padding", "it must be at least 0 on every axis"));
    taps *= kernel;
    if (taps > max_taps) return {status_code::limit_exceeded, "geometry.kernel", "it may have at most 32,768 taps"};
    if (greater(greater(stride, padding), kernel * dilation) > max_extent) {
      return {status_code::limit_exceeded, "geometry", "stride, padding and kernel times dilation must not pass 2^24"};
    }
  }
  if (taps * rows <= max_rows) return {};
  return {status_code::limit_exceeded, "coordinates", "rows times taps must be at most 2^31 - 1"};
}

}  // namespace ragged3d::detail
