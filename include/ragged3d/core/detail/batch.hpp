#pragma once

#include <cstdint>

#include "ragged3d/core/detail/config.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d::detail {

/// The first row of `item`, or for item == batch.items() the end of the last item.
RAGGED3D_HOST_DEVICE inline std::int64_t item_start(const batch_view& batch, std::int64_t rows, std::int64_t item) {
  if (batch.has_splits()) return batch.splits()[item];
  return item == 0 ? 0 : item * (rows / batch.items());
}

/// A batch is valid if this holds for every item from 0 to batch.items(), both included.
RAGGED3D_HOST_DEVICE inline bool item_start_is_valid(const batch_view& batch, std::int64_t rows, std::int64_t item) {
  const std::int64_t start = item_start(batch, rows, item);
  return item == 0 ? start == 0 : start >= item_start(batch, rows, item - 1) && start <= rows;
}

/// The item that holds `row`. A row past them all gets the last item, or 0 if there is none.
RAGGED3D_HOST_DEVICE inline std::uint32_t item_of_row(const std::uint32_t* starts, std::uint32_t items,
                                                      std::uint32_t row) {
  std::uint32_t item = 0;
  for (std::uint32_t remaining = items; remaining > 1;) {
    const std::uint32_t half = remaining / 2;
    item += starts[item + half] <= row ? half : 0;
    remaining -= half;
  }
  return item;
}

}  // namespace ragged3d::detail
