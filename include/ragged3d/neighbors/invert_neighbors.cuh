#pragma once

// Lets the functions of invert_neighbors.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/gpu/each.cuh"
#include "ragged3d/core/detail/segments/gpu/backend.cuh"
#include "ragged3d/neighbors/invert_neighbors.hpp"
