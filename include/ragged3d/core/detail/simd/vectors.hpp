#pragma once

// The SIMD layer. A kernel is written once against it, and compiled for each instruction set by for_each_level.inl.
// Vectors are the compiler's own, so integer arithmetic, comparisons and ?: are plain operators.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/simd/avx2.hpp"
#include "ragged3d/core/detail/simd/avx512.hpp"
#include "ragged3d/core/detail/simd/portable.hpp"
#include "ragged3d/core/detail/simd/targets.hpp"

#define RAGGED3D_SIMD_SOURCE "ragged3d/core/detail/simd/vectors.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"
