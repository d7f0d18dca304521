#pragma once

// Checks of what the host can see. Operators run them before they write anything.

#include <cstddef>
#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/status.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d::detail {

/// The most rows, and the most batch items, in one array of points. Row numbers are 31 bits inside the library.
inline constexpr std::int64_t max_rows = INT32_MAX;

inline status require(bool holds, const char* argument, const char* rule) {
  return holds ? status{} : status{status_code::invalid_argument, argument, rule};
}

/// What a back end can find out about a context and a pointer. validation.cuh adds the CUDA one.
template <class Context>
struct memory_checks;

template <>
struct memory_checks<cpu_context> {
  static status context(const cpu_context& /*ctx*/) { return {}; }
  static status reachable(const void* /*pointer*/, const char* /*argument*/) { return {}; }
};

/// An array that has elements needs an address that the context can use.
template <class Context>
status check_memory(const void* data, std::int64_t elements, const char* argument) {
  if (elements == 0) return {};
  RAGGED3D_TRY(require(data != nullptr, argument, "the pointer is null"));
  return memory_checks<Context>::reachable(data, argument);
}

/// Checks what an output allocator returned.
template <class Context>
status check_allocated(const void* data, std::int64_t elements, const char* argument) {
  if (data == nullptr && elements != 0) return {status_code::out_of_memory, argument, "its allocator gave no memory"};
  return check_memory<Context>(data, elements, argument);
}

template <class T>
const void* address_of(const T* data) {
  return data;
}
inline const void* address_of(index_pointer data) { return data.address(); }

/// False for an optional output that the caller left at its default.
template <class Array>
bool is_given(const Array& array) {
  return address_of(array.data) != nullptr || array.size != 0;
}

template <class Context, class Array>
status check_array(const Array& array, std::int64_t size, const char* argument, const char* size_rule) {
  RAGGED3D_TRY(require(array.size == size, argument, size_rule));
  return check_memory<Context>(address_of(array.data), size, argument);
}

template <class Context, class Matrix>
status check_matrix(const Matrix& matrix, std::int64_t rows, std::int64_t columns, const char* argument,
                    const char* shape_rule) {
  RAGGED3D_TRY(require(matrix.rows == rows && matrix.columns == columns, argument, shape_rule));
  if (columns != 0 && rows > PTRDIFF_MAX / 8 / columns) {
    return {status_code::limit_exceeded, argument, "it has more elements than memory can hold"};
  }
  return check_memory<Context>(address_of(matrix.data), rows * columns, argument);
}

/// The part of check_points() that needs no pointer, for size queries.
template <class T>
status check_shape(const points_view<T>& points, const char* argument) {
  static_assert(is_coordinate<T>, "points must be float or double");
  const std::int64_t items = points.batch.items();
  RAGGED3D_TRY(require(points.rows >= 0, argument, "rows must not be negative"));
  RAGGED3D_TRY(require(points.dims >= 1 && points.dims <= 3, argument, "dims must be 1, 2 or 3"));
  RAGGED3D_TRY(require(points.stride >= points.dims, argument, "stride must be at least dims"));
  RAGGED3D_TRY(require(items >= 0, argument, "the number of batch items must not be negative"));
  if (points.rows > max_rows || items > max_rows) {
    return {status_code::limit_exceeded, argument, "rows and batch items must each be at most 2^31 - 1"};
  }
  if (points.rows > PTRDIFF_MAX / 8 / points.stride) {
    return {status_code::limit_exceeded, argument, "rows times stride is more than memory can hold"};
  }
  const bool divides = items == 0 ? points.rows == 0 : points.rows % items == 0;
  return require(points.batch.has_splits() || divides, argument, "rows must be a multiple of the number of items");
}

template <class Context, class T>
status check_points(const points_view<T>& points, const char* argument) {
  RAGGED3D_TRY(check_shape(points, argument));
  if (points.batch.has_splits()) {
    RAGGED3D_TRY(require(points.batch.space() == Context::space, argument,
                         Context::space == memory_space::device
                             ? "a CUDA call needs row splits in device memory, passed as device_splits()"
                             : "a CPU call needs row splits in host memory, passed as host_splits()"));
    RAGGED3D_TRY(require(points.batch.splits() != nullptr, argument, "the pointer to the row splits is null"));
    RAGGED3D_TRY(memory_checks<Context>::reachable(points.batch.splits(), argument));
  }
  return check_memory<Context>(points.data, points.rows, argument);
}

}  // namespace ragged3d::detail
