#pragma once

// Lets the functions of sparse_conv.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/convolution/detail/gpu/backend.cuh"
#include "ragged3d/convolution/sparse_conv.hpp"
#include "ragged3d/core/context.cuh"
