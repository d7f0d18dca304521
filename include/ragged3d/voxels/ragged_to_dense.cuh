#pragma once

// Lets the functions of ragged_to_dense.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/voxels/detail/gpu/pooling.cuh"
#include "ragged3d/voxels/ragged_to_dense.hpp"
