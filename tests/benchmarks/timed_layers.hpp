#pragma once

// Sparse convolutions on made-up values, which the peers can make too. An answer is the sum of the result's squares.

#include <cstdint>
#include <vector>

#include "benchmark.hpp"
#include "support/timed_convolution.hpp"

namespace benchmark {

/// Element i of every array of features. It is exact in fp16.
inline float made_up_value(std::uint32_t i) {
  const std::uint32_t mixed = i * 0x1E3779B1U;
  return static_cast<float>((mixed ^ mixed >> 15U) * 0x45EBCA6BU >> 22U) / 512 - 1;
}

template <class F = float>
std::vector<F> made_up_values(std::int64_t count, float scale = 1) {
  std::vector<F> all_values(1024);
  for (int i = 0; i < 1024; ++i) all_values[i] = static_cast<F>(static_cast<float>(i - 512) / 512 * scale);
  std::vector<F> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = all_values[static_cast<int>(made_up_value(i) * 512) + 512];
  return values;
}

/// Of filters and gradients, so that no sum overflows fp16.
inline constexpr float small_scale = 1.0F / 16;

template <class F>
std::vector<double> sum_of_squares(const std::vector<F>& values) {
  double sum = 0;
  for (const F& value : values) sum += static_cast<float>(value) * static_cast<float>(value);
  return {sum};
}

/// The Python peers know these by their numbers.
enum class conv_step {
  forward,         ///< With the map given. On CUDA it is timed in a graph.
  with_map,        ///< The sites, the map and the layer.
  transposed,      ///< With the map given.
  training,        ///< The layer and both gradients, with the map given. The answer is that of the filters' gradient.
  filter_gradient  ///< With the map given.
};
enum class conv_type { float32, tf32, fp16, bf16 };

struct conv_case {
  conv_step step;
  conv_type type;
  std::int64_t in_channels;
  std::int64_t out_channels = in_channels;
  std::int32_t kernel = 3;
  std::int32_t stride = 1;  ///< 1 for a submanifold layer.

  [[nodiscard]] std::int32_t padding() const { return (kernel - 1) / 2; }
};

/// The pairs of a 3x3x3 submanifold layer.
struct tap_edges {
  std::vector<std::int64_t> splits;
  std::vector<std::int32_t> indices;
  std::vector<std::uint8_t> taps;

  [[nodiscard]] std::int64_t rows() const { return static_cast<std::int64_t>(splits.size()) - 1; }
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(indices.size()); }
};

template <class Device>
struct timed_layers {
  static measurement on_sites(const examples::settings& how, const examples::cloud<std::int32_t>& sites,
                              const conv_case& job);

  /// A transposed convolution in float, or its filter gradient, with the conversion of the list.
  static measurement on_edges(const examples::settings& how, const tap_edges& edges, const conv_case& job);
};

measurement open3d_cpu_conv(const examples::settings& how, const tap_edges& edges, const conv_case& job);

}  // namespace benchmark
