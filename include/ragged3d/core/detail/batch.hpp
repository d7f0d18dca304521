#pragma once

#include <cstdint>

#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d::detail {

/// An axis that the points lack has coordinate 0.
template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE T coordinate(const points_view<T>& points, std::uint32_t row, int axis) {
  return axis < points.dims ? points.data[row * points.stride + axis] : T{0};
}

/// A batch is valid if this holds for every item from 0 to batch.items(), both included.
RAGGED3D_HOST_DEVICE inline bool item_start_is_valid(const batch_view& batch, std::int64_t rows, std::uint32_t item) {
  if (!batch.has_splits()) return true;
  const std::int64_t start = batch.splits()[item];
  return item == 0 ? start == 0 : start >= batch.splits()[item - 1] && start <= rows;
}

/// The first row of `item`, or for item == batch.items() the end of the last item.
RAGGED3D_HOST_DEVICE inline std::uint32_t item_start(const batch_view& batch, std::int64_t rows, std::uint32_t item) {
  if (batch.has_splits()) return static_cast<std::uint32_t>(batch.splits()[item]);
  // Both fit 32 bits, and a GPU has to call a subroutine to divide 64.
  return item * (static_cast<std::uint32_t>(rows) / greater(static_cast<std::uint32_t>(batch.items()), 1U));
}

/// Stores where `item` starts, and returns whether that is valid.
RAGGED3D_HOST_DEVICE inline bool copy_item_start(const batch_view& batch, std::int64_t rows, std::uint32_t item,
                                                 std::uint32_t* starts) {
  starts[item] = item_start(batch, rows, item);
  return item_start_is_valid(batch, rows, item);
}

/// The last i in [0, count) for which holds(i), where that is true up to some i and then false; 0 if there is none.
RAGGED3D_CALLS_EITHER_SIDE
template <class Holds>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint32_t last_that(std::uint32_t count, const Holds& holds) {
  std::uint32_t found = 0;
  for (std::uint32_t remaining = count; remaining > 1;) {
    const std::uint32_t half = remaining / 2;
    found += holds(found + half) ? half : 0;
    remaining -= half;
  }
  return found;
}

/// The item that holds `row`. A row past them all gets the last item, or 0 if there is none.
RAGGED3D_HOST_DEVICE inline std::uint32_t item_of_row(const std::uint32_t* starts, std::uint32_t items,
                                                      std::uint32_t row) {
  return last_that(items, [&](std::uint32_t item) { return starts[item] <= row; });
}

/// On the host: whether the whole batch is valid.
inline bool is_valid(const batch_view& batch, std::int64_t rows) {
  for (std::uint32_t item = 0; batch.has_splits() && item <= batch.items(); ++item) {
    if (!item_start_is_valid(batch, rows, item)) return false;
  }
  return true;
}

/// On the host: stores where each item starts, unless the batch is not valid, and tells whether it is.
inline bool copy_starts(const batch_view& batch, std::int64_t rows, std::uint32_t* starts) {
  if (!is_valid(batch, rows)) return false;
  for (std::uint32_t item = 0; item <= batch.items(); ++item) starts[item] = item_start(batch, rows, item);
  return true;
}

}  // namespace ragged3d::detail
