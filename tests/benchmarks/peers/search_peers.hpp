#pragma once

// Other libraries' searches, timed as ours are: with their index build, and with memory that is already there.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "benchmark.hpp"

namespace benchmark {

measurement nanoflann_knn(const examples::settings& how, const cloud& points, const cloud& queries, std::int64_t k);
measurement nanoflann_radius(const examples::settings& how, const cloud& points, const cloud& queries, float radius);
measurement open3d_cpu_radius(const examples::settings& how, const cloud& points, const cloud& queries, float radius);
measurement open3d_cuda_radius(const examples::settings& how, const cloud& points, const cloud& queries, float radius);

inline std::vector<double> last_column(const std::vector<float>& matrix, std::int64_t columns) {
  std::vector<double> column(matrix.size() / static_cast<std::size_t>(columns));
  for (std::size_t row = 0; row < column.size(); ++row) {
    column[row] = matrix[(row + 1) * static_cast<std::size_t>(columns) - 1];
  }
  return column;
}

inline std::vector<double> row_lengths(const std::vector<std::int64_t>& row_splits) {
  std::vector<double> lengths(row_splits.size() - 1);
  for (std::size_t row = 0; row < lengths.size(); ++row) {
    lengths[row] = static_cast<double>(row_splits[row + 1] - row_splits[row]);
  }
  return lengths;
}

}  // namespace benchmark
