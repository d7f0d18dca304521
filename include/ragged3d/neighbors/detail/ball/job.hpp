#pragma once

// What ball_query() asks of a back end. It has two passes. The *scan* reads an item's points in row order, which is
// best for a small item or a large ball, and leaves the other queries marked. The *walk* answers those from the index.

#include <cstdint>

#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/neighbors/detail/search.hpp"

namespace ragged3d::detail {

/// The squared distances that are a hit: those below `outer` that are 0 or at least `inner`.
template <class T>
struct shell {
  bits_t<T> inner;  ///< At least 1.
  bits_t<T> outer;

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool holds(bits_t<T> distance) const {
    return (distance < outer) & (distance - 1 >= inner - 1);
  }
};

struct ball_rows {
  index_pointer indices;
  index_pointer counts;  ///< May be null.
  std::uint32_t k;
  bool pads_with_first;

  /// Where a query's row begins.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int64_t begin(std::uint32_t row) const { return std::int64_t{row} * k; }

  /// `first` is the row of the first hit, or else of the item's first point, or no_row if it has none.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int32_t padding(std::uint32_t first, std::uint32_t index_base) const {
    return pads_with_first && first != no_row ? static_cast<std::int32_t>(first - index_base) : -1;
  }

  RAGGED3D_HOST_DEVICE void store_count(std::uint32_t row, std::uint32_t count) const {
    if (counts.address() != nullptr) counts.store(row, static_cast<std::int32_t>(count));
  }

  /// The mark is an index that no result has, in the row's last place.
  RAGGED3D_HOST_DEVICE void leave_for_walk(std::uint32_t row) const { indices.store(begin(row) + k - 1, mark); }
  [[nodiscard]] RAGGED3D_HOST_DEVICE bool is_left_for_walk(std::uint32_t row) const {
    return k != 0 && const_index_pointer(indices).load(begin(row) + k - 1) == mark;
  }

  static constexpr std::int32_t mark = -2;
};

RAGGED3D_HOST_DEVICE inline std::uint32_t first_of(range rows) { return rows.size() != 0 ? rows.begin : no_row; }

template <class T>
struct ball_job {
  shell<T> hits;
  ball_rows out;
  bool follows_scan;  ///< If not, the walk answers every query.

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool needs_walk(std::uint32_t row) const {
    return !follows_scan || out.is_left_for_walk(row);
  }
};

/// When a query leaves the scan of an item with more than `rows`. It changes no result.
///
/// If the first rows do not fill its ball, it is measured against some *probes*, spread evenly over the item. It goes
/// on only if enough of them are hits to promise an end well within the budget: rows are seldom in random order.
struct scan_budget {
  std::uint32_t rows;  ///< About what a walk costs.

  RAGGED3D_HOST_DEVICE static std::uint32_t probe_row(range points, std::uint32_t probe, std::uint32_t probes) {
    return points.begin + probe * (points.size() / probes);
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool is_promising(std::uint32_t hits, std::uint32_t probes,
                                                       std::uint32_t k) const {
    constexpr std::uint64_t margin = 4;
    return std::uint64_t{hits} * rows >= margin * probes * k;
  }
};

/// The schedules of one back end. cpu/backend.hpp has their contracts.
template <class Context>
struct ball_backend;

}  // namespace ragged3d::detail
