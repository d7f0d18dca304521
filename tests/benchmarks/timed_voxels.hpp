#pragma once

// The voxel operators that only the benchmark times. A voxelizer's answer is its voxels and the points that they keep.

#include <cstdint>
#include <numeric>
#include <vector>

#include "benchmark.hpp"

namespace benchmark {

enum class pooling_step { from_lists, from_point_voxels, gradient };

struct pooling_case {
  ragged3d::reduction kind;
  pooling_step step;
  std::int64_t channels;
};

/// The features of a voxelizer are all the columns of its points.
template <class Device>
struct timed_voxels {
  using settings = examples::settings;
  using options = ragged3d::voxel_options;

  static measurement dynamic(const settings& how, const cloud& points, const options& asked);
  static measurement hard_bounded(const settings& how, const cloud& points, const options& asked);
  static measurement mean_bounded(const settings& how, const cloud& points, const options& asked);
  static measurement ragged(const settings& how, const cloud& points, const options& asked);
  static measurement subsample(const settings& how, const cloud& points, const options& asked);
  static measurement to_dense(const settings& how, const cloud& points, const options& asked);

  /// Of random features, in the voxels of `points`. With `in_half`, which needs CUDA, they are fp16.
  static measurement pool(const settings& how, const cloud& points, const options& asked, const pooling_case& job,
                          bool in_half);
};

inline std::vector<double> voxel_answer(std::int64_t voxels, std::int64_t kept_points) {
  return {static_cast<double>(voxels), static_cast<double>(kept_points)};
}

inline std::vector<double> voxel_answer(std::int64_t voxels, const std::vector<std::int32_t>& counts) {
  return voxel_answer(voxels, std::accumulate(counts.begin(), counts.end(), std::int64_t{0}));
}

}  // namespace benchmark
