#pragma once

#include <cmath>
#include <cstdint>
#include <ragged3d/core/reduction.hpp>

#include "reference/voxels.hpp"

namespace reference {

struct reduced {
  long double value = 0;
  long double magnitude = 0;  ///< The same reduction of the absolute values, which scales the rounding of a sum.
  std::int64_t winner = -1;
  std::int64_t rows = 0;
};

/// One channel of one list, in which -1 is no row.
template <class T>
reduced reduce(const examples::cloud<T>& values, const row_list& list, std::int64_t channel, ragged3d::reduction kind) {
  reduced sum;
  reduced best;
  for (const std::int64_t row : list) {
    if (row < 0) continue;
    const long double value = values.values[row * values.columns + channel];
    sum = {sum.value + value, sum.magnitude + std::abs(value), -1, sum.rows + 1};
    const bool ties = value == best.value || (std::isnan(value) && std::isnan(best.value));
    if (best.winner < 0 || (ties ? row < best.winner : value > best.value || std::isnan(value))) best = {value, 0, row};
  }
  if (kind == ragged3d::reduction::max) return best;
  if (kind == ragged3d::reduction::sum || sum.rows == 0) return sum;
  return {sum.value / sum.rows, sum.magnitude / sum.rows, -1, sum.rows};
}

}  // namespace reference
