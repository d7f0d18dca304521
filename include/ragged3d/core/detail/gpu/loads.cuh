#pragma once

#include <type_traits>

#include "ragged3d/core/detail/gpu/warp.cuh"

namespace ragged3d::detail::gpu {

/// Loads an aligned record in whole 16-byte words. Left to itself, the compiler loads the members one by one.
template <class Record>
RAGGED3D_DEVICE Record load_whole(const Record* from) {
  using word_type = std::conditional_t<sizeof(Record) % sizeof(uint4) == 0, uint4, Record>;
  struct words {
    word_type word[sizeof(Record) / sizeof(word_type)];
  };
  return bit_cast<Record>(*reinterpret_cast<const words*>(from));
}

}  // namespace ragged3d::detail::gpu
