#pragma once

// Lets the functions of conv_sites.hpp take a cuda_context. Every pointer is then in device memory.

#include "ragged3d/convolution/conv_sites.hpp"
#include "ragged3d/convolution/detail/gpu/maps.cuh"
#include "ragged3d/core/context.cuh"
