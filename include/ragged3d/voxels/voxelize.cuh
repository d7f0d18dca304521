#pragma once

// Lets the functions of voxelize.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/gpu/each.cuh"
#include "ragged3d/voxels/detail/gpu/backend.cuh"
#include "ragged3d/voxels/voxelize.hpp"
