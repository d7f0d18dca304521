#pragma once

// Relaxed atomic steps on plain words, for code that runs on both back ends.

#include <cstdint>

#include "ragged3d/core/detail/config.hpp"

namespace ragged3d::detail {

/// A value that the word has had. On CUDA it may be an old one.
template <class Word>
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE Word peek(const Word& word) {
#ifdef __CUDA_ARCH__
  return word;
#else
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
#endif
}

/// Stores `value` if the word holds `expected`, and returns what it held.
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::uint32_t compare_and_swap(std::uint32_t& word, std::uint32_t expected,
                                                                    std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(&word, expected, value);
#else
  __atomic_compare_exchange_n(&word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

/// For a word that only gains bits.
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void set_bits(std::uint64_t& word, std::uint64_t bits) {
  if ((bits & ~peek(word)) == 0) return;
#ifdef __CUDA_ARCH__
  atomicOr(reinterpret_cast<unsigned long long*>(&word), bits);
#else
  __atomic_fetch_or(&word, bits, __ATOMIC_RELAXED);
#endif
}

/// For a word that only falls.
RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void lower_to(std::uint32_t& word, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  if (value < peek(word)) atomicMin(&word, value);
#else
  for (std::uint32_t seen = peek(word); value < seen; seen = peek(word)) compare_and_swap(word, seen, value);
#endif
}

}  // namespace ragged3d::detail
