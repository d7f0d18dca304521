#pragma once

// Lets the functions of three_interpolate.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/sampling/detail/mixing/gpu/backend.cuh"
#include "ragged3d/sampling/three_interpolate.hpp"
