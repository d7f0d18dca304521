#pragma once

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/simd/vectors.hpp"
#include "ragged3d/core/detail/sorting_network.hpp"
#include "ragged3d/neighbors/detail/norms.hpp"
#include "ragged3d/neighbors/detail/search.hpp"
#include "ragged3d/neighbors/detail/tree.hpp"

#define RAGGED3D_SIMD_SOURCE "ragged3d/neighbors/detail/cpu/kernels.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"
