#pragma once

// A neighbors_view as kernels read it. Whatever its indices and splits hold, it yields only -1 or a row of the sources.

#include <cstdint>

#include "ragged3d/core/detail/segments/lists.hpp"

namespace ragged3d::detail {

/// What the indices of one row may name.
struct index_scope {
  range sources;
  bool is_in_item;  ///< If not, they are never read.
};

/// Its entries can be inverted as an index_list can.
struct neighbor_table {
  const_index_pointer data;
  std::uint32_t size;   ///< Of the whole matrix.
  std::uint32_t limit;  ///< The number of sources.
  std::uint32_t rows;
  std::uint32_t k;
  index_origin origin;
  batch_view batch;
  batch_view source_batch;
  static constexpr fault if_invalid = bad_neighbor;

  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE index_scope scope_of(std::uint32_t row) const {
    if (!batch.has_splits() && !source_batch.has_splits() && batch.items() == 1) return {{0, limit}, true};
    const item_rows own = item_holding(batch, rows, row);
    return {rows_of_item(source_batch, limit, own.item), own.rows.holds(row)};
  }

  /// The packed row that an index names among `sources`. One that is not valid gives -1, and clears `are_valid`.
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t resolve(std::int32_t index, range sources, bool& are_valid) const {
    const std::uint32_t row = static_cast<std::uint32_t>(index) + (origin == index_origin::item ? sources.begin : 0);
    const bool exists = sources.holds(row);
    are_valid &= exists | (index == no_index);
    return exists ? static_cast<std::int32_t>(row) : no_index;
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t at(std::uint32_t entry, const index_scope& scope,
                                                       bool& are_valid) const {
    return resolve(scope.is_in_item ? data.load_int32(entry) : no_index, scope.sources, are_valid);
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t at(std::uint32_t entry, bool& are_valid) const {
    return at(entry, scope_of(entry / k), are_valid);
  }
};

}  // namespace ragged3d::detail
