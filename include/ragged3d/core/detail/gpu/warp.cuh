#pragma once

// Collectives of one whole warp. Every lane must call them together.

#include <cstdint>
#include <cub/warp/warp_scan.cuh>
#include <utility>

#include "ragged3d/core/detail/arithmetic.hpp"

#define RAGGED3D_DEVICE __device__ __forceinline__

namespace ragged3d::detail::gpu {

inline constexpr std::uint32_t warp_size = 32;
inline constexpr std::uint32_t all_lanes = 0xFFFFFFFFU;

RAGGED3D_DEVICE std::uint32_t lane_id() { return threadIdx.x % warp_size; }
RAGGED3D_DEVICE bool has_lane(std::uint32_t lanes) { return ((lanes >> lane_id()) & 1U) != 0; }

/// How many of `lanes` come before this one.
RAGGED3D_DEVICE std::uint32_t rank_among(std::uint32_t lanes) { return __popc(lanes & ((1U << lane_id()) - 1)); }

RAGGED3D_DEVICE std::uint32_t ballot(bool vote) { return __ballot_sync(all_lanes, vote); }
RAGGED3D_DEVICE bool any_lane(bool vote) { return __any_sync(all_lanes, vote) != 0; }

template <class Value>
RAGGED3D_DEVICE Value from_lane(Value value, std::uint32_t lane) {
  return __shfl_sync(all_lanes, value, static_cast<int>(lane));
}

template <class Value>
RAGGED3D_DEVICE Value from_lane_xor(Value value, std::uint32_t lane_xor) {
  return __shfl_xor_sync(all_lanes, value, static_cast<int>(lane_xor));
}

template <class Value, class Change, int... Word>
RAGGED3D_DEVICE Value map_words(const Value& value, const Change& change,
                                std::integer_sequence<int, Word...> /*words*/) {
  struct alignas(Value) words {
    std::uint32_t at[sizeof...(Word)];
  };
  const auto before = bit_cast<words>(value);
  return bit_cast<Value>(words{{change(before.at[Word])...}});
}

/// Applies `change` to each 32-bit word of any plain struct.
template <class Value, class Change>
RAGGED3D_DEVICE Value map_words(const Value& value, const Change& change) {
  return map_words(value, change, std::make_integer_sequence<int, sizeof(Value) / 4>{});
}

template <class Value>
RAGGED3D_DEVICE Value words_from_lane(const Value& value, std::uint32_t lane) {
  return map_words(value, [&](std::uint32_t word) { return from_lane(word, lane); });
}

template <class Value>
RAGGED3D_DEVICE Value words_from_lane_xor(const Value& value, std::uint32_t lane_xor) {
  return map_words(value, [&](std::uint32_t word) { return from_lane_xor(word, lane_xor); });
}

/// The lanes that have the same value as this one.
template <class Value>
RAGGED3D_DEVICE std::uint32_t lanes_with(Value value) {
  return __match_any_sync(all_lanes, value);
}

RAGGED3D_DEVICE std::uint32_t warp_min(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(all_lanes, value);
#else
  for (int step = warp_size / 2; step > 0; step /= 2) value = lesser(value, __shfl_xor_sync(all_lanes, value, step));
  return value;
#endif
}

RAGGED3D_DEVICE std::uint64_t warp_min(std::uint64_t value) {
  const auto high = static_cast<std::uint32_t>(value >> 32U);
  const std::uint32_t least_high = warp_min(high);
  return std::uint64_t{least_high} << 32U |
         warp_min(high == least_high ? static_cast<std::uint32_t>(value) : UINT32_MAX);
}

template <class Unsigned>
RAGGED3D_DEVICE Unsigned warp_max(Unsigned value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Unsigned) == 4) return __reduce_max_sync(all_lanes, value);
#endif
  return ~warp_min(static_cast<Unsigned>(~value));
}

RAGGED3D_DEVICE std::uint32_t warp_sum(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(all_lanes, value);
#else
  for (int step = warp_size / 2; step > 0; step /= 2) value += __shfl_xor_sync(all_lanes, value, step);
  return value;
#endif
}

RAGGED3D_DEVICE std::uint32_t warp_or(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(all_lanes, value);
#else
  for (int step = warp_size / 2; step > 0; step /= 2) value |= __shfl_xor_sync(all_lanes, value, step);
  return value;
#endif
}

/// The sum of this lane and those before it.
RAGGED3D_DEVICE std::uint32_t sum_up_to_here(std::uint32_t value) {
  cub::WarpScan<std::uint32_t>::TempStorage none;
  cub::WarpScan<std::uint32_t>(none).InclusiveSum(value, value);
  return value;
}

/// The least value of this lane and those before it.
RAGGED3D_DEVICE std::uint32_t min_up_to_here(std::uint32_t value) {
#pragma unroll
  for (std::uint32_t step = 1; step < warp_size; step *= 2) {
    value = lesser(value, __shfl_up_sync(all_lanes, value, step));
  }
  return value;
}

/// The least value of this lane and those after it.
RAGGED3D_DEVICE std::uint32_t min_from_here(std::uint32_t value) {
#pragma unroll
  for (std::uint32_t step = 1; step < warp_size; step *= 2) {
    value = lesser(value, __shfl_down_sync(all_lanes, value, step));
  }
  return value;
}

/// Hides where a pointer into shared memory came from, so that it stays in a register. Otherwise the compiler works it
/// out again before each predicated store, which then needs a branch.
template <class Element>
RAGGED3D_DEVICE Element* held_in_register(Element* shared) {
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(shared));

  return static_cast<Element*>(__cvta_shared_to_generic(from_lane(address, 0)));
}

/// Bits that order as the numbers do, negative ones too, so that integer reductions and atomics can take minima.
template <class T>
RAGGED3D_DEVICE bits_t<T> to_ordered(T value) {
  constexpr bits_t<T> sign = bits_t<T>{1} << (8 * sizeof(T) - 1);
  return (bits_of(value) & sign) != 0 ? ~bits_of(value) : bits_of(value) | sign;
}

template <class T>
RAGGED3D_DEVICE T from_ordered(bits_t<T> ordered) {
  constexpr bits_t<T> sign = bits_t<T>{1} << (8 * sizeof(T) - 1);
  return bit_cast<T>((ordered & sign) != 0 ? ordered ^ sign : ~ordered);
}

RAGGED3D_DEVICE void atomic_min(std::uint32_t* word, std::uint32_t value) { atomicMin(word, value); }
RAGGED3D_DEVICE void atomic_min(std::uint64_t* word, std::uint64_t value) {
  atomicMin(reinterpret_cast<unsigned long long*>(word), value);
}

}  // namespace ragged3d::detail::gpu
