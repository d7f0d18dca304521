#pragma once

// The layout of the spatial index, which is the same on both back ends. docs/architecture.md describes the design.

#include <cstdint>

#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d::detail {

/// The most points in a leaf, and the most children of any other node: one for each lane of a warp.
inline constexpr std::uint32_t fan_out = 32;

/// Above every real row.
inline constexpr std::uint32_t no_row = INT32_MAX;

/// Three coordinates, or a vector of each. Axes that the caller's points lack are 0.
template <class Real>
struct xyz {
  Real x, y, z;
};

/// A point that is absent (not finite) has NaN in every coordinate, so its distance to anything is above every bound.
template <class T>
struct alignas(16) point {
  xyz<T> at;
  bits_t<T> row;

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool is_present() const { return is_finite(at.x); }
};

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE point<T> absent_point(std::uint32_t row) {
  const T nan = opaque(bit_cast<T>(nan_bits<T>));
  return {{nan, nan, nan}, row};
}

/// Finite or not.
template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE xyz<T> read_coordinates(const points_view<T>& points, std::uint32_t row) {
  const T* const source = points.data + row * points.stride;
  return {source[0], points.dims > 1 ? source[1] : T{0}, points.dims > 2 ? source[2] : T{0}};
}

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE point<T> read_point(const points_view<T>& points, std::uint32_t row) {
  const xyz<T> at = read_coordinates(points, row);
  return is_finite(at.x) && is_finite(at.y) && is_finite(at.z) ? point<T>{at, row} : absent_point<T>(row);
}

template <class Real>
struct box {
  xyz<Real> low, high;
};

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE box<T> empty_box() {
  const T most = bit_cast<T>(infinity_bits<T> - 1);
  return {{most, most, most}, {-most, -most, -most}};
}

/// The bounds of some present points, and the lowest of their rows.
template <class T>
struct summary {
  box<T> bounds = empty_box<T>();
  std::uint32_t lowest_row = no_row;

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void include(const summary& other) {
    const box<T>& more = other.bounds;
    bounds.low = {lesser(bounds.low.x, more.low.x), lesser(bounds.low.y, more.low.y), lesser(bounds.low.z, more.low.z)};
    bounds.high = {greater(bounds.high.x, more.high.x), greater(bounds.high.y, more.high.y),
                   greater(bounds.high.z, more.high.z)};
    lowest_row = lesser(lowest_row, other.lowest_row);
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool is_empty() const { return bounds.low.x > bounds.high.x; }
};

/// A box around up to `fan_out` consecutive points (a leaf) or nodes. A node over absent points alone has no children.
template <class T>
struct alignas(16) node {
  box<T> bounds;
  std::uint32_t leaf_and_first;
  std::uint32_t row_and_count;

  static constexpr std::uint32_t leaf_bit = 1U << 31U;
  static constexpr std::uint32_t count_mask = 2 * fan_out - 1;

  RAGGED3D_HOST_DEVICE static node over(const summary<T>& content, bool is_leaf, std::uint32_t first,
                                        std::uint32_t count) {
    return {content.bounds, first | (is_leaf ? leaf_bit : 0),
            (content.lowest_row & ~count_mask) | (content.is_empty() ? 0 : count)};
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool is_leaf() const { return (leaf_and_first & leaf_bit) != 0; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t first() const { return leaf_and_first & ~leaf_bit; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t count() const { return row_and_count & count_mask; }

  /// No row below this node is lower. It lets a search among equal distances skip the node. The low bits are given up
  /// to the count, which keeps a node of floats at 32 bytes.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t row_floor() const { return row_and_count & ~count_mask; }
};

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE summary<T> summary_of(const point<T>& child) {
  return child.is_present() ? summary<T>{{child.at, child.at}, static_cast<std::uint32_t>(child.row)} : summary<T>{};
}

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE summary<T> summary_of(const node<T>& child) {
  return {child.bounds, child.row_floor()};
}

/// Points reordered within each batch item so that neighbours in the array are neighbours in space.
template <class T>
struct sorted_cloud {
  point<T>* points = nullptr;
  std::uint32_t* starts = nullptr;  ///< The validated row splits. Points from starts[items] on are not written.
  std::uint32_t rows = 0;
  std::uint32_t items = 0;
  /// See shortcut::verdict. Kernels that build or search this cloud return at once if it is unneeded.
  const std::uint32_t* verdict = nullptr;

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool is_unneeded() const { return verdict != nullptr && *verdict != 0; }

  static sorted_cloud carve(carver& memory, const points_view<T>& source) {
    // Leaves are read in whole vectors, which may reach past the last point.
    return {memory.take<point<T>>(source.rows + fan_out), memory.take<std::uint32_t>(source.batch.items() + 1),
            static_cast<std::uint32_t>(source.rows), static_cast<std::uint32_t>(source.batch.items())};
  }
};

/// The most nodes, roots aside, that grouping can make over `children`; see thin_cuts().
constexpr std::int64_t most_parents(std::int64_t children) { return children <= fan_out ? 0 : 2 * children / 7 + 2; }

template <class T>
struct tree {
  sorted_cloud<T> cloud;
  node<T>* roots = nullptr;  ///< One for each batch item.
  node<T>* nodes = nullptr;  ///< All the others, level after level from the leaves up.

  static tree carve(carver& memory, const points_view<T>& source) {
    std::int64_t most_nodes = fan_out;  // Children, too, are read in whole vectors.
    for (std::int64_t level = most_parents(source.rows); level > 0; level = most_parents(level)) most_nodes += level;
    return {sorted_cloud<T>::carve(memory, source), memory.take<node<T>>(source.batch.items()),
            memory.take<node<T>>(most_nodes)};
  }
};

}  // namespace ragged3d::detail
