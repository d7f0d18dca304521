#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/core/context.hpp"
#include "ragged3d/core/detail/validation.hpp"
#include "ragged3d/core/detail/workspace.hpp"
#include "ragged3d/neighbors/detail/cpu/backend.hpp"
#include "ragged3d/sampling/detail/cpu/backend.hpp"

namespace ragged3d {

struct farthest_options {
  /// What the samples and the starts count from.
  index_origin origin = index_origin::packed;
  /// Optional, (items): each item's first sample. For -1, or a point that is not finite, it is the first finite row.
  const_index_array_view starts = {};
};

struct sample_outputs {
  index_array_view indices;
  /// Divides the indices among the batch items, and so gives each its count: equal_items() for an (items, M) matrix.
  batch_view batch = {};
};

namespace detail {

template <class Context, class T>
auto farthest_layout(const points_view<T>& points) {
  return [points](carver& memory) {
    const sorted_cloud<T> cloud = sorted_cloud<T>::carve(memory, points);
    const auto for_sorting = [&](carver& part) {
      return search_backend<Context>::template build_scratch<T>::carve(part, points.rows);
    };
    const auto for_sampling = [&](carver& part) {
      return farthest_backend<Context>::template scratch<T>::carve(part, points.rows, points.batch.items());
    };
    return std::pair{cloud, memory.overlay(for_sorting, for_sampling)};
  };
}

}  // namespace detail

/// The scratch that farthest_point_sample() takes from the context's allocator.
template <class Context, class T>
std::size_t farthest_point_sample_workspace_size(const Context& /*ctx*/, const points_view<T>& points) {
  if (!detail::check_shape(points, "points").ok()) return 0;
  return detail::workspace_size_of(detail::farthest_layout<Context>(points));
}

/// Samples each batch item exactly: after its start, again and again the point that is farthest from those taken, and
/// the lowest row on ties.
///
/// No row is taken twice, nor one that is not finite. Where an item runs out, and past the last split, the indices are
/// -1. Results are the same on every back end. On CUDA it does not synchronise.
template <class Context, class T>
status farthest_point_sample(const Context& ctx, const points_view<T>& points, const farthest_options& options,
                             const sample_outputs& outputs) {
  using namespace detail;
  const std::int64_t items = points.batch.items();
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(check_points<Context>(points, "points"));
  RAGGED3D_TRY(check_origin(options.origin));
  RAGGED3D_TRY(
      check_optional<Context>(options.starts, items, "options.starts", "it must have one element a batch item"));
  RAGGED3D_TRY(require(outputs.batch.items() == items, "outputs.batch",
                       "the number of batch items must equal that of the points"));
  RAGGED3D_TRY(check_shape(outputs.batch, outputs.indices.size, "outputs.batch"));
  RAGGED3D_TRY(check_splits<Context>(outputs.batch, "outputs.batch"));
  RAGGED3D_TRY(check_memory<Context>(outputs.indices.data.address(), outputs.indices.size, "outputs.indices"));
  return with_scratch(ctx.allocator(), farthest_layout<Context>(points), [&](const auto& memory) -> status {
    const auto& [cloud, steps] = memory;
    RAGGED3D_TRY(search_backend<Context>::template build<T>(ctx, {points, {cloud}, steps.first, bad_point_splits}));
    const farthest_job<T> job{points, cloud, options.starts.data, options.origin, outputs.indices, outputs.batch};
    return farthest_backend<Context>::sample(ctx, job, steps.second);
  });
}

}  // namespace ragged3d
