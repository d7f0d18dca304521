// One set-abstraction and one feature-propagation step of PointNet++ on raw arrays, and the gradient back through both.
// The arrays have the layouts of PointNet++: points (B, N, 3) and features (B, C, N). A network would put its layers
// between the steps. With a cuda_context and device memory, the calls are the same.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <numeric>
#include <ragged3d/ragged3d.hpp>
#include <vector>

#include "support/lidar_scene.hpp"

namespace {

using ragged3d::index_origin;

constexpr std::int64_t items = 2;
constexpr std::int64_t item_points = 16'384;
constexpr std::int64_t item_centres = 2048;
constexpr std::int64_t points = items * item_points;
constexpr std::int64_t centres = items * item_centres;
constexpr std::int64_t ball_size = 32;
constexpr double radius = 0.8;
constexpr std::int64_t channels = 3;
constexpr ragged3d::batch_view batch = ragged3d::equal_items(items);

/// Features of shape (items, channels, rows).
struct planes {
  explicit planes(std::int64_t item_rows, float fill = 0) : rows(item_rows), values(items * channels * rows, fill) {}

  ragged3d::channels_first_view<float> view() { return {values.data(), items, channels, rows}; }

  std::int64_t rows;
  std::vector<float> values;
};

/// Evenly spaced points of two sweeps.
std::vector<float> make_points() {
  std::vector<float> xyz;
  for (std::int64_t item = 0; item < items; ++item) {
    const examples::cloud<float> sweep = examples::cast_sweep(20.0 * static_cast<double>(item));
    for (std::int64_t i = 0; i < item_points; ++i) {
      const float* const point = &sweep.values[3 * (i * sweep.rows() / item_points)];
      xyz.insert(xyz.end(), point, point + 3);
    }
  }
  return xyz;
}

bool run() {
  ragged3d::thread_pool threads;
  const ragged3d::cpu_context ctx{threads};
  const std::vector<float> xyz = make_points();
  const ragged3d::points_view<float> cloud{xyz.data(), points, 3, 3, batch};

  // Each point's features are its own coordinates, which shows how well they survive the round trip.
  planes features(item_points);
  for (std::int64_t i = 0; i < points * channels; ++i) {
    const std::int64_t row = i / channels;
    features.values[(row / item_points * channels + i % channels) * item_points + row % item_points] = xyz[i];
  }

  // Set abstraction: sample the centres, find the points in each one's ball, and pool their features.
  std::vector<std::int32_t> samples(centres);
  std::vector<float> centre_xyz(3 * centres);
  ragged3d::farthest_point_sample(ctx, cloud, {index_origin::item}, {{samples.data(), centres}, batch})
      .throw_if_error();
  ragged3d::gather(ctx, ragged3d::features_view<float>{xyz.data(), points, 3},
                   {samples.data(), centres, 1, index_origin::item, batch, batch}, {centre_xyz.data(), centres, 3})
      .throw_if_error();
  const ragged3d::points_view<float> centre_cloud{centre_xyz.data(), centres, 3, 3, batch};

  std::vector<std::int32_t> in_balls(centres * ball_size);
  const ragged3d::ball_options options{radius, ball_size, ragged3d::ball_padding::first_hit, index_origin::item};
  ragged3d::ball_query(ctx, cloud, centre_cloud, options, {{in_balls.data(), centres, ball_size}}).throw_if_error();
  const ragged3d::neighbors_view balls{in_balls.data(), centres, ball_size, index_origin::item};
  planes grouped(item_centres * ball_size);
  ragged3d::group(ctx, features.view(), balls, grouped.view()).throw_if_error();

  // Channels first, each ball's values of one channel lie side by side.
  planes pooled(item_centres);
  const auto pooled_size = static_cast<std::int64_t>(pooled.values.size());
  const ragged3d::segments_view by_ball{ragged3d::equal_items(pooled_size)};
  ragged3d::segment_reduce(ctx, ragged3d::features_view<float>{grouped.values.data(), pooled_size * ball_size, 1},
                           by_ball, ragged3d::reduction::mean, {{pooled.values.data(), pooled_size, 1}})
      .throw_if_error();

  // Feature propagation: give each point the weighted features of its three nearest centres.
  std::vector<std::int32_t> nearest(3 * points);
  std::vector<float> distances(3 * points);
  const ragged3d::matrix_view<float> in_place{distances.data(), points, 3};
  ragged3d::three_nn(ctx, centre_cloud, cloud, index_origin::item, {{nearest.data(), points, 3}, in_place})
      .throw_if_error();
  const ragged3d::neighbors_view three{nearest.data(), points, 3, index_origin::item};
  ragged3d::inverse_distance_weights(ctx, three, in_place, ragged3d::distance_form::squared, in_place).throw_if_error();
  const ragged3d::matrix_view<const float> weights = in_place;
  planes propagated(item_points);
  ragged3d::three_interpolate(ctx, pooled.view(), three, weights, propagated.view()).throw_if_error();

  // The gradient of the sum of all that was propagated.
  planes grad_propagated(item_points, 1);
  planes grad_pooled(item_centres);
  planes grad_grouped(item_centres * ball_size);
  planes grad_features(item_points);
  ragged3d::three_interpolate_backward(ctx, grad_propagated.view(), three, weights, grad_pooled.view())
      .throw_if_error();
  ragged3d::segment_reduce_backward(ctx, ragged3d::features_view<float>{grad_pooled.values.data(), pooled_size, 1}, {},
                                    by_ball, ragged3d::reduction::mean,
                                    {grad_grouped.values.data(), pooled_size * ball_size, 1})
      .throw_if_error();
  ragged3d::group_backward(ctx, grad_grouped.view(), balls, grad_features.view()).throw_if_error();

  double error = 0;
  for (std::size_t i = 0; i < features.values.size(); ++i) error += std::abs(propagated.values[i] - features.values[i]);
  error /= points * channels;
  const double mean_gradient =
      std::accumulate(grad_features.values.begin(), grad_features.values.end(), 0.0) / (points * channels);
  std::printf("%lld points through %lld centres and back: coordinates move by %.3f m on average\n",
              static_cast<long long>(points), static_cast<long long>(centres), error);
  std::printf("every step is a weighted mean, so the mean gradient is 1: %.6f\n", mean_gradient);
  return error < radius && std::abs(mean_gradient - 1) < 1e-4;
}

}  // namespace

int main() {
  try {
    return run() ? 0 : 1;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "ragged3d-pointnet: %s\n", failure.what());
    return 1;
  }
}
