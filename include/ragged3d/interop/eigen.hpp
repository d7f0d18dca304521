#pragma once

// Views of Eigen's storage. Nothing is copied, so the matrix must outlive the view.

#include <Eigen/Core>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "ragged3d/core/views.hpp"

namespace ragged3d {

namespace detail {

/// A view of the outer vectors of a matrix or block.
template <class Derived>
points_view<typename Derived::Scalar> outer_vectors_as_points(const Derived& matrix, batch_view batch) {
  static_assert((Derived::Flags & Eigen::DirectAccessBit) != 0 && Derived::InnerStrideAtCompileTime == 1,
                "each point's coordinates must lie side by side in memory; evaluate the expression first");
  return {matrix.data(), matrix.outerSize(), static_cast<int>(matrix.innerSize()), matrix.outerStride(), batch};
}

}  // namespace detail

/// A point in each column of a column-major matrix or block, such as Eigen::Matrix3Xf or `xyzi.topRows(3)`.
template <class Derived>
auto points_in_columns(const Eigen::DenseBase<Derived>& matrix, batch_view batch = {}) {
  static_assert(!Derived::IsRowMajor, "points in columns need a column-major matrix");
  return detail::outer_vectors_as_points(matrix.derived(), batch);
}

/// A point in each row of a row-major matrix or block.
template <class Derived>
auto points_in_rows(const Eigen::DenseBase<Derived>& matrix, batch_view batch = {}) {
  static_assert(Derived::IsRowMajor, "points in rows need a row-major matrix");
  return detail::outer_vectors_as_points(matrix.derived(), batch);
}

/// A vector of points such as Eigen::Vector3d. Of a four-element point, the first three are geometry.
template <class T, int Size, int Options, class Allocator>
points_view<T> points_of(const std::vector<Eigen::Matrix<T, Size, 1, Options>, Allocator>& points,
                         batch_view batch = {}) {
  static_assert(Size >= 1 && Size <= 4, "points must have a fixed size from 1 to 4");
  return {points.empty() ? nullptr : points.front().data(), static_cast<std::int64_t>(points.size()),
          Size < 3 ? Size : 3, sizeof(points.front()) / sizeof(T), batch};
}

// A temporary that owns its points would leave the view dangling.
template <class Derived>
void points_in_columns(Eigen::PlainObjectBase<Derived>&& matrix, batch_view batch = {}) = delete;
template <class Derived>
void points_in_rows(Eigen::PlainObjectBase<Derived>&& matrix, batch_view batch = {}) = delete;
template <class T, int Size, int Options, class Allocator>
void points_of(std::vector<Eigen::Matrix<T, Size, 1, Options>, Allocator>&& points, batch_view batch = {}) = delete;

/// A column vector as an output array, or a row-major matrix as an output matrix, of float, double, int32 or int64.
template <class Derived>
auto as_output(Eigen::PlainObjectBase<Derived>& matrix) {
  using scalar = typename Derived::Scalar;
  if constexpr (Derived::ColsAtCompileTime == 1) {
    return array_view<scalar>{matrix.data(), matrix.size()};
  } else {
    static_assert(Derived::IsRowMajor, "outputs are row-major");
    using view = std::conditional_t<std::is_integral_v<scalar>, index_matrix_view, matrix_view<scalar>>;
    return view{matrix.data(), matrix.rows(), matrix.cols()};
  }
}

}  // namespace ragged3d
