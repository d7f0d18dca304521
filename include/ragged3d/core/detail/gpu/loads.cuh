#pragma once

#include <type_traits>

#include "ragged3d/core/detail/gpu/warp.cuh"

namespace ragged3d::detail::gpu {

/// Loads an aligned record in whole 16-byte words. Left to itself, the compiler loads the members one by one.
template <class Record>
RAGGED3D_DEVICE Record load_whole(const Record* from) {
  if constexpr (sizeof(Record) < sizeof(uint4)) {
    return *from;
  } else {
    struct words {
      uint4 word[sizeof(Record) / sizeof(uint4)];
    };
    return bit_cast<Record>(*reinterpret_cast<const words*>(from));
  }
}

template <class T>
using word_t = std::conditional_t<sizeof(T) == 2, unsigned short,
                                  std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>>;

// For global memory that is touched once, and so should be the first to leave the caches.

template <class T>
RAGGED3D_DEVICE T load_once(const T* from) {
  const word_t<T> word = __ldcs(reinterpret_cast<const word_t<T>*>(from));
  T value;
  memcpy(static_cast<void*>(&value), &word, sizeof(T));
  return value;
}

template <class T>
RAGGED3D_DEVICE void store_once(T* to, T value) {
  __stcs(reinterpret_cast<word_t<T>*>(to), bit_cast<word_t<T>>(value));
}

}  // namespace ragged3d::detail::gpu
