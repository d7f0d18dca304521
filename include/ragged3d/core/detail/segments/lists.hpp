#pragma once

// Lists of rows, as both back ends see them: what is reduced, and what inverting a list of indices gives.

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/core/reduction.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d::detail {

inline constexpr std::int32_t no_index = -1;

/// Indices that should each be -1 or below `limit`. With no data, they are 0, 1, 2 ...
struct index_list {
  const_index_pointer data;
  std::uint32_t size;
  std::uint32_t limit;
  fault if_invalid;

  /// An index that is not valid reads as -1, and clears `are_valid`.
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t at(std::uint32_t position, bool& are_valid) const {
    if (data.address() == nullptr) return static_cast<std::int32_t>(position);
    const std::int32_t index = data.load_int32(position);
    const bool is_valid = static_cast<std::uint32_t>(index) + 1 <= limit;
    are_valid &= is_valid;
    return is_valid ? index : no_index;
  }

  /// For int32 indices that the library has made itself.
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t trusted(std::uint32_t position) const {
    return data.as_int32()[position];
  }

  /// For indices that have been checked, or that a kernel reports elsewhere.
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE std::int32_t operator[](std::uint32_t position) const {
    bool unheeded = true;
    return at(position, unheeded);
  }
};

/// Rows, divided into segments.
struct segment_lists {
  batch_view splits;
  index_list rows;
  std::uint32_t longest = UINT32_MAX;  ///< No segment is longer, which may save looking for long ones.

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t count() const { return static_cast<std::uint32_t>(splits.items()); }

  /// The positions of a segment's rows. It has none if it is past the last, or if its splits are not valid, which
  /// clears `are_valid`. Segment 0 also answers for the one split of a view with no segments.
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE range positions(std::uint32_t segment, bool& are_valid) const {
    if (segment == 0) are_valid &= item_start_is_valid(splits, rows.size, 0);
    if (segment >= count()) return {0, 0};
    const range found{item_start(splits, rows.size, segment), item_start(splits, rows.size, segment + 1)};
    const bool is_valid = item_start_is_valid(splits, rows.size, segment + 1);
    are_valid &= is_valid;
    return is_valid && found.begin <= found.end && found.end <= rows.size ? found : range{0, 0};
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE range operator[](std::uint32_t segment) const {
    bool unheeded = true;
    return positions(segment, unheeded);
  }

  /// The only segment that can hold `position`.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t segment_at(std::uint32_t position) const {
    return last_that(count(),
                     [&](std::uint32_t segment) { return item_start(splits, rows.size, segment) <= position; });
  }
};

/// Lists in scratch, for an operator that makes them and then reduces them.
struct list_storage {
  std::int64_t* splits;
  std::int32_t* rows;

  static list_storage carve(carver& memory, std::int64_t lists, std::int64_t entries) {
    return {memory.take<std::int64_t>(lists + 1), memory.take<std::int32_t>(entries)};
  }

  /// As the sink of an inversion.
  RAGGED3D_HOST_DEVICE static std::int32_t fetch(std::uint32_t position) { return static_cast<std::int32_t>(position); }
  RAGGED3D_HOST_DEVICE void put(std::uint32_t place, std::int32_t row) const { rows[place] = row; }
  RAGGED3D_HOST_DEVICE static void pad(std::uint32_t /*place*/) {}

  [[nodiscard]] segment_lists view(memory_space space, std::int64_t lists, std::uint32_t entries) const {
    return {space == memory_space::host ? host_splits(splits, lists) : device_splits(splits, lists),
            {rows, entries, entries, bad_segment_row}};
  }
};

/// A segment in pieces that are reduced side by side. The last piece takes the remainder, so where there are several,
/// none is shorter than `length`, and slot() differs for all the pieces of all the segments.
struct segment_pieces {
  range whole;
  std::uint32_t length;

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t count() const { return greater(whole.size() / length, 1U); }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t piece_at(std::uint32_t position) const {
    return lesser((position - whole.begin) / length, count() - 1);
  }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t slot(std::uint32_t piece) const {
    return whole.begin / length + piece;
  }
  RAGGED3D_HOST_DEVICE range operator[](std::uint32_t piece) const {
    const std::uint32_t begin = whole.begin + piece * length;
    return {begin, piece + 1 == count() ? whole.end : begin + length};
  }

  /// The bytes that the slots may take.
  static std::int64_t budget(std::int64_t positions) { return 3 * positions + (std::int64_t{1} << 23); }

  /// The least multiple of `shortest` that keeps slots of `slot_bytes` within the budget.
  static std::uint32_t length_for(std::int64_t positions, std::int64_t slot_bytes, std::uint32_t shortest) {
    const std::int64_t slots = budget(positions) / greater<std::int64_t>(slot_bytes, 1);
    return static_cast<std::uint32_t>((positions / (slots + 1) / shortest + 1) * shortest);
  }

  /// Enough for the slots at that length, and for those of fewer positions.
  static std::int64_t bytes_for(std::int64_t positions, std::int64_t slot_bytes, std::uint32_t shortest) {
    const std::int64_t slots = positions / shortest;
    return slots == 0 || slot_bytes <= budget(positions) / slots ? slots * slot_bytes : budget(positions);
  }
};

/// The outputs may have more rows than there are segments. Those are empty.
template <class F>
struct reduce_job {
  features_view<F> values;
  segment_lists lists;
  reduction kind;
  reduction_outputs<F> out;
  const weight_t<F>* weights = nullptr;  ///< For a weighted sum, one for each position, or null for all 1.
};

/// Calls work(`kind` as an integral_constant).
template <class Work>
auto with_reduction(reduction kind, const Work& work) {
  if (kind == reduction::sum) return work(std::integral_constant<reduction, reduction::sum>{});
  if (kind == reduction::mean) return work(std::integral_constant<reduction, reduction::mean>{});
  return work(std::integral_constant<reduction, reduction::max>{});
}

/// The schedules of one back end. cpu/backend.hpp has their contracts.
template <class Context>
struct list_backend;

}  // namespace ragged3d::detail
