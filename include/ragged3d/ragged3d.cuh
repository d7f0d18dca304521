#pragma once

// Every operator on the CPU and on CUDA. The adapters in interop/ are included one by one.

#include "ragged3d/core/allocators.cuh"
#include "ragged3d/core/context.cuh"
#include "ragged3d/neighbors/index.cuh"
#include "ragged3d/neighbors/knn.cuh"
#include "ragged3d/neighbors/radius_search.cuh"
#include "ragged3d/ragged3d.hpp"
