#pragma once

// Lets the functions of kernel_map.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/convolution/detail/gpu/maps.cuh"
#include "ragged3d/convolution/kernel_map.hpp"
#include "ragged3d/core/context.cuh"
