#pragma once

// Searches of host arrays on either back end, timed with the index build and without the copies.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ragged3d/ragged3d.hpp>
#include <string>
#include <thread>
#include <vector>

#include "support/cloud.hpp"

namespace examples {

struct settings {
  bool on_gpu = false;
  int threads = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  ragged3d::simd_level simd_limit = ragged3d::simd_level::avx512;
  int repeats = 1;
  bool fetches_neighbors = true;  ///< If false, only the row splits and the time come back.
};

template <class T>
struct neighbors {
  std::vector<std::int32_t> indices;
  std::vector<T> distances;
  std::vector<std::int64_t> row_splits;
  double milliseconds = 0;
  std::size_t scratch_bytes = 0;
};

/// Empty if a GPU can be used.
std::string why_no_gpu();

/// For a cloud against itself, pass the same object twice. Errors are thrown.
template <class T>
neighbors<T> timed_knn(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                       const ragged3d::knn_options& options);

template <class T>
neighbors<T> timed_radius_search(const settings& how, const cloud<T>& points, const cloud<T>& queries, double radius,
                                 const ragged3d::radius_options& options);

}  // namespace examples
