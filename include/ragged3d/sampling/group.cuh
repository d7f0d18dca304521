#pragma once

// Lets the functions of group.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/sampling/detail/mixing/gpu/backend.cuh"
#include "ragged3d/sampling/group.hpp"
