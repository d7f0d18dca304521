#pragma once

// The last step for each point. Runs are short and of any length, so a loop over one would mispredict its end. These
// kernels take a run with one masked store.

#include <cstdint>

#include "ragged3d/core/detail/simd/vectors.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d::detail::cpu {

/// Consecutive rows that go to consecutive places.
struct run_move {
  std::int64_t place;
  std::uint32_t row;
  std::uint32_t rows;
};

}  // namespace ragged3d::detail::cpu

#define RAGGED3D_SIMD_SOURCE "ragged3d/voxels/detail/cpu/placing.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"
