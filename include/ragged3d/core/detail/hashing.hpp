#pragma once

#include <cstdint>

#include "ragged3d/core/detail/arithmetic.hpp"

namespace ragged3d::detail {

#define RAGGED3D_LANE_FUNCTION RAGGED3D_HOST_DEVICE RAGGED3D_INLINE
#include "ragged3d/core/detail/hash.inl"
#undef RAGGED3D_LANE_FUNCTION

/// The slots that a key tries in a hash table, which is never full. They are scattered, because
/// the slowest insertion decides a GPU's time, and consecutive ones would form clusters.
class probe_sequence {
 public:
  static constexpr std::uint32_t vacant = UINT32_MAX;

  RAGGED3D_HOST_DEVICE probe_sequence(std::uint32_t hash, std::uint32_t keys, std::uint32_t slots_per_key)
      : state_(hash),
        slots_(static_cast<std::uint32_t>(lesser<std::uint64_t>(std::uint64_t{keys} * slots_per_key, UINT32_MAX))) {}

  /// The generator has a full period, so it reaches every slot.
  RAGGED3D_HOST_DEVICE std::uint32_t next() {
    const auto slot = static_cast<std::uint32_t>(std::uint64_t{state_} * slots_ >> 32U);
    state_ = state_ * 0x2C9277B5U + 0xAC564B05U;
    return slot;
  }

 private:
  std::uint32_t state_;
  std::uint32_t slots_;
};

}  // namespace ragged3d::detail
