#pragma once

// Lets the functions of radius_search.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/core/detail/gpu/each.cuh"
#include "ragged3d/neighbors/detail/gpu/backend.cuh"
#include "ragged3d/neighbors/radius_search.hpp"
