#pragma once

// Functions between RAGGED3D_BEGIN_* and RAGGED3D_END_TARGET may use that instruction set whatever the compiler's
// flags. The features are those that best_simd_level() tests.

#include "ragged3d/core/simd.hpp"

#define RAGGED3D_PRAGMA(...) _Pragma(#__VA_ARGS__)

#ifdef __clang__
#define RAGGED3D_BEGIN_TARGET(features) \
  RAGGED3D_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define RAGGED3D_END_TARGET RAGGED3D_PRAGMA(clang attribute pop)
#else
#define RAGGED3D_BEGIN_TARGET(features) RAGGED3D_PRAGMA(GCC push_options) RAGGED3D_PRAGMA(GCC target(features))
#define RAGGED3D_END_TARGET RAGGED3D_PRAGMA(GCC pop_options)
#endif

#define RAGGED3D_BEGIN_AVX2 RAGGED3D_BEGIN_TARGET("avx2,fma,bmi,popcnt")
#define RAGGED3D_BEGIN_AVX512 RAGGED3D_BEGIN_TARGET("avx512f,avx512dq,avx512vl,avx2,fma,bmi,popcnt")

/// The function `name` as compiled for a simd_level.
#ifdef __x86_64__
#define RAGGED3D_FOR_LEVEL(level, ...)                                                  \
  ((level) == ::ragged3d::simd_level::avx512 ? &::ragged3d::detail::avx512::__VA_ARGS__ \
   : (level) == ::ragged3d::simd_level::avx2 ? &::ragged3d::detail::avx2::__VA_ARGS__   \
                                             : &::ragged3d::detail::portable::__VA_ARGS__)
#else
#define RAGGED3D_FOR_LEVEL(level, ...) (static_cast<void>(level), &::ragged3d::detail::portable::__VA_ARGS__)
#endif
