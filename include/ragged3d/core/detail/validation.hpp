#pragma once

// Checks of what the host can see. Operators run them before they write anything.

#include <cstddef>
#include <cstdint>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/reduction.hpp"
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

template <class T>
const void* address_of(const T* data) {
  return data;
}
inline const void* address_of(index_pointer data) { return data.address(); }
inline const void* address_of(const_index_pointer data) { return data.address(); }

/// Asks an output allocator for `elements`, and checks what it returns.
template <class Context, class Allocator, class Pointer>
status allocate_output(const Allocator& allocator, std::int64_t elements, const char* argument, Pointer& data) {
  data = allocator(elements);
  if (address_of(data) == nullptr && elements != 0) {
    return {status_code::out_of_memory, argument, "its allocator gave no memory"};
  }
  return check_memory<Context>(address_of(data), elements, argument);
}

template <class Allocator>
status require_allocator(const Allocator& allocator, const char* argument) {
  return require(allocator != nullptr, argument, "it needs an output allocator");
}

/// Refuses a shape whose bytes could not be addressed. Neither size may be negative.
inline status check_product(std::int64_t rows, std::int64_t columns, const char* argument) {
  if (columns == 0 || rows <= PTRDIFF_MAX / 8 / columns) return {};
  return {status_code::limit_exceeded, argument, "it has more elements than memory can hold"};
}

/// A number of rows, list entries or channels.
inline status check_count(std::int64_t count, const char* argument) {
  RAGGED3D_TRY(require(count >= 0, argument, "its sizes must not be negative"));
  if (count <= max_rows) return {};
  return {status_code::limit_exceeded, argument, "its sizes must each be at most 2^31 - 1"};
}

/// False for an optional output that the caller left at its default.
template <class Array>
bool is_given(const Array& array) {
  return address_of(array.data) != nullptr || array.size != 0;
}

template <class T>
bool is_given(const matrix_view<T>& matrix) {
  return matrix.data != nullptr || matrix.rows != 0 || matrix.columns != 0;
}

template <class Context, class Array>
status check_array(const Array& array, std::int64_t size, const char* argument, const char* size_rule) {
  RAGGED3D_TRY(require(array.size == size, argument, size_rule));
  return check_memory<Context>(address_of(array.data), size, argument);
}

template <class Context, class Array>
status check_optional(const Array& array, std::int64_t size, const char* argument, const char* size_rule) {
  return is_given(array) ? check_array<Context>(array, size, argument, size_rule) : status{};
}

template <class Context, class Matrix>
status check_matrix(const Matrix& matrix, std::int64_t rows, std::int64_t columns, const char* argument,
                    const char* shape_rule) {
  RAGGED3D_TRY(require(matrix.rows == rows && matrix.columns == columns, argument, shape_rule));
  RAGGED3D_TRY(check_product(rows, columns, argument));
  return check_memory<Context>(address_of(matrix.data), rows * columns, argument);
}

template <class Context, class T>
status check_padded(const padded_view<T>& padded, std::int64_t lists, std::int64_t length, std::int64_t channels,
                    const char* argument, const char* shape_rule) {
  RAGGED3D_TRY(
      require(padded.lists == lists && padded.length == length && padded.channels == channels, argument, shape_rule));
  RAGGED3D_TRY(check_count(length, argument));
  RAGGED3D_TRY(check_product(lists * length, channels, argument));
  return check_memory<Context>(padded.data, lists * length * channels, argument);
}

inline status check_origin(index_origin origin, const char* argument = "options.origin") {
  return require(origin == index_origin::packed || origin == index_origin::item, argument, "it must be packed or item");
}

inline status check_reduction(reduction kind) {
  return require(kind == reduction::sum || kind == reduction::mean || kind == reduction::max, "reduction",
                 "it must be sum, mean or max");
}

inline status check_shape(const batch_view& batch, std::int64_t rows, const char* argument) {
  const std::int64_t items = batch.items();
  RAGGED3D_TRY(require(rows >= 0, argument, "rows must not be negative"));
  RAGGED3D_TRY(require(items >= 0, argument, "the number of batch items must not be negative"));
  if (rows > max_rows || items > max_rows) {
    return {status_code::limit_exceeded, argument, "rows and batch items must each be at most 2^31 - 1"};
  }
  const bool divides = items == 0 ? rows == 0 : rows % items == 0;
  return require(batch.has_splits() || divides, argument, "rows must be a multiple of the number of items");
}

template <class Context>
status check_splits(const batch_view& batch, const char* argument) {
  if (!batch.has_splits()) return {};
  RAGGED3D_TRY(require(batch.space() == Context::space, argument,
                       Context::space == memory_space::device
                           ? "a CUDA call needs row splits in device memory, passed as device_splits()"
                           : "a CPU call needs row splits in host memory, passed as host_splits()"));
  RAGGED3D_TRY(require(batch.splits() != nullptr, argument, "the pointer to the row splits is null"));
  return memory_checks<Context>::reachable(batch.splits(), argument);
}

template <class T>
status check_layout(const points_view<T>& points, const char* argument) {
  RAGGED3D_TRY(check_shape(points.batch, points.rows, argument));
  RAGGED3D_TRY(require(points.dims >= 1 && points.dims <= 3, argument, "dims must be 1, 2 or 3"));
  RAGGED3D_TRY(require(points.stride >= points.dims, argument, "stride must be at least dims"));
  return check_product(points.rows, points.stride, argument);
}

/// The part of check_points() that needs no pointer, for size queries.
template <class T>
status check_shape(const points_view<T>& points, const char* argument) {
  static_assert(is_coordinate<T>, "points must be float or double");
  return check_layout(points, argument);
}

inline status check_shape(const coords_view& coords, const char* argument) { return check_layout(coords, argument); }

template <class Context, class T>
status check_points(const points_view<T>& points, const char* argument) {
  RAGGED3D_TRY(check_shape(points, argument));
  RAGGED3D_TRY(check_splits<Context>(points.batch, argument));
  return check_memory<Context>(points.data, points.rows, argument);
}

/// The part of check_features() that needs no pointer.
template <class F>
status check_shape(const features_view<F>& features, const char* argument) {
  RAGGED3D_TRY(check_count(features.rows, argument));
  RAGGED3D_TRY(check_count(features.channels, argument));
  RAGGED3D_TRY(require(features.stride >= features.channels, argument, "stride must be at least channels"));
  if (features.stride > static_cast<std::int64_t>(UINT32_MAX / sizeof(F))) {
    return {status_code::limit_exceeded, argument, "its rows must be less than 4 GiB apart"};
  }
  return check_product(features.rows, features.stride, argument);
}

template <class Context, class F>
status check_features(const features_view<F>& features, const char* argument) {
  RAGGED3D_TRY(check_shape(features, argument));
  return check_memory<Context>(features.data, features.rows * features.channels, argument);
}

}  // namespace ragged3d::detail
