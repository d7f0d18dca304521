#pragma once

#include <torch/library.h>

namespace ragged3d_torch {

/// One kernel serves every operator. On CUDA, convolutions take autocast's type, and other features stay as they are.
/// Geometry and weights become float32, and so does everything on the CPU, which has no half precision.
torch::CppFunction autocast_kernel(c10::DeviceType device);

}  // namespace ragged3d_torch
