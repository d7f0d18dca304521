#pragma once

// An edge list as the GPU's engine reads it. A stable sort by tap gives the pairs of a filter gradient. A second one
// by target gives each target's edges in the order of their taps, which a warp merges into steps as it goes.

#include <cstddef>
#include <cstdint>

#include "ragged3d/convolution/detail/gpu/edge_records.cuh"
#include "ragged3d/convolution/detail/gpu/long_rows.cuh"
#include "ragged3d/convolution/detail/gpu/row_order.cuh"
#include "ragged3d/convolution/detail/gpu/tap_slices.cuh"
#include "ragged3d/convolution/detail/routes.hpp"
#include "ragged3d/core/detail/gpu/each.cuh"
#include "ragged3d/core/detail/segments/gpu/backend.cuh"

namespace ragged3d::detail::gpu {

/// Both the indices and the sink of an inversion that sorts edges by one of their members.
struct edge_sorter {
  const edge* from;
  bool is_by_tap;
  std::uint32_t size;
  std::uint32_t limit;
  edge* to;
  std::int64_t* splits;
  fault if_invalid = no_fault;

  RAGGED3D_DEVICE std::int32_t at(std::uint32_t position, bool& /*are_valid*/) const {
    return static_cast<std::int32_t>(is_by_tap ? from[position].tap : from[position].target);
  }
  [[nodiscard]] RAGGED3D_DEVICE edge fetch(std::uint32_t position) const { return load_whole(from + position); }
  RAGGED3D_DEVICE void put(std::uint32_t place, const edge& fetched) const { to[place] = fetched; }
  RAGGED3D_DEVICE void pad(std::uint32_t place) const { to[place] = edge::none(); }
};

template <class W>
struct edges_by_tap {
  edge* given;
  edge* sorted;
  W* weights;
  W* row_sums;
  std::int64_t* splits;
  invert_scratch for_sorts;

  static edges_by_tap carve(carver& memory, const edge_route<W>& route) {
    const std::int64_t size = route.most_pairs();
    return {memory.take<edge>(size),
            memory.take<edge>(size),
            memory.take<W>(size),
            memory.take<W>(route.rule.lists.count()),
            memory.take<std::int64_t>(route.rule.taps + 1),
            invert_scratch::carve(memory, size, greater<std::int64_t>(route.targets(), route.rule.taps))};
  }

  [[nodiscard]] W* weights_of(const edge_route<W>& route) const { return route.rule.is_weighted() ? weights : nullptr; }

  status fill(const cuda_context& ctx, const edge_route<W>& route) const {
    const auto size = static_cast<std::uint32_t>(route.most_pairs());
    RAGGED3D_TRY((edge_recorder<W>{route, row_sums, given, weights_of(route)}.run(ctx)));
    return sort(ctx, {given, true, size, route.rule.taps, sorted, splits});
  }

  status sort(const cuda_context& ctx, const dependent<edge_sorter, W>& sorter) const {
    return list_backend<cuda_context>::invert(ctx, sorter, for_sorts, sorter);
  }
};

template <class W>
struct edge_table {
  target_order targets;
  const std::int64_t* splits;
  const edge* edges;
  const W* weights;
  long_rows<W> long_targets;

  /// Those of the targets, and then one for each piece that there may be.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::uint32_t groups() const { return targets.groups() + long_targets.slots; }

  /// There are none for a target past the last.
  [[nodiscard]] RAGGED3D_DEVICE segment_pieces edges_of(std::uint32_t target) const {
    if (target >= targets.rows) return long_targets.pieces_of({0, 0});
    return long_targets.pieces_of(
        {static_cast<std::uint32_t>(splits[target]), static_cast<std::uint32_t>(splits[target + 1])});
  }
};

/// The work for each target: it notes its taps, unless its edges go in pieces.
template <class W>
struct edge_summarizer {
  edge_table<W> table;
  tap_summary summary;
  std::uint32_t* summaries;

  RAGGED3D_DEVICE fault operator()(std::uint32_t target) const {
    std::uint32_t taps = 0;
    const segment_pieces own = table.edges_of(target);
    for (std::uint32_t i = own.whole.begin; i < own.whole.end && own.count() == 1; ++i) {
      taps |= summary.bit_of(table.edges[i].tap);
    }
    summaries[target] = taps;
    return no_fault;
  }
};

template <class W>
struct edges_by_target {
  edges_by_tap<W> by_tap;
  std::int64_t* splits;
  std::uint32_t* summaries;
  std::uint32_t* order;
  order_scratch for_order;
  long_rows<W> long_targets;

  static edges_by_target carve(carver& memory, const edge_route<W>& route, std::uint32_t columns) {
    const std::int64_t rows = route.targets();
    return {edges_by_tap<W>::carve(memory, route), memory.take<std::int64_t>(rows + 1),
            memory.take<std::uint32_t>(rows),      memory.take<std::uint32_t>(rows),
            order_scratch::carve(memory, rows),    long_rows<W>::carve(memory, route.most_pairs(), columns)};
  }

  status fill(const cuda_context& ctx, const edge_route<W>& route, edge_table<W>& table) const {
    const auto rows = static_cast<std::uint32_t>(route.targets());
    const tap_summary summary{route.rule.taps};
    table = {{rows, order, nullptr}, splits, by_tap.given, by_tap.weights_of(route), long_targets};
    RAGGED3D_TRY(long_targets.clear(ctx));
    RAGGED3D_TRY(by_tap.fill(ctx, route));
    RAGGED3D_TRY(by_tap.sort(
        ctx, {by_tap.sorted, false, static_cast<std::uint32_t>(route.most_pairs()), rows, by_tap.given, splits}));
    RAGGED3D_TRY(each_backend<cuda_context>::run(ctx, rows, edge_summarizer<W>{table, summary, summaries}));
    const auto rows_of = [&](std::uint32_t count) { return rows_to_order::of(count, summary.taps, summaries, order); };
    return launch_order_rows<dependent<order_job, W>>(ctx, {{rows_of(rows), rows_of(0)}, summary}, for_order);
  }
};

/// A step is the lowest tap that any lane has left, so a tap that a row repeats takes several. It has one slice.
template <class W>
class edge_steps {
 public:
  using table = edge_table<W>;

  RAGGED3D_DEVICE edge_steps(const table& of, std::uint32_t group, const tap_slices<W>& /*slices*/,
                             std::uint32_t /*slice*/)
      : table_(of), slot_(group - of.targets.groups()), is_piece_(group >= of.targets.groups()) {
    const std::uint32_t target =
        is_piece_ ? of.edges[of.long_targets.edge_in(slot_)].target : of.targets.row_in(group * warp_size + lane_id());
    const segment_pieces pieces = of.edges_of(target);
    const std::uint32_t piece = is_piece_ ? slot_ - pieces.slot(0) : 0;
    // A long row is left to its pieces. For a slot that no row has, the piece is out of range, if need be by wrapping.
    if (is_piece_ == (pieces.count() > 1) && piece < pieces.count()) {
      own_row_ = target;
      left_ = pieces[piece];
      left_.begin += is_piece_ ? lane_id() : 0;
    }
    advance();
  }

  [[nodiscard]] RAGGED3D_DEVICE std::uint32_t own_row() const {
    return is_piece_ && lane_id() != 0 ? no_row : own_row_;
  }
  [[nodiscard]] RAGGED3D_DEVICE bool is_weighted() const { return table_.weights != nullptr; }

  RAGGED3D_DEVICE step<W> next() {
    step<W> made{warp_min(head_.tap), no_index, 0};
    if (made.tap == no_tap || made.tap != head_.tap) return made;
    made.source = static_cast<std::int32_t>(head_.source);
    if (is_weighted()) made.weight = table_.weights[head_.position];
    advance();
    return made;
  }

  RAGGED3D_DEVICE bool merge(W (&sums)[2][4][4], std::uint32_t first_column) const {
    return !is_piece_ || (own_row_ != no_row && table_.long_targets.merge(sums, table_.edges_of(own_row_), slot_,
                                                                          first_column / band_columns));
  }

 private:
  static constexpr std::uint32_t no_row = UINT32_MAX;

  RAGGED3D_DEVICE void advance() {
    head_ = left_.begin < left_.end ? load_whole(table_.edges + left_.begin) : edge::none();
    left_.begin += is_piece_ ? warp_size : 1;
  }

  const table& table_;
  std::uint32_t slot_;
  bool is_piece_;
  std::uint32_t own_row_ = no_row;
  range left_ = {0, 0};
  edge head_;
};

}  // namespace ragged3d::detail::gpu
