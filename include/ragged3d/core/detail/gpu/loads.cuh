#pragma once

#include <cstddef>
#include <cstdint>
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

/// Counts a warp in at `arrivals`, which began at 0. The last of `warps` gets true, and can read what all have stored.
RAGGED3D_DEVICE bool arrives_last(std::uint32_t* arrivals, std::uint32_t warps) {
  __threadfence();
  __syncwarp();
  if (from_lane(lane_id() == 0 ? atomicAdd(arrivals, 1U) : 0, 0) != warps - 1) return false;
  __threadfence();
  return true;
}

template <class T>
RAGGED3D_DEVICE T* dynamic_shared(std::size_t skipped_bytes = 0) {
  extern __shared__ uint4 memory[];
  return held_in_register(reinterpret_cast<T*>(reinterpret_cast<char*>(memory) + skipped_bytes));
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
