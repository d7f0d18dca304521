#pragma once

// Lets the functions of ball_query.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/neighbors/ball_query.hpp"
#include "ragged3d/neighbors/detail/ball/gpu/backend.cuh"
