// A small sparse U-Net on raw arrays, from the points of two sweeps to features for each point. Its weights are random.
// With a cuda_context and device memory, the calls are the same.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <ragged3d/ragged3d.hpp>
#include <random>
#include <vector>

#include "support/lidar_scene.hpp"

namespace {

using ragged3d::cpu_context;
using ragged3d::resizing;

constexpr std::int64_t items = 2;
constexpr double voxel_size = 0.1;
constexpr ragged3d::conv_geometry halving{/*kernel=*/2, /*stride=*/2};

struct matrix {
  matrix(std::int64_t row_count, std::int64_t channel_count)
      : rows(row_count), channels(channel_count), values(rows * channels) {}

  [[nodiscard]] ragged3d::features_view<float> in() const { return {values.data(), rows, channels}; }
  ragged3d::matrix_view<float> out() { return {values.data(), rows, channels}; }

  std::int64_t rows;
  std::int64_t channels;
  std::vector<float> values;
};

/// The active voxels of one resolution.
struct level {
  [[nodiscard]] ragged3d::coords_view sites() const {
    return {coords.data(), splits.back(), 3, 3, ragged3d::host_splits(splits.data(), items)};
  }

  std::vector<std::int32_t> coords;
  std::vector<std::int64_t> splits = std::vector<std::int64_t>(items + 1);
};

/// A map with the memory that it views.
struct owned_map {
  template <class... Arguments>
  explicit owned_map(const cpu_context& ctx, const Arguments&... which) : block(kernel_map_size(ctx, which...)) {
    build_kernel_map(ctx, which..., block.data(), block.size(), map).throw_if_error();
  }

  std::vector<std::byte> block;
  ragged3d::kernel_map map;
};

class network {
 public:
  explicit network(const cpu_context& ctx) : ctx_(ctx) {}

  /// A block on this level, the levels below it, and a block on what comes back up.
  matrix run(const level& here, const matrix& features, std::int64_t width, int levels_below) {
    const owned_map same(ctx_, here.sites(), ragged3d::submanifold_geometry{3});
    matrix encoded = layer(same.map, false, features, width);
    if (levels_below == 0) return encoded;

    level below;
    conv_sites(ctx_, here.sites(), halving, ragged3d::conv_grid::unbounded(),
               {{below.splits.data(), items + 1}, resizing(below.coords)})
        .throw_if_error();
    std::printf("  down to %lld voxels\n", static_cast<long long>(below.splits.back()));
    // One map serves the way down and the way up. The skip connection is the transposed layer's residual.
    const owned_map down(ctx_, here.sites(), below.sites(), halving);
    const matrix coarse = run(below, layer(down.map, false, encoded, 2 * width), 2 * width, levels_below - 1);
    return layer(same.map, false, layer(down.map, true, coarse, width, encoded.in()), width);
  }

 private:
  /// A convolution with bias and ReLU. Batch normalisation would be folded into its filters and bias.
  matrix layer(const ragged3d::kernel_map& map, bool is_transposed, const matrix& in, std::int64_t width,
               const ragged3d::features_view<float>& residual = {}) {
    const ragged3d::kernel_shape kernel = map.kernel();
    const std::int64_t terms = kernel.k0 * kernel.k1 * kernel.k2 * in.channels;
    const std::vector<float> weights = random_values(terms * width, 4 / std::sqrt(static_cast<float>(terms)));
    const std::vector<float> bias = random_values(width, 0.1F);
    const ragged3d::filters_view<const float> filters{weights.data(), kernel, in.channels, width};
    const ragged3d::conv_epilogue<float> epilogue{{bias.data(), width}, residual, /*relu=*/true};
    matrix result(is_transposed ? map.inputs() : map.outputs(), width);
    (is_transposed ? sparse_conv_transpose(ctx_, map, in.in(), filters, {}, result.out(), epilogue)
                   : sparse_conv(ctx_, map, in.in(), filters, {}, result.out(), epilogue))
        .throw_if_error();
    return result;
  }

  std::vector<float> random_values(std::int64_t count, float bound) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution<float>(-bound, bound)(random_);
    return values;
  }

  cpu_context ctx_;
  std::mt19937 random_;
};

matrix point_features(const cpu_context& ctx, const ragged3d::points_view<float>& points) {
  level finest;
  matrix means(0, 3);
  std::vector<std::int32_t> point_voxels(points.rows);
  const ragged3d::voxel_outputs voxels{
      {finest.splits.data(), items + 1}, resizing(finest.coords), nullptr, {point_voxels.data(), points.rows}};
  voxelize_mean(ctx, points, ragged3d::features_view<float>{points.data, points.rows, 3},
                {{{voxel_size, voxel_size, voxel_size}}}, {voxels, resizing(means.values)})
      .throw_if_error();
  means.rows = finest.splits.back();
  std::printf("%lld points in %lld voxels\n", static_cast<long long>(points.rows), static_cast<long long>(means.rows));

  const matrix of_voxels = network(ctx).run(finest, means, /*width=*/16, /*levels_below=*/2);
  matrix of_points(points.rows, of_voxels.channels);
  gather(ctx, of_voxels.in(), {point_voxels.data(), points.rows}, of_points.out()).throw_if_error();
  return of_points;
}

bool run() {
  std::vector<float> xyz;
  std::vector<std::int64_t> splits{0};
  for (std::int64_t item = 0; item < items; ++item) {
    const examples::cloud<float> sweep = examples::cast_sweep(20.0 * static_cast<double>(item));
    xyz.insert(xyz.end(), sweep.values.begin(), sweep.values.end());
    splits.push_back(splits.back() + sweep.rows());
  }
  const ragged3d::points_view<float> points{xyz.data(), splits.back(), 3, 3,
                                            ragged3d::host_splits(splits.data(), items)};

  ragged3d::thread_pool threads;
  const matrix features = point_features(cpu_context{threads}, points);
  const auto active =
      std::count_if(features.values.begin(), features.values.end(), [](float value) { return value > 0; });
  std::printf("%lld features a point, of which %.1f are above 0 on average\nagain, on one thread:\n",
              static_cast<long long>(features.channels),
              static_cast<double>(active) / static_cast<double>(points.rows));
  const bool repeats = point_features(cpu_context{}, points).values == features.values;
  std::printf("the features are %s\n", repeats ? "the same" : "different");
  return active > 0 && repeats;
}

}  // namespace

int main() {
  try {
    return run() ? 0 : 1;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "ragged3d-unet: %s\n", failure.what());
    return 1;
  }
}
