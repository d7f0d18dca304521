#pragma once

#include <cstdint>

#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/detail/gpu/grid_team.cuh"

namespace ragged3d::detail::gpu {

/// The Team of bricks.hpp on CUDA. cpu/team.hpp has the contracts.
class brick_team : public grid_team {
 public:
  RAGGED3D_DEVICE brick_team(range blocks, mailbox mail, shared_storage& shared, std::uint32_t* flags)
      : grid_team(blocks, mail, shared), flags_(flags) {}

  RAGGED3D_DEVICE bool copy_starts(const batch_view& batch, std::int64_t rows, std::uint32_t* starts,
                                   fault if_invalid) {
    return grid_team::copy_starts(batch, rows, starts, if_invalid, flags_);
  }

  template <class ValueOf>
  RAGGED3D_DEVICE prefix_sums scan(std::uint32_t size, std::uint32_t* storage, const ValueOf& value_of) {
    return grid_team::scan(size, warp_size, sum_array{storage}, value_of);
  }

  RAGGED3D_DEVICE void flag(fault found) const { atomicOr(flags_, found); }

  RAGGED3D_DEVICE bool go_on_despite(fault found) const {
    if (is_first_thread()) flag(found);
    return true;
  }

  RAGGED3D_DEVICE static bool has_failed() { return false; }

 private:
  std::uint32_t* flags_;
};

}  // namespace ragged3d::detail::gpu
