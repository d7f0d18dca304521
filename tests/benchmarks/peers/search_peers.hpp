#pragma once

// Other libraries' searches, timed as ours are: with their index build, and with memory that is already there.

#include <algorithm>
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

/// kNN within a radius, in an index whose build is not timed.
struct lookup_case {
  std::int64_t k;
  double radius;
  bool is_one_by_one;  ///< A call for each query, on one thread.

  /// Each query's k-th distance, or the radius if that is less. All are squared.
  [[nodiscard]] std::vector<double> answer_of(const std::vector<float>& distances) const {
    std::vector<double> answer = last_column(distances, k);
    for (double& distance : answer) distance = std::min(distance, radius * radius);
    return answer;
  }
};

measurement nanoflann_lookups(const examples::settings& how, const cloud& points, const cloud& queries,
                              const lookup_case& asked);

inline std::vector<double> row_lengths(const std::vector<std::int64_t>& row_splits) {
  std::vector<double> lengths(row_splits.size() - 1);
  for (std::size_t row = 0; row < lengths.size(); ++row) {
    lengths[row] = static_cast<double>(row_splits[row + 1] - row_splits[row]);
  }
  return lengths;
}

}  // namespace benchmark
