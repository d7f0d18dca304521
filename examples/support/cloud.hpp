#pragma once

#include <cstdint>
#include <vector>

namespace examples {

/// A batch of points in host memory.
template <class T>
struct cloud {
  std::vector<T> values;
  std::int64_t columns = 3;
  int dims = 3;                      ///< The leading columns that are coordinates.
  std::vector<std::int64_t> splits;  ///< Empty for a single item.
  bool is_dense = false;             ///< Its items are equal, and calls are told so rather than given the splits.

  [[nodiscard]] std::int64_t rows() const { return static_cast<std::int64_t>(values.size()) / columns; }
};

}  // namespace examples
