#pragma once

// Operators on host arrays on either back end, timed with their index build and without the copies. Errors are thrown.

#include <cstdint>
#include <vector>

#include "support/cloud.hpp"
#include "support/settings.hpp"

namespace examples {

template <class T>
struct neighbors {
  cost spent;
  std::vector<std::int32_t> indices;
  std::vector<T> distances;
  std::vector<std::int64_t> row_splits;
};

template <class T>
struct hard_voxels {
  cost spent;
  std::vector<T> features;
  std::vector<std::int32_t> coords;
  std::vector<std::int32_t> counts;
  std::vector<std::int64_t> row_splits;
};

struct samples {
  cost spent;
  std::vector<std::int32_t> indices;
};

template <class F>
struct interpolated {
  cost spent;
  std::vector<F> features;
};

template <class Device, class T>
struct timed_operators {
  /// For a cloud against itself, pass the same object twice.
  static neighbors<T> knn(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                          const ragged3d::knn_options& options);
  static neighbors<T> radius_search(const settings& how, const cloud<T>& points, const cloud<T>& queries, double radius,
                                    const ragged3d::radius_options& options);

  /// The features are all the columns.
  static hard_voxels<T> hard_voxelize(const settings& how, const cloud<T>& points,
                                      const ragged3d::voxel_options& options);

  static samples farthest_point_sample(const settings& how, const cloud<T>& points, std::int64_t per_item);

  /// three_nn, inverse-distance weights and three_interpolate, of `channels` features for each point.
  static interpolated<float> interpolate(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                                         const std::vector<float>& features, std::int64_t channels);
  static interpolated<double> interpolate(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                                          const std::vector<double>& features, std::int64_t channels);
};

/// Calls run(the timed_operators for T on the device that `how` names).
template <class T, class Run>
auto with_operators(const settings& how, const Run& run) {
  return on_device<timed_operators, T>(how, run);
}

}  // namespace examples
