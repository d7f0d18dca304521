#pragma once

// Lets the functions of voxel_pool.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/voxels/detail/gpu/pooling.cuh"
#include "ragged3d/voxels/voxel_pool.hpp"
