#pragma once

// Lets the functions of segment_reduce.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/voxels/detail/gpu/pooling.cuh"
#include "ragged3d/voxels/segment_reduce.hpp"
