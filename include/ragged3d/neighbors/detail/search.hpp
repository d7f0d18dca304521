#pragma once

// What the public searches ask of a back end.

#include <cstdint>

#include "ragged3d/core/detail/arithmetic.hpp"
#include "ragged3d/core/detail/batch.hpp"
#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/views.hpp"
#include "ragged3d/neighbors/detail/norms.hpp"
#include "ragged3d/neighbors/detail/tree.hpp"
#include "ragged3d/neighbors/metric.hpp"

namespace ragged3d::detail {

/// The schedules for one kind of context: cpu/backend.hpp, and gpu/backend.cuh, which the .cuh headers include.
template <class Context>
struct search_backend;

/// For a search that needs nothing beside the index and the sorted queries.
struct no_search_scratch {
  static no_search_scratch carve(carver& /*memory*/, std::int64_t /*queries*/) { return {}; }
};

/// Sorts `source` into index.cloud, and builds the nodes over it unless index.roots is null, as for queries.
template <class T, class Scratch>
struct build_job {
  points_view<T> source;
  tree<T> index;
  Scratch scratch;
  fault splits_fault;  ///< What bad row splits are reported as.

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool makes_nodes() const { return index.roots != nullptr; }
};

/// What makes a point a neighbour of a query.
template <class T>
struct neighbor_rule {
  metric kind;
  T radius;        ///< Inclusive; may be infinite.
  const T* radii;  ///< If not null, one for each query row, in place of `radius`.
  bool exclude_self;
  bool ignore_query_point;

  [[nodiscard]] RAGGED3D_HOST_DEVICE bool filters() const { return exclude_self || ignore_query_point; }
};

/// A query, ready to search. It is idle, and has no neighbours, if it is absent, in no item, or its radius is bad.
template <class T>
struct query {
  xyz<T> at;
  std::uint32_t row;
  std::uint32_t item;
  bits_t<T> bound;
  bool is_active;
  bool has_bad_radius;
};

template <class T>
struct search {
  tree<T> index;
  sorted_cloud<T> queries;
  neighbor_rule<T> rule;
  index_origin origin;

  /// The query at `position` of the sorted order, which lies in `item` if in any. Positions past the last item give an
  /// idle query with that row number.
  [[nodiscard]] RAGGED3D_HOST_DEVICE RAGGED3D_INLINE query<T> query_at(std::uint32_t position,
                                                                       std::uint32_t item) const {
    if (position >= queries.starts[queries.items]) return {{}, position, item, 0, false, false};
    const point<T> p = queries.points[position];
    const auto row = static_cast<std::uint32_t>(p.row);
    if (!p.is_present()) return {{}, row, item, 0, false, false};
    const T radius = rule.radii != nullptr ? rule.radii[row] : rule.radius;
    if (!is_positive(radius)) return {{}, row, item, 0, false, true};
    return {p.at, row, item, bound_of_radius(rule.kind, radius), true, false};
  }

  /// What to subtract from a row of `item` to make an output index.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t index_base(std::uint32_t item) const {
    return origin == index_origin::item ? index.cloud.starts[item] : 0;
  }
};

/// A search that has no index and no sorted queries.
template <class T>
struct direct_search {
  points_view<T> points;
  points_view<T> queries;
  neighbor_rule<T> rule;
  index_origin origin;

  /// What to subtract from a row of an item's `rows` to make an output index.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t index_base(range rows) const {
    return origin == index_origin::item ? rows.begin : 0;
  }
};

/// Whether a back end has answered a direct_search without an index.
struct shortcut {
  bool is_taken = false;
  /// Set if only the device can tell, because that depends on the row splits. The word is then nonzero for yes by the
  /// time the next kernel runs.
  const std::uint32_t* verdict = nullptr;
};

/// Where the neighbours go: a (queries, k) matrix, or ragged rows.
template <class T>
struct neighbor_rows {
  index_pointer indices;
  T* distances;                    ///< May be null.
  index_pointer counts;            ///< May be null. The real neighbours in each row of a matrix.
  std::int64_t k;                  ///< Unused with row splits.
  const std::int64_t* row_splits;  ///< Null for a matrix.

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int64_t begin(std::uint32_t row) const {
    return row_splits != nullptr ? row_splits[row] : row * k;
  }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int64_t length(std::uint32_t row) const {
    return row_splits != nullptr ? row_splits[row + 1] - row_splits[row] : k;
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void store_found(std::int64_t offset, std::uint32_t index,
                                                        bits_t<T> distance) const {
    indices.store(offset, static_cast<std::int32_t>(index));
    if (distances != nullptr) distances[offset] = bit_cast<T>(distance);
  }

  /// Stores a neighbour, or for no_row the padding.
  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void store(std::int64_t offset, std::uint32_t row, bits_t<T> distance,
                                                  std::uint32_t index_base) const {
    store_found(offset, row == no_row ? UINT32_MAX : row - index_base, row == no_row ? infinity_bits<T> : distance);
  }

  RAGGED3D_HOST_DEVICE void store_count(std::uint32_t row, std::uint32_t count) const {
    if (counts.address() != nullptr) counts.store(row, static_cast<std::int32_t>(count));
  }
};

}  // namespace ragged3d::detail
