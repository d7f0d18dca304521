#pragma once

#include <cstdint>

#include "ragged3d/core/views.hpp"

namespace ragged3d {

enum class reduction { sum, mean, max };

template <class F>
struct reduction_outputs {
  matrix_view<F> reduced;  ///< (lists, channels). A list with no rows gives 0.
  /// Optional, for max alone, of the same shape: the lowest row that holds each maximum, or -1. The gradient needs it.
  matrix_view<std::int32_t> winners = {};
};

}  // namespace ragged3d
