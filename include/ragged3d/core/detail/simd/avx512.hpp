#pragma once

// The SIMD primitives for AVX-512. portable.hpp has their contracts.

#ifdef __x86_64__

#include <immintrin.h>

#include <cstdint>

#include "ragged3d/core/detail/config.hpp"
#include "ragged3d/core/detail/simd/targets.hpp"

RAGGED3D_BEGIN_AVX512
namespace ragged3d::detail::avx512 {

using f32 = float __attribute__((vector_size(64)));
using f64 = double __attribute__((vector_size(64)));
using i32 = std::int32_t __attribute__((vector_size(64)));
using i64 = std::int64_t __attribute__((vector_size(64)));

template <class Vector>
RAGGED3D_INLINE Vector opaque(Vector value) {
  asm("" : "+v"(value));
  return value;
}

// The unmasked intrinsics set off a false -Wmaybe-uninitialized in GCC 12. A full mask compiles to the same code.
RAGGED3D_INLINE f32 maximum(f32 a, f32 b) { return _mm512_maskz_max_ps(0xFFFF, a, b); }
RAGGED3D_INLINE f64 maximum(f64 a, f64 b) { return _mm512_maskz_max_pd(0xFF, a, b); }
RAGGED3D_INLINE f64 minimum(f64 a, f64 b) { return _mm512_maskz_min_pd(0xFF, a, b); }

RAGGED3D_INLINE f32 multiply_add(f32 a, f32 b, f32 c) { return _mm512_fmadd_ps(a, b, c); }
RAGGED3D_INLINE f64 multiply_add(f64 a, f64 b, f64 c) { return _mm512_fmadd_pd(a, b, c); }

RAGGED3D_INLINE f32 divide(f32 a, f32 b) {
  asm("vdivps {%1, %0, %0|%0, %0, %1}" : "+v"(a) : "v"(b));
  return a;
}
RAGGED3D_INLINE f64 divide(f64 a, f64 b) {
  asm("vdivpd {%1, %0, %0|%0, %0, %1}" : "+v"(a) : "v"(b));
  return a;
}
RAGGED3D_INLINE i32 floor_to_int(f32 a) { return (i32)_mm512_maskz_cvttps_epi32(0xFFFF, _mm512_floor_ps(a)); }
RAGGED3D_INLINE i64 floor_to_int(f64 a) { return (i64)_mm512_maskz_cvttpd_epi64(0xFF, _mm512_floor_pd(a)); }

RAGGED3D_INLINE std::uint32_t lanes_below(i32 a, i32 b) { return _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b); }
RAGGED3D_INLINE std::uint32_t lanes_below(i64 a, i64 b) { return _mm512_cmplt_epi64_mask((__m512i)a, (__m512i)b); }

// Merging into `values` rather than zeroing avoids a false dependency on Zen 4 and 5.
RAGGED3D_INLINE i32 compress(i32 values, std::uint32_t lanes) {
  return (i32)_mm512_mask_compress_epi32((__m512i)values, static_cast<__mmask16>(lanes), (__m512i)values);
}
RAGGED3D_INLINE i64 compress(i64 values, std::uint32_t lanes) {
  return (i64)_mm512_mask_compress_epi64((__m512i)values, static_cast<__mmask8>(lanes), (__m512i)values);
}

RAGGED3D_INLINE i32 load_first(const void* from, std::uint32_t words) {
  return (i32)_mm512_maskz_loadu_epi32(static_cast<__mmask16>((1U << words) - 1), from);
}

template <class Ints>
RAGGED3D_INLINE void store_first(void* to, Ints values, std::uint32_t count) {
  _mm512_mask_storeu_epi32(to, static_cast<__mmask16>((1U << (count * sizeof(values[0]) / 4)) - 1), (__m512i)values);
}

}  // namespace ragged3d::detail::avx512
RAGGED3D_END_TARGET

#endif
