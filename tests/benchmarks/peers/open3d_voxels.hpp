#pragma once

// The arguments and outputs of Open3D's Voxelize, on either device.

#include <cstdint>

#include "timed_voxels.hpp"

namespace benchmark {

template <class Device>
struct open3d_voxel_job {
  explicit open3d_voxel_job(const ragged3d::voxel_options& options)
      : max_points(options.max_points.value_or(INT32_MAX)), max_voxels(options.max_voxels.value_or(INT32_MAX)) {
    const ragged3d::voxel_range range = options.grid.range.value_or(ragged3d::voxel_range{});
    for (int axis = 0; axis < 3; ++axis) {
      size[axis] = static_cast<float>(options.grid.size[axis]);
      low[axis] = static_cast<float>(range.min[axis]);
      high[axis] = static_cast<float>(range.max[axis]);
    }
  }

  // NOLINTBEGIN(readability-identifier-naming): Open3D calls these.
  void AllocVoxelCoords(std::int32_t** data, std::int64_t rows, std::int64_t columns) {
    voxels = rows;
    *data = coords.resize(rows * columns);
  }
  void AllocVoxelPointIndices(std::int64_t** data, std::int64_t count) { *data = point_rows.resize(listed = count); }
  void AllocVoxelPointRowSplits(std::int64_t** data, std::int64_t count) { *data = point_splits.resize(count); }
  void AllocVoxelBatchSplits(std::int64_t** data, std::int64_t count) { *data = row_splits.resize(count); }
  // NOLINTEND(readability-identifier-naming)

  float size[3];
  float low[3];
  float high[3];
  std::int64_t max_points;
  std::int64_t max_voxels;
  std::int64_t voxels = 0;
  std::int64_t listed = 0;
  typename Device::template array<std::int32_t> coords;
  typename Device::template array<std::int64_t> point_rows, point_splits, row_splits;
};

}  // namespace benchmark
