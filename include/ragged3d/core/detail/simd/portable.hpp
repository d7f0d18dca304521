#pragma once

// The SIMD primitives in 16-byte vectors of the compiler's own, which become SSE2 or NEON. avx2.hpp and avx512.hpp
// define the same names; the contracts stand here.

#include <cstdint>

#include "ragged3d/core/detail/arithmetic.hpp"

namespace ragged3d::detail::portable {

using f32 = float __attribute__((vector_size(16)));
using f64 = double __attribute__((vector_size(16)));
using i32 = std::int32_t __attribute__((vector_size(16)));
using i64 = std::int64_t __attribute__((vector_size(16)));

/// As the scalar opaque().
using detail::opaque;

/// Neither argument of minimum and maximum may be NaN unless both are.
RAGGED3D_INLINE f32 maximum(f32 a, f32 b) { return a > b ? a : b; }
RAGGED3D_INLINE f64 maximum(f64 a, f64 b) { return a > b ? a : b; }
RAGGED3D_INLINE f64 minimum(f64 a, f64 b) { return a < b ? a : b; }

/// a * b + c, in one step where the processor has it.
RAGGED3D_INLINE f32 multiply_add(f32 a, f32 b, f32 c) { return a * b + c; }
RAGGED3D_INLINE f64 multiply_add(f64 a, f64 b, f64 c) { return a * b + c; }

/// As the scalar divide() and floor_to_int(). Fast-math flags would turn `/` on vectors into an estimate.
RAGGED3D_INLINE f32 divide(f32 a, f32 b) {
  return f32{detail::divide(a[0], b[0]), detail::divide(a[1], b[1]), detail::divide(a[2], b[2]),
             detail::divide(a[3], b[3])};
}
RAGGED3D_INLINE f64 divide(f64 a, f64 b) { return f64{detail::divide(a[0], b[0]), detail::divide(a[1], b[1])}; }
RAGGED3D_INLINE i32 floor_to_int(f32 a) {
  return i32{detail::floor_to_int(a[0]), detail::floor_to_int(a[1]), detail::floor_to_int(a[2]),
             detail::floor_to_int(a[3])};
}
RAGGED3D_INLINE i64 floor_to_int(f64 a) { return i64{detail::floor_to_int(a[0]), detail::floor_to_int(a[1])}; }

/// Bit i of the result is a[i] < b[i].
RAGGED3D_INLINE std::uint32_t lanes_below(i32 a, i32 b) {
  const i32 bits = (a < b) & i32{1, 2, 4, 8};
  return static_cast<std::uint32_t>((bits[0] | bits[1]) | (bits[2] | bits[3]));
}
RAGGED3D_INLINE std::uint32_t lanes_below(i64 a, i64 b) { return (a[0] < b[0] ? 1U : 0U) | (a[1] < b[1] ? 2U : 0U); }

/// Moves the lanes whose bit is set to the front, in order. The other lanes are unspecified.
RAGGED3D_INLINE i32 compress(i32 values, std::uint32_t lanes) {
  const std::uint32_t after_one = lanes & (lanes - 1);
  const std::uint32_t after_two = after_one & (after_one - 1);
  return i32{values[lowest_bit(lanes | 8U)], values[lowest_bit(after_one | 8U)], values[lowest_bit(after_two | 8U)],
             values[3]};
}
RAGGED3D_INLINE i64 compress(i64 values, std::uint32_t lanes) {
  return i64{(lanes & 1U) != 0 ? values[0] : values[1], values[1]};
}

/// Loads the first `words` 32-bit words, and touches no memory beyond them. The others are 0.
RAGGED3D_INLINE i32 load_first(const void* from, std::uint32_t words) {
  const auto word = [&](std::uint32_t lane) {
    std::int32_t value = 0;
    if (lane < words) memcpy(&value, static_cast<const char*>(from) + lane * sizeof(value), sizeof(value));
    return value;
  };
  return i32{word(0), word(1), word(2), word(3)};
}

/// Stores the first `count` lanes, and touches no memory beyond them.
template <class Ints>
RAGGED3D_INLINE void store_first(void* to, Ints values, std::uint32_t count) {
  if (count * sizeof(values[0]) == sizeof(values)) {
    memcpy(to, &values, sizeof(values));
    return;
  }
  for (std::uint32_t lane = 0; lane < count; ++lane) {
    const auto value = values[lane];
    memcpy(static_cast<char*>(to) + lane * sizeof(value), &value, sizeof(value));
  }
}

}  // namespace ragged3d::detail::portable
