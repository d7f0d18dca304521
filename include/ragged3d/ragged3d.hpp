#pragma once

// Every operator on the CPU. The adapters in interop/ are included one by one.

#include "ragged3d/core/allocators.hpp"
#include "ragged3d/core/context.hpp"
#include "ragged3d/core/executors.hpp"
#include "ragged3d/core/output_allocator.hpp"
#include "ragged3d/core/reduction.hpp"
#include "ragged3d/core/simd.hpp"
#include "ragged3d/core/status.hpp"
#include "ragged3d/core/views.hpp"
#include "ragged3d/neighbors/index.hpp"
#include "ragged3d/neighbors/knn.hpp"
#include "ragged3d/neighbors/metric.hpp"
#include "ragged3d/neighbors/radius_search.hpp"
#include "ragged3d/voxels/dynamic_voxelize.hpp"
#include "ragged3d/voxels/grid_subsample.hpp"
#include "ragged3d/voxels/hard_voxelize.hpp"
#include "ragged3d/voxels/options.hpp"
#include "ragged3d/voxels/ragged_to_dense.hpp"
#include "ragged3d/voxels/segment_reduce.hpp"
#include "ragged3d/voxels/voxel_pool.hpp"
#include "ragged3d/voxels/voxelize.hpp"
