#pragma once

// Where a convolution's kernel lies on the grid. Axes are in the order of the coordinates' columns, and those that the
// coordinates lack are ignored.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "ragged3d/core/output_allocator.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d {

/// One number for all the axes, or one for each.
struct per_axis {
  constexpr per_axis(std::int32_t all) : at{all, all, all} {}
  /// For 2-D coordinates. With three columns it is refused.
  constexpr per_axis(std::int32_t first, std::int32_t second) : at{first, second, -1} {}
  constexpr per_axis(std::int32_t first, std::int32_t second, std::int32_t third) : at{first, second, third} {}

  std::int32_t at[3];
};

/// On each axis, input = output * stride - padding + tap * dilation, as in a dense convolution.
struct conv_geometry {
  per_axis kernel = 3;
  per_axis stride = 1;
  per_axis padding = 0;
  per_axis dilation = 1;
};

/// A kernel of odd sizes, centred on each site.
struct submanifold_geometry {
  per_axis kernel = 3;
  per_axis dilation = 1;

  /// The same kernel, for a map between two sets of sites.
  [[nodiscard]] constexpr conv_geometry centred() const {
    conv_geometry made{kernel, 1, 0, dilation};
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t half_span = std::int64_t{kernel.at[axis] / 2} * dilation.at[axis];
      made.padding.at[axis] = static_cast<std::int32_t>(std::clamp<std::int64_t>(half_span, 0, INT32_MAX));
    }
    return made;
  }
};

/// The grid of a convolution's inputs, which are the results of its transpose. It has no default, since the two kinds
/// give different sites at the borders.
class conv_grid {
 public:
  /// Any coordinates, negative ones too.
  static constexpr conv_grid unbounded() { return conv_grid(std::nullopt); }

  /// Coordinates from 0 to shape - 1, as spconv's spatial shape has it.
  static constexpr conv_grid of_shape(per_axis shape) { return conv_grid(shape); }

  /// The grid of the outputs, with the shape of the dense convolution's. An axis that has none gets size 0.
  [[nodiscard]] constexpr conv_grid after(const conv_geometry& geometry) const {
    if (!shape_) return *this;
    per_axis outputs = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t span = (std::int64_t{geometry.kernel.at[axis]} - 1) * geometry.dilation.at[axis] + 1;
      const std::int64_t slack = shape_->at[axis] + 2 * std::int64_t{geometry.padding.at[axis]} - span;
      const std::int64_t size = slack < 0 || geometry.stride.at[axis] < 1 ? 0 : slack / geometry.stride.at[axis] + 1;
      outputs.at[axis] = size > INT32_MAX ? 0 : static_cast<std::int32_t>(size);
    }
    return of_shape(outputs);
  }

  [[nodiscard]] constexpr const std::optional<per_axis>& shape() const { return shape_; }

 private:
  constexpr explicit conv_grid(std::optional<per_axis> shape) : shape_(shape) {}

  std::optional<per_axis> shape_;
};

/// The sites that a convolution or its transpose makes.
struct site_outputs {
  array_view<std::int64_t> row_splits;    ///< (items + 1)
  output_allocator<std::int32_t> coords;  ///< (sites, dims)
};

struct bounded_site_outputs {
  array_view<std::int64_t> row_splits;  ///< Clamped to the capacity.
  matrix_view<std::int32_t> coords;     ///< Its rows are the capacity. Those past the last site are -1.
  std::int64_t* needed = nullptr;       ///< Optional: the capacity that would have held every site.
};

/// The leading sizes of an array of filters: {3, 3, 3}, {3, 3} in 2-D, or for edge lists any sizes whose product is
/// the number of taps.
struct kernel_shape {
  std::int64_t k0 = 1;
  std::int64_t k1 = 1;
  std::int64_t k2 = 1;
};

}  // namespace ragged3d
