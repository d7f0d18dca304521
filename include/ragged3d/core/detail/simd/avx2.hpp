#pragma once

// The SIMD primitives for AVX2. portable.hpp has their contracts.

#ifdef __x86_64__

#include <immintrin.h>

#include <cstdint>

#include "ragged3d/core/detail/config.hpp"
#include "ragged3d/core/detail/simd/targets.hpp"

namespace ragged3d::detail {

/// For each set of `Lanes` lanes, the 32-bit words to pick so that those lanes come first, four bits a word.
template <std::uint32_t Lanes>
struct compress_table {
  std::uint32_t picks[1U << Lanes] = {};

  constexpr compress_table() {
    for (std::uint32_t set = 0; set < 1U << Lanes; ++set) {
      for (std::uint32_t word = 0, next = 0; word < 8; ++word) {
        if (((set >> (word * Lanes / 8)) & 1U) != 0) picks[set] |= word << (4 * next++);
      }
    }
  }
};

template <std::uint32_t Lanes>
inline constexpr compress_table<Lanes> compress_picks{};

}  // namespace ragged3d::detail

RAGGED3D_BEGIN_AVX2
namespace ragged3d::detail::avx2 {

using f32 = float __attribute__((vector_size(32)));
using f64 = double __attribute__((vector_size(32)));
using i32 = std::int32_t __attribute__((vector_size(32)));
using i64 = std::int64_t __attribute__((vector_size(32)));

template <class Vector>
RAGGED3D_INLINE Vector opaque(Vector value) {
  asm("" : "+x"(value));
  return value;
}

RAGGED3D_INLINE f32 maximum(f32 a, f32 b) { return _mm256_max_ps(a, b); }
RAGGED3D_INLINE f64 maximum(f64 a, f64 b) { return _mm256_max_pd(a, b); }
RAGGED3D_INLINE f64 minimum(f64 a, f64 b) { return _mm256_min_pd(a, b); }

RAGGED3D_INLINE f32 multiply_add(f32 a, f32 b, f32 c) { return _mm256_fmadd_ps(a, b, c); }
RAGGED3D_INLINE f64 multiply_add(f64 a, f64 b, f64 c) { return _mm256_fmadd_pd(a, b, c); }

RAGGED3D_INLINE f32 divide(f32 a, f32 b) {
  asm("vdivps {%1, %0, %0|%0, %0, %1}" : "+x"(a) : "x"(b));
  return a;
}
RAGGED3D_INLINE f64 divide(f64 a, f64 b) {
  asm("vdivpd {%1, %0, %0|%0, %0, %1}" : "+x"(a) : "x"(b));
  return a;
}
RAGGED3D_INLINE i32 floor_to_int(f32 a) { return (i32)_mm256_cvttps_epi32(_mm256_floor_ps(a)); }
RAGGED3D_INLINE i64 floor_to_int(f64 a) { return (i64)_mm256_cvtepi32_epi64(_mm256_cvttpd_epi32(_mm256_floor_pd(a))); }

RAGGED3D_INLINE std::uint32_t lanes_below(i32 a, i32 b) {
  return static_cast<std::uint32_t>(_mm256_movemask_ps((__m256)(a < b)));
}
RAGGED3D_INLINE std::uint32_t lanes_below(i64 a, i64 b) {
  return static_cast<std::uint32_t>(_mm256_movemask_pd((__m256d)(a < b)));
}

template <class Ints>
RAGGED3D_INLINE Ints compress(Ints values, std::uint32_t lanes) {
  const auto picks = static_cast<int>(compress_picks<sizeof(values) / sizeof(values[0])>.picks[lanes]);
  const __m256i words = _mm256_srlv_epi32(_mm256_set1_epi32(picks), _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
  return (Ints)_mm256_permutevar8x32_epi32((__m256i)values, words);
}

RAGGED3D_INLINE i32 load_first(const void* from, std::uint32_t words) {
  return (i32)_mm256_maskload_epi32(static_cast<const int*>(from),
                                    (__m256i)(i32{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int>(words)));
}

template <class Ints>
RAGGED3D_INLINE void store_first(void* to, Ints values, std::uint32_t count) {
  const auto words = static_cast<int>(count * sizeof(values[0]) / 4);
  if (words == 8) return _mm256_storeu_si256(static_cast<__m256i*>(to), (__m256i)values);
  _mm256_maskstore_epi32(static_cast<int*>(to), (__m256i)(i32{0, 1, 2, 3, 4, 5, 6, 7} < words), (__m256i)values);
}

}  // namespace ragged3d::detail::avx2
RAGGED3D_END_TARGET

#endif
