#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "benchmark.hpp"

namespace benchmark {

/// Open3D's speed depends on the size of its hash table. Calls measure(table splits) for three sizes, and keeps the
/// best.
template <class Measure>
measurement at_best_table_size(const cloud& points, const Measure& measure) {
  measurement best;
  for (const std::int64_t points_per_cell : {32, 4, 1}) {
    std::vector<std::uint32_t> table_splits{0};
    for (std::size_t item = 0; item + 1 < points.splits.size(); ++item) {
      const std::int64_t cells =
          std::max<std::int64_t>((points.splits[item + 1] - points.splits[item]) / points_per_cell, 1);
      table_splits.push_back(table_splits.back() + static_cast<std::uint32_t>(cells));
    }
    measurement tried = measure(table_splits);
    if (best.answer.empty() || tried.spent.milliseconds < best.spent.milliseconds) best = std::move(tried);
  }
  return best;
}

/// Open3D's output allocator over two arrays that keep their memory.
template <class Indices, class Distances>
struct open3d_outputs {
  Indices indices;
  Distances distances;

  // NOLINTBEGIN(readability-identifier-naming): Open3D calls these names.
  void AllocIndices(std::int32_t** pointer, std::size_t count) {
    indices.resize(count);
    *pointer = indices.data();
  }
  void AllocDistances(float** pointer, std::size_t count) {
    distances.resize(count);
    *pointer = distances.data();
  }
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace benchmark
