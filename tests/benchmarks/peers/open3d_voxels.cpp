#include "peers/open3d_voxels.hpp"

#include <open3d/ml/impl/misc/VoxelPooling.h>
#include <open3d/ml/impl/misc/Voxelize.h>
#include <tbb/global_control.h>

#include "peers/voxel_peers.hpp"
#include "support/timed_job.hpp"

namespace benchmark {
namespace {

namespace ml = open3d::ml::impl;

tbb::global_control threads_of(const examples::settings& how) {
  return {tbb::global_control::max_allowed_parallelism, static_cast<std::size_t>(how.threads)};
}

struct pooled_outputs {
  // NOLINTBEGIN(readability-identifier-naming): Open3D calls these.
  void AllocPooledPositions(float** data, std::size_t count) {
    voxels += static_cast<std::int64_t>(count);
    *data = positions.resize(static_cast<std::int64_t>(3 * count));
  }
  void AllocPooledFeatures(float** data, std::size_t count, int channels) {
    *data = features.resize(static_cast<std::int64_t>(count) * channels);
  }
  // NOLINTEND(readability-identifier-naming)

  std::int64_t voxels = 0;
  examples::cpu_device::array<float> positions, features;
};

}  // namespace

measurement open3d_cpu_voxelize(const examples::settings& how, const cloud& points,
                                const ragged3d::voxel_options& options) {
  const tbb::global_control threads = threads_of(how);
  open3d_voxel_job<examples::cpu_device> job(options);
  const double time = examples::median_milliseconds(how.repeats, [&] {
    ml::VoxelizeCPU<float, 3>(points.rows(), points.values.data(), points.splits.size() - 1, points.splits.data(),
                              job.size, job.low, job.high, job.max_points, job.max_voxels, job);
  });
  return {{time}, voxel_answer(job.voxels, job.listed)};
}

measurement open3d_cpu_subsample(const examples::settings& how, const cloud& points,
                                 const ragged3d::voxel_options& options) {
  const tbb::global_control threads = threads_of(how);
  std::vector<float> positions;
  for (auto at = points.values.begin(); at != points.values.end(); at += points.columns) {
    positions.insert(positions.end(), at, at + 3);
  }
  pooled_outputs outputs;
  const double time = examples::median_milliseconds(how.repeats, [&] {
    outputs.voxels = 0;
    for (std::size_t item = 0; item + 1 < points.splits.size(); ++item) {
      const std::int64_t first = points.splits[item];
      ml::VoxelPooling<float, float>(points.splits[item + 1] - first, positions.data() + 3 * first,
                                     static_cast<int>(points.columns), points.values.data() + points.columns * first,
                                     static_cast<float>(options.grid.size[0]), outputs, ml::AVERAGE, ml::AVERAGE);
    }
  });
  return {{time}, voxel_answer(outputs.voxels, points.rows())};
}

}  // namespace benchmark
