#pragma once

// Views of thrust::device_vector. Nothing is copied, so the vector must outlive the view. A shape that does not fit the
// vector gives a view with -1 rows, which every operator refuses.

#include <thrust/device_vector.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ragged3d/core/views.hpp"

namespace ragged3d {

namespace detail {

inline std::int64_t rows_of(std::size_t elements, std::int64_t columns) {
  const auto size = static_cast<std::int64_t>(elements);
  return columns > 0 && size % columns == 0 ? size / columns : -1;
}

}  // namespace detail

template <class Allocator>
batch_view device_splits(const thrust::device_vector<std::int64_t, Allocator>& splits) {
  return device_splits(thrust::raw_pointer_cast(splits.data()), static_cast<std::int64_t>(splits.size()) - 1);
}

/// Rows of `stride` elements, of which the first `dims` are coordinates.
template <class T, class Allocator>
points_view<T> points_of(const thrust::device_vector<T, Allocator>& values, int dims, std::int64_t stride,
                         batch_view batch = {}) {
  return {thrust::raw_pointer_cast(values.data()), detail::rows_of(values.size(), stride), dims, stride, batch};
}

// A temporary would leave the view dangling.
template <class Allocator>
void device_splits(thrust::device_vector<std::int64_t, Allocator>&& splits) = delete;
template <class T, class Allocator>
void points_of(thrust::device_vector<T, Allocator>&& values, int dims, std::int64_t stride,
               batch_view batch = {}) = delete;

/// An array of float, double, int32 or int64 as an output.
template <class T, class Allocator>
array_view<T> as_output(thrust::device_vector<T, Allocator>& values) {
  return {thrust::raw_pointer_cast(values.data()), static_cast<std::int64_t>(values.size())};
}

/// The same, as a matrix.
template <class T, class Allocator>
auto as_output(thrust::device_vector<T, Allocator>& values, std::int64_t columns) {
  using view = std::conditional_t<std::is_integral_v<T>, index_matrix_view, matrix_view<T>>;
  return view{thrust::raw_pointer_cast(values.data()), detail::rows_of(values.size(), columns), columns};
}

/// An output allocator that resizes `vector`. Thrust fills new elements on its own stream and waits for that, so this
/// costs a second synchronisation whenever the vector grows.
template <class T, class Allocator>
auto resizing(thrust::device_vector<T, Allocator>& vector) {
  return [&vector](std::int64_t count) {
    vector.resize(static_cast<std::size_t>(count));
    return thrust::raw_pointer_cast(vector.data());
  };
}

}  // namespace ragged3d
