#pragma once

// Other libraries' voxelizers, timed as ours are, with memory that is already there.

#include "benchmark.hpp"

namespace benchmark {

/// Open3D lists each voxel's rows and copies no features. The points must have three columns.
measurement open3d_cpu_voxelize(const examples::settings& how, const cloud& points,
                                const ragged3d::voxel_options& options);
measurement open3d_cuda_voxelize(const examples::settings& how, const cloud& points,
                                 const ragged3d::voxel_options& options);

/// Item after item. The voxels must be cubes, with no range.
measurement open3d_cpu_subsample(const examples::settings& how, const cloud& points,
                                 const ragged3d::voxel_options& options);

}  // namespace benchmark
