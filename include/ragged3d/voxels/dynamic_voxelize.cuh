#pragma once

// Lets the functions of dynamic_voxelize.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/voxels/detail/gpu/backend.cuh"
#include "ragged3d/voxels/dynamic_voxelize.hpp"
