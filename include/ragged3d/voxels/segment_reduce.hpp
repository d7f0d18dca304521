#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/reduction.hpp"
#include "ragged3d/voxels/detail/cpu/pooling.hpp"

namespace ragged3d {

namespace detail {

template <class Context, class F>
auto segment_reduce_layout(std::int64_t positions, std::int64_t channels) {
  return [=](carver& memory) {
    return list_backend<Context>::template reduce_scratch<F>::carve(memory, positions, channels);
  };
}

/// An owner for each row, and a size for each segment.
inline auto segment_gradient_layout(std::int64_t rows, std::int64_t segments) {
  return [=](carver& memory) {
    return std::pair<std::int32_t*, std::uint32_t*>{memory.take<std::int32_t>(rows),
                                                    memory.take<std::uint32_t>(segments)};
  };
}

}  // namespace detail

/// The scratch that segment_reduce() and its gradient take from the context's allocator.
template <class Context, class F>
std::size_t segment_reduce_workspace_size(const Context& /*ctx*/, const features_view<F>& values,
                                          const segments_view& segments) {
  using namespace detail;
  const std::int64_t positions = positions_of(segments, values.rows);
  if (!check_shape(values, "values").ok() || !check_shape(segments.splits, positions, "segments").ok()) return 0;
  return greater(workspace_size_of(segment_reduce_layout<Context, F>(positions, values.channels)),
                 workspace_size_of(segment_gradient_layout(values.rows, segments.splits.items())));
}

/// The sum, mean or maximum of the rows in each segment, channel by channel.
///
/// A NaN gives NaN. Sums are in a fixed order, so they repeat bit for bit, on any number of threads. A mean is within
/// about one unit in the last place, however far the values are from 0, unless their sum overflows. On CUDA it does not
/// synchronise.
template <class Context, class F>
status segment_reduce(const Context& ctx, const features_view<F>& values, const segments_view& segments, reduction kind,
                      const detail::non_deduced<reduction_outputs<F>>& outputs) {
  using namespace detail;
  using backend = list_backend<Context>;
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(check_features<Context>(values, "values"));
  segment_lists lists{};
  RAGGED3D_TRY(read_segments<Context>(segments, values.rows, lists));
  RAGGED3D_TRY(check_reduction_outputs<Context>(outputs, kind, lists.count(), values.channels,
                                                "the shape must be (segments, channels)"));
  RAGGED3D_TRY(backend::check(ctx, lists));
  return with_scratch(
      ctx.allocator(), segment_reduce_layout<Context, F>(lists.rows.size, values.channels),
      [&](const auto& scratch) { return backend::reduce(ctx, reduce_job<F>{values, lists, kind, outputs}, scratch); });
}

/// Overwrites `grad_values`, of the values' shape, with the gradient of segment_reduce(). A row in no segment gets 0,
/// and none may be listed twice. Max needs the winners that it gave, and the others take `{}`.
template <class Context, class F>
status segment_reduce_backward(const Context& ctx, const features_view<F>& grad_reduced,
                               const matrix_view<const std::int32_t>& winners, const segments_view& segments,
                               reduction kind, const detail::non_deduced<matrix_view<F>>& grad_values) {
  using namespace detail;
  using backend = pooling_backend<Context>;
  RAGGED3D_TRY(check_gradient(ctx, grad_reduced, winners, kind, grad_values));
  segment_lists lists{};
  RAGGED3D_TRY(read_segments<Context>(segments, grad_values.rows, lists));
  RAGGED3D_TRY(require(grad_reduced.rows == lists.count(), "grad_reduced", "it must have one row a segment"));
  RAGGED3D_TRY(list_backend<Context>::check(ctx, lists));
  return with_scratch(
      ctx.allocator(), segment_gradient_layout(grad_values.rows, lists.count()), [&](const auto& scratch) -> status {
        const auto [owners, sizes] = scratch;
        RAGGED3D_TRY(backend::find_owners(ctx, lists, owners));
        const index_list listed{owners, lists.rows.limit, lists.count(), bad_segment_row};
        return backend::spread(ctx, spread_job<F>{grad_reduced, winners.data, listed, kind, grad_values.data}, sizes);
      });
}

}  // namespace ragged3d
