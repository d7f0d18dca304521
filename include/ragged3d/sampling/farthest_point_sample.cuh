#pragma once

// Lets the functions of farthest_point_sample.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/neighbors/detail/gpu/backend.cuh"
#include "ragged3d/sampling/detail/gpu/backend.cuh"
#include "ragged3d/sampling/farthest_point_sample.hpp"
