#pragma once

// The PointNet++ operators that only the benchmark times.

#include <cstdint>
#include <vector>

#include "benchmark.hpp"

namespace benchmark {

enum class mixing_step { interpolate, interpolate_gradient, weights_gradient, group, group_gradient };

struct mixing_case {
  mixing_step step;
  bool is_channels_first;
  std::int64_t channels;
  bool in_half = false;  ///< Needs CUDA.
};

/// A dense batch of neighbours, which count from each item's first source.
struct dense_neighbors {
  std::int64_t items;
  std::int64_t sources;  ///< Of all the items.
  std::int64_t k;
  std::vector<std::int32_t> indices;
  std::vector<float> weights;

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(indices.size()); }
  [[nodiscard]] std::int64_t rows() const { return size() / k; }
};

/// Ragged lists of packed rows.
struct edge_lists {
  std::int64_t points;
  std::vector<std::int64_t> splits;
  std::vector<std::int32_t> indices;
  std::vector<float> attributes;
};

template <class Device>
struct timed_pointnet {
  using settings = examples::settings;

  /// The answer is the indices.
  static measurement ball_query(const settings& how, const cloud& points, const cloud& centres,
                                const ragged3d::ball_options& options);

  /// Of features or gradients that are all 1. The answer is the sum of the output.
  static measurement mix(const settings& how, const dense_neighbors& neighbors, const mixing_case& job);

  static measurement weights(const settings& how, const dense_neighbors& neighbors);

  /// The answer is the row splits.
  static measurement invert(const settings& how, const edge_lists& edges);
};

}  // namespace benchmark
