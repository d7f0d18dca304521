#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/each.hpp"
#include "ragged3d/core/detail/segments/cpu/backend.hpp"
#include "ragged3d/core/detail/validation.hpp"
#include "ragged3d/neighbors/detail/inversion.hpp"

namespace ragged3d {

/// The lists that name point p are elements [row_splits[p], row_splits[p + 1]) of `indices`.
struct inverted_outputs {
  array_view<std::int64_t> row_splits;  ///< (points + 1). Its size is what gives the number of points.
  index_array_view indices;             ///< One for each entry of the lists. Past the last split they are -1.
};

namespace detail {

template <class Context>
auto invert_layout(std::int64_t entries, std::int64_t points) {
  return [=](carver& memory) {
    return std::pair{memory.take<std::uint32_t>(entries),
                     list_backend<Context>::invert_scratch::carve(memory, entries, points)};
  };
}

}  // namespace detail

/// The scratch that invert_neighbors() takes from the context's allocator.
template <class Context>
std::size_t invert_neighbors_workspace_size(const Context& /*ctx*/, const segments_view& neighbors,
                                            std::int64_t points) {
  using namespace detail;
  if (!check_count(neighbors.rows.size, "neighbors").ok() || !check_count(points, "points").ok()) return 0;
  return workspace_size_of(invert_layout<Context>(neighbors.rows.size, points));
}

/// Transposes ragged lists of points: for each point, the lists that name it, in ascending order and once for each
/// time that they do. Entries of -1 are dropped.
///
/// `attributes` has a row for each entry, of any plain type, which goes to the same place of `carried`; past the last
/// split that is 0. Results are the same on every back end. On CUDA it does not synchronise.
template <class Context, class E>
status invert_neighbors(const Context& ctx, const segments_view& neighbors, const features_view<E>& attributes,
                        const inverted_outputs& outputs, const detail::non_deduced<matrix_view<E>>& carried) {
  using namespace detail;
  using backend = list_backend<Context>;
  const std::int64_t entries = neighbors.rows.size;
  const std::int64_t points = greater<std::int64_t>(outputs.row_splits.size, 1) - 1;
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(require(neighbors.has_rows, "neighbors", "it needs indices as well as row splits"));
  RAGGED3D_TRY(check_shape(neighbors.splits, entries, "neighbors"));
  RAGGED3D_TRY(check_splits<Context>(neighbors.splits, "neighbors"));
  RAGGED3D_TRY(check_memory<Context>(neighbors.rows.data.address(), entries, "neighbors"));
  RAGGED3D_TRY(check_features<Context>(attributes, "attributes"));
  RAGGED3D_TRY(require(attributes.rows == entries, "attributes", "it must have one row an entry of the lists"));
  RAGGED3D_TRY(check_count(points, "outputs.row_splits"));
  RAGGED3D_TRY(
      check_array<Context>(outputs.row_splits, points + 1, "outputs.row_splits", "it must have points + 1 elements"));
  RAGGED3D_TRY(check_array<Context>(outputs.indices, entries, "outputs.indices",
                                    "it must have one element an entry of the lists"));
  RAGGED3D_TRY(check_matrix<Context>(carried, entries, attributes.channels, "carried",
                                     "the shape must be that of the attributes"));

  const index_list indices{neighbors.rows.data, static_cast<std::uint32_t>(entries), static_cast<std::uint32_t>(points),
                           bad_neighbor};
  const segment_lists lists{neighbors.splits, indices};
  return with_scratch(ctx.allocator(), invert_layout<Context>(entries, points), [&](const auto& scratch) -> status {
    const list_finder finder{{neighbors.splits, entries, bad_neighbor_splits}, scratch.first};
    RAGGED3D_TRY(each_backend<Context>::run(ctx, finder.count(), finder));
    RAGGED3D_TRY(backend::check(ctx, lists));
    const inverted_edges<E> edges{outputs.row_splits.data, finder.lists, attributes, outputs.indices.data,
                                  carried.data};
    return backend::invert(ctx, listed_indices{lists}, scratch.second, edges);
  });
}

/// The same, with no attributes.
template <class Context>
status invert_neighbors(const Context& ctx, const segments_view& neighbors, const inverted_outputs& outputs) {
  const std::int64_t entries = neighbors.rows.size;
  return invert_neighbors(ctx, neighbors, features_view<float>{nullptr, entries, 0}, outputs, {nullptr, entries, 0});
}

}  // namespace ragged3d
