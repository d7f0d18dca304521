#pragma once

// Lets the functions of inverse_distance_weights.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/gpu/each.cuh"
#include "ragged3d/sampling/inverse_distance_weights.hpp"
