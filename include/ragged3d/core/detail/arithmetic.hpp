#pragma once

// Scalar arithmetic that gives the same bits on the host and the device, under any compiler flags.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "ragged3d/core/detail/config.hpp"

/// The constraint of a floating-point value that an asm statement may change.
#ifdef __x86_64__
#define RAGGED3D_REAL_OPERAND "+x"
#elif defined(__aarch64__)
#define RAGGED3D_REAL_OPERAND "+w"
#else
#define RAGGED3D_REAL_OPERAND "+m"
#endif

namespace ragged3d::detail {

template <class T>
inline constexpr bool is_coordinate = std::is_same_v<T, float> || std::is_same_v<T, double>;

/// The bit pattern of a float or double. Numbers that are not negative order as their patterns do, with NaN last.
template <class T>
using bits_t = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T>
inline constexpr bits_t<T> infinity_bits = static_cast<bits_t<T>>(sizeof(T) == 4 ? 0x7F800000U : 0x7FF0000000000000U);

template <class T>
inline constexpr bits_t<T> nan_bits = static_cast<bits_t<T>>(sizeof(T) == 4 ? 0x7FC00000U : 0x7FF8000000000000U);

template <class To, class From>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
  return to;
}

/// Hides where `value` came from, so that the host compiler cannot fuse or reorder the step that made it, nor assume
/// that it is finite.
template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE T opaque(T value) {
#ifndef __CUDA_ARCH__
  asm("" : RAGGED3D_REAL_OPERAND(value));
#endif
  return value;
}

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE bits_t<T> bits_of(T value) {
  return bit_cast<bits_t<T>>(opaque(value));
}

/// Tests the bits, because fast-math flags remove std::isfinite.
template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE bool is_finite(T value) {
  return (bits_of(value) & infinity_bits<T>) != infinity_bits<T>;
}

/// True for +infinity; false for zero and NaN.
template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE bool is_positive(T value) {
  return bits_of(value) - 1 < infinity_bits<T>;
}

template <class T>
RAGGED3D_HOST_DEVICE constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
RAGGED3D_HOST_DEVICE constexpr T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T>
RAGGED3D_HOST_DEVICE constexpr T divide_up(T value, non_deduced<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
RAGGED3D_HOST_DEVICE constexpr T round_up(T value, non_deduced<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

// One correctly rounded step each, never fused with the next. The SIMD layer has the same functions for vectors.

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE T add(T a, T b) {
#ifdef __CUDA_ARCH__
  return sizeof(T) == 4 ? T(__fadd_rn(float(a), float(b))) : T(__dadd_rn(a, b));
#else
  return opaque(a + b);
#endif
}

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE T subtract(T a, T b) {
#ifdef __CUDA_ARCH__
  return sizeof(T) == 4 ? T(__fsub_rn(float(a), float(b))) : T(__dsub_rn(a, b));
#else
  return opaque(a - b);
#endif
}

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE T multiply(T a, T b) {
#ifdef __CUDA_ARCH__
  return sizeof(T) == 4 ? T(__fmul_rn(float(a), float(b))) : T(__dmul_rn(a, b));
#else
  return opaque(a * b);
#endif
}

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE T divide(T a, T b) {
#ifdef __CUDA_ARCH__
  return sizeof(T) == 4 ? T(__fdiv_rn(float(a), float(b))) : T(__ddiv_rn(a, b));
#else
  // The divisor seems to depend on the dividend, so that no reciprocal of it can serve several divisions.
  asm("" : RAGGED3D_REAL_OPERAND(a), RAGGED3D_REAL_OPERAND(b));
  return opaque(a / b);
#endif
}

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE T square_root(T a) {
#ifdef __CUDA_ARCH__
  return sizeof(T) == 4 ? T(__fsqrt_rn(float(a))) : T(__dsqrt_rn(a));
#else
  // Fast-math flags estimate the root of a float, but not of a double, which rounds to the same float.
  return opaque(static_cast<T>(opaque(std::sqrt(opaque(static_cast<double>(a))))));
#endif
}

/// `a` must be of a magnitude below 2^31.
template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t floor_to_int(T a) {
#ifdef __CUDA_ARCH__
  return sizeof(T) == 4 ? __float2int_rd(float(a)) : __double2int_rd(a);
#else
  const auto truncated = static_cast<std::int32_t>(a);
  return truncated - (static_cast<T>(truncated) > a ? 1 : 0);
#endif
}

template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE T magnitude(T a) {
  return std::fabs(a);
}

/// NaN if both are NaN; unspecified if one is.
template <class T>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE T maximum(T a, T b) {
#ifdef __CUDA_ARCH__
  return fmax(a, b);
#else
  return greater(a, b);
#endif
}

// Bit counts. The word must not be 0 for lowest_bit and highest_bit.

RAGGED3D_HOST_DEVICE RAGGED3D_INLINE int count_bits(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return __builtin_popcount(word);
#endif
}

RAGGED3D_HOST_DEVICE RAGGED3D_INLINE int lowest_bit(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(word)) - 1;
#else
  return __builtin_ctz(word);
#endif
}

RAGGED3D_HOST_DEVICE RAGGED3D_INLINE int highest_bit(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(static_cast<int>(word));
#else
  return 31 - __builtin_clz(word);
#endif
}

RAGGED3D_HOST_DEVICE RAGGED3D_INLINE int count_bits64(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#elif defined(__x86_64__) && !defined(__POPCNT__)
  // The builtin would be a call into the runtime library.
  word -= word >> 1U & 0x5555555555555555U;
  word = (word & 0x3333333333333333U) + (word >> 2U & 0x3333333333333333U);
  return static_cast<int>(((word + (word >> 4U)) & 0x0F0F0F0F0F0F0F0FU) * 0x0101010101010101U >> 56U);
#else
  return __builtin_popcountll(word);
#endif
}

RAGGED3D_HOST_DEVICE RAGGED3D_INLINE int lowest_bit64(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return __builtin_ctzll(word);
#endif
}

/// A word whose `count` lowest bits are set, for `count` from 0 to 32.
RAGGED3D_HOST_DEVICE constexpr std::uint32_t low_bits(std::uint32_t count) {
  return static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
}

}  // namespace ragged3d::detail
