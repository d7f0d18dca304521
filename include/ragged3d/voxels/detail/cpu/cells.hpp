#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/simd/vectors.hpp"
#include "ragged3d/voxels/detail/cells.hpp"

namespace ragged3d::detail::cpu {

/// The cell_keys of a task's rows, by column, on its stack.
class chunk_cells {
 public:
  static constexpr std::uint32_t capacity = 2048;

  /// Whole vectors may be read and written this far beyond either end of a column.
  static constexpr std::uint32_t margin = 16;

  std::int32_t* column(int number) { return columns_[number] + margin; }
  std::int32_t* items() { return column(3); }

  RAGGED3D_INLINE cell_key operator[](std::uint32_t i) {
    return {column(0)[i], column(1)[i], column(2)[i], static_cast<std::uint32_t>(items()[i])};
  }

 private:
  alignas(64) std::int32_t columns_[4][capacity + 2 * margin] = {};
};

/// Runs of consecutive points in one cell, by column.
struct run_columns {
  /// Set in the row of a run that is in no cell.
  static constexpr std::uint32_t outside = 1U << 31U;

  std::int32_t* cells[3];
  std::uint32_t* hashes;
  std::uint32_t* rows;  ///< The first of each.
};

}  // namespace ragged3d::detail::cpu

#define RAGGED3D_SIMD_SOURCE "ragged3d/voxels/detail/cpu/cells.inl"
#include "ragged3d/core/detail/simd/for_each_level.inl"
