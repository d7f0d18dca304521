#pragma once

// Every operator on the CPU and on CUDA. The adapters in interop/ are included one by one.

#include "ragged3d/core/allocators.cuh"
#include "ragged3d/core/context.cuh"
#include "ragged3d/neighbors/ball_query.cuh"
#include "ragged3d/neighbors/index.cuh"
#include "ragged3d/neighbors/invert_neighbors.cuh"
#include "ragged3d/neighbors/knn.cuh"
#include "ragged3d/neighbors/radius_search.cuh"
#include "ragged3d/ragged3d.hpp"
#include "ragged3d/sampling/farthest_point_sample.cuh"
#include "ragged3d/sampling/group.cuh"
#include "ragged3d/sampling/inverse_distance_weights.cuh"
#include "ragged3d/sampling/three_interpolate.cuh"
#include "ragged3d/sampling/three_nn.cuh"
#include "ragged3d/voxels/dynamic_voxelize.cuh"
#include "ragged3d/voxels/grid_subsample.cuh"
#include "ragged3d/voxels/hard_voxelize.cuh"
#include "ragged3d/voxels/ragged_to_dense.cuh"
#include "ragged3d/voxels/segment_reduce.cuh"
#include "ragged3d/voxels/voxel_pool.cuh"
#include "ragged3d/voxels/voxelize.cuh"
