#pragma once

// What segment_reduce(), voxel_pool() and ragged_to_dense() share, on both back ends.

#include <cstdint>

#include "ragged3d/core/detail/segments/lists.hpp"
#include "ragged3d/core/detail/validation.hpp"

namespace ragged3d::detail {

/// The gradient of a reduction: each row gets its share of that of its owner, the list that it was reduced into.
template <class F>
struct spread_job {
  features_view<F> grad_reduced;
  const std::int32_t* winners;
  index_list owners;
  reduction kind;
  F* grad_values;
};

template <class E>
struct pad_job {
  features_view<E> values;
  segment_lists lists;
  E fill;
  padded_view<E> out;
};

/// The schedules of one back end. cpu/pooling.hpp has their contracts.
template <class Context>
struct pooling_backend;

/// What a view's splits divide.
inline std::int64_t positions_of(const segments_view& segments, std::int64_t value_rows) {
  return segments.has_rows ? segments.rows.size : value_rows;
}

template <class Context>
status read_segments(const segments_view& segments, std::int64_t value_rows, segment_lists& lists) {
  const std::int64_t positions = positions_of(segments, value_rows);
  RAGGED3D_TRY(check_shape(segments.splits, positions, "segments"));
  RAGGED3D_TRY(check_splits<Context>(segments.splits, "segments"));
  RAGGED3D_TRY(check_memory<Context>(segments.rows.data.address(), segments.rows.size, "segments.rows"));
  lists = {segments.splits,
           {segments.rows.data, static_cast<std::uint32_t>(positions), static_cast<std::uint32_t>(value_rows),
            bad_segment_row}};
  if (!segments.splits.has_splits()) lists.longest = item_start(segments.splits, positions, 1);
  return {};
}

template <class Context, class Winners>
status check_winners(const matrix_view<Winners>& winners, reduction kind, std::int64_t lists, std::int64_t channels,
                     const char* argument) {
  RAGGED3D_TRY(require(kind == reduction::max, argument, "only max has winners"));
  return check_matrix<Context>(winners, lists, channels, argument, "the shape must be that of the reduced values");
}

template <class Context, class F>
status check_reduction_outputs(const reduction_outputs<F>& outputs, reduction kind, std::int64_t lists,
                               std::int64_t channels, const char* shape_rule) {
  RAGGED3D_TRY(check_reduction(kind));
  RAGGED3D_TRY(check_matrix<Context>(outputs.reduced, lists, channels, "outputs.reduced", shape_rule));
  return is_given(outputs.winners) ? check_winners<Context>(outputs.winners, kind, lists, channels, "outputs.winners")
                                   : status{};
}

template <class Context, class F>
status check_gradient(const Context& ctx, const features_view<F>& grad_reduced,
                      const matrix_view<const std::int32_t>& winners, reduction kind,
                      const matrix_view<F>& grad_values) {
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(check_features<Context>(grad_reduced, "grad_reduced"));
  RAGGED3D_TRY(check_reduction(kind));
  if (kind == reduction::max || is_given(winners)) {
    RAGGED3D_TRY(check_winners<Context>(winners, kind, grad_reduced.rows, grad_reduced.channels, "winners"));
  }
  RAGGED3D_TRY(check_count(grad_values.rows, "grad_values"));
  return check_matrix<Context>(grad_values, grad_values.rows, grad_reduced.channels, "grad_values",
                               "it must have the channels of grad_reduced");
}

}  // namespace ragged3d::detail
