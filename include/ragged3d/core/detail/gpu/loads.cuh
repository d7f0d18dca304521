#pragma once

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

}  // namespace ragged3d::detail::gpu
