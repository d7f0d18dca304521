#pragma once

// Every operator on the CPU. The adapters in interop/ are included one by one.

#include "ragged3d/core/allocators.hpp"
#include "ragged3d/core/context.hpp"
#include "ragged3d/core/executors.hpp"
#include "ragged3d/core/output_allocator.hpp"
#include "ragged3d/core/simd.hpp"
#include "ragged3d/core/status.hpp"
#include "ragged3d/core/views.hpp"
#include "ragged3d/neighbors/index.hpp"
#include "ragged3d/neighbors/knn.hpp"
#include "ragged3d/neighbors/metric.hpp"
#include "ragged3d/neighbors/radius_search.hpp"
