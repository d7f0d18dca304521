#pragma once

// A route is a map or an edge list with a direction: features go from its sources to its targets. A transpose and a
// gradient for the features are the route reversed.

#include <cstdint>

#include "ragged3d/convolution/detail/edge_rule.hpp"
#include "ragged3d/convolution/kernel_map.hpp"
#include "ragged3d/convolution/operands.hpp"

namespace ragged3d::detail {

struct map_route {
  kernel_map map;
  bool is_backward;

  [[nodiscard]] map_route reversed() const { return {map, !is_backward}; }
  [[nodiscard]] std::int64_t sources() const { return is_backward ? map.outputs() : map.inputs(); }
  [[nodiscard]] std::int64_t targets() const { return is_backward ? map.inputs() : map.outputs(); }
  [[nodiscard]] bool mirrors_taps() const { return is_backward && map_access::shape_of(map).is_submanifold; }

  [[nodiscard]] std::int64_t most_pairs() const {
    return std::int64_t{map_access::shape_of(map).taps} * lesser(map.inputs(), map.outputs());
  }

  [[nodiscard]] std::int64_t most_pairs_a_target() const { return map_access::shape_of(map).taps; }

  template <class Context>
  [[nodiscard]] auto table() const {
    return map_access::tables_of<Context>(map).way[is_backward ? 1 : 0];
  }
};

template <class W>
struct edge_route {
  edge_rule<W> rule;
  bool is_backward;

  [[nodiscard]] edge_route reversed() const { return {rule, !is_backward}; }
  [[nodiscard]] std::int64_t sources() const { return is_backward ? rule.lists.count() : rule.lists.rows.limit; }
  [[nodiscard]] std::int64_t targets() const { return is_backward ? rule.lists.rows.limit : rule.lists.count(); }
  [[nodiscard]] static bool mirrors_taps() { return false; }
  [[nodiscard]] std::int64_t most_pairs() const { return rule.piece.size(); }
  [[nodiscard]] std::int64_t most_pairs_a_target() const { return most_pairs(); }
};

// For each kind of links that a call takes: the checks that need no pointer, the others, and the route.

enum class conv_kind { plain, transposed, either };

template <conv_kind Kind>
map_route route_of(const kernel_map& map, const kernel_shape& /*kernel*/) {
  return {map, Kind == conv_kind::transposed};
}

inline status check_shape(const kernel_map& map) {
  return require(map_access::shape_of(map).taps != 0, "map", "it has not been built");
}

template <class Context>
status check_links(const kernel_map& map, const kernel_shape& kernel) {
  RAGGED3D_TRY(map_access::check<Context>(map));
  const kernel_shape own = map.kernel();
  return require(kernel.k0 == own.k0 && kernel.k1 == own.k1 && kernel.k2 == own.k2, "filters",
                 "their kernel must be the map's on every axis");
}

template <class W, template <class> class Edges>
edge_rule<W> shared_rule_of(const Edges<W>& edges, const kernel_shape& kernel) {
  const index_list inputs{edges.neighbors.rows.data, static_cast<std::uint32_t>(edges.neighbors.rows.size),
                          static_cast<std::uint32_t>(edges.inputs), bad_neighbor};
  edge_rule<W> rule{};
  rule.lists = {edges.neighbors.splits, inputs};
  rule.piece = {0, inputs.size};
  rule.tap_numbers = edges.taps;
  rule.taps = static_cast<std::uint32_t>(taps_of(kernel));
  rule.importance = edges.importance.data;
  return rule;
}

template <conv_kind Kind, class W>
edge_route<W> route_of(const conv_edges<W>& edges, const kernel_shape& kernel) {
  static_assert(Kind != conv_kind::transposed, "a transposed convolution takes transpose_edges");
  edge_rule<W> rule = shared_rule_of(edges, kernel);
  rule.input_importance = edges.input_importance.data;
  rule.divides_by_rows = edges.normalize;
  return {rule, false};
}

template <conv_kind Kind, class W>
edge_route<W> route_of(const transpose_edges<W>& edges, const kernel_shape& kernel) {
  static_assert(Kind != conv_kind::plain, "transpose_edges are for a transposed convolution");
  edge_rule<W> rule = shared_rule_of(edges, kernel);
  rule.output_importance = edges.output_importance.data;
  if (edges.normalize) {
    rule.input_sums = edges.input_importance_sums.data;
    rule.input_splits = edges.input_row_splits.data;
  }
  return {rule, false};
}

template <class Edges>
auto check_shape(const Edges& edges) -> decltype(static_cast<void>(edges.taps), status{}) {
  RAGGED3D_TRY(require(edges.neighbors.has_rows, "neighbors", "it needs indices as well as row splits"));
  RAGGED3D_TRY(check_shape(edges.neighbors.splits, edges.neighbors.rows.size, "neighbors"));
  return check_count(edges.inputs, "edges.inputs");
}

template <class Context, class Edges>
status check_shared_arrays(const Edges& edges) {
  const std::int64_t entries = edges.neighbors.rows.size;
  constexpr const char* rule = "it must have one element an entry of the lists";
  RAGGED3D_TRY(check_splits<Context>(edges.neighbors.splits, "neighbors"));
  RAGGED3D_TRY(check_memory<Context>(edges.neighbors.rows.data.address(), entries, "neighbors"));
  RAGGED3D_TRY(check_array<Context>(edges.taps, entries, "edges.taps", rule));
  return check_optional<Context>(edges.importance, entries, "edges.importance", rule);
}

template <class Context, class W>
status check_links(const conv_edges<W>& edges, const kernel_shape& /*kernel*/) {
  RAGGED3D_TRY(check_shared_arrays<Context>(edges));
  return check_optional<Context>(edges.input_importance, edges.inputs, "edges.input_importance",
                                 "it must have one element an input");
}

template <class Context, class W>
status check_links(const transpose_edges<W>& edges, const kernel_shape& /*kernel*/) {
  RAGGED3D_TRY(check_shared_arrays<Context>(edges));
  RAGGED3D_TRY(check_optional<Context>(edges.output_importance, edges.neighbors.splits.items(),
                                       "edges.output_importance", "it must have one element an output"));
  RAGGED3D_TRY(check_optional<Context>(edges.input_importance_sums, edges.inputs, "edges.input_importance_sums",
                                       "it must have one element an input"));
  return check_optional<Context>(edges.input_row_splits, edges.inputs + 1, "edges.input_row_splits",
                                 "it must have inputs + 1 elements");
}

}  // namespace ragged3d::detail
