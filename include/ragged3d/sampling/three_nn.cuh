#pragma once

// Lets the functions of three_nn.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/core/context.cuh"
#include "ragged3d/neighbors/knn.cuh"
#include "ragged3d/sampling/three_nn.hpp"
