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
struct pool_scratch {
  using run_scratch = typename list_backend<Context>::run_scratch;
  using reduce_scratch = typename list_backend<Context>::template reduce_scratch<F>;

  list_storage lists;
  std::pair<run_scratch, reduce_scratch> steps;

  static auto layout(const features_view<F>& features, std::int64_t voxels) {
    return [=](carver& memory) {
      return pool_scratch{
          list_storage::carve(memory, voxels, features.rows),
          memory.overlay([&](carver& part) { return run_scratch::carve(part, features.rows, voxels); },
                         [&](carver& part) { return reduce_scratch::carve(part, features.rows, features.channels); })};
    };
  }
};

template <class Context>
status read_point_voxels(const Context& ctx, const const_index_array_view& point_voxels, std::int64_t points,
                         std::int64_t voxels, index_list& owners) {
  RAGGED3D_TRY(check_array<Context>(point_voxels, points, "point_voxels", "it must have one element a point"));
  owners = {point_voxels.data, static_cast<std::uint32_t>(points), static_cast<std::uint32_t>(voxels), bad_point_voxel};
  return list_backend<Context>::check(ctx, owners);
}

}  // namespace detail

/// The scratch that voxel_pool() and its gradient take from the context's allocator.
template <class Context, class F>
std::size_t voxel_pool_workspace_size(const Context& /*ctx*/, const features_view<F>& features, std::int64_t voxels) {
  using namespace detail;
  if (!check_shape(features, "features").ok() || !check_count(voxels, "voxels").ok()) return 0;
  return workspace_size_of(pool_scratch<Context, F>::layout(features, voxels));
}

/// Reduces the features of each voxel's points, as mmcv's dynamic scatter does. `point_voxels` has each point's row of
/// the outputs, or -1.
///
/// It lists the points of each voxel, and is then segment_reduce(), which is quicker where voxelize() has given those
/// lists already. On CUDA it does not synchronise.
template <class Context, class F>
status voxel_pool(const Context& ctx, const features_view<F>& features, const const_index_array_view& point_voxels,
                  reduction kind, const detail::non_deduced<reduction_outputs<F>>& outputs) {
  using namespace detail;
  using backend = list_backend<Context>;
  const std::int64_t voxels = outputs.reduced.rows;
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(check_features<Context>(features, "features"));
  RAGGED3D_TRY(check_count(voxels, "outputs.reduced"));
  RAGGED3D_TRY(check_reduction_outputs<Context>(outputs, kind, voxels, features.channels,
                                                "the shape must be (voxels, channels)"));
  index_list owners{};
  RAGGED3D_TRY(read_point_voxels(ctx, point_voxels, features.rows, voxels, owners));
  return with_scratch(
      ctx.allocator(), pool_scratch<Context, F>::layout(features, voxels), [&](const auto& scratch) -> status {
        RAGGED3D_TRY(backend::invert_runs(ctx, owners, scratch.steps.first, scratch.lists));
        const reduce_job<F> job{features, scratch.lists.view(Context::space, voxels, owners.size), kind, outputs};
        return backend::reduce(ctx, job, scratch.steps.second);
      });
}

/// Overwrites `grad_values`, of the features' shape, with the gradient of voxel_pool(). A point in no voxel gets 0. Max
/// needs the winners that it gave, and the others take `{}`.
template <class Context, class F>
status voxel_pool_backward(const Context& ctx, const features_view<F>& grad_reduced,
                           const matrix_view<const std::int32_t>& winners, const const_index_array_view& point_voxels,
                           reduction kind, const detail::non_deduced<matrix_view<F>>& grad_values) {
  using namespace detail;
  RAGGED3D_TRY(check_gradient(ctx, grad_reduced, winners, kind, grad_values));
  index_list owners{};
  RAGGED3D_TRY(read_point_voxels(ctx, point_voxels, grad_values.rows, grad_reduced.rows, owners));
  const auto layout = [&](carver& memory) { return memory.take<std::uint32_t>(grad_reduced.rows); };
  return with_scratch(ctx.allocator(), layout, [&](std::uint32_t* sizes) {
    return pooling_backend<Context>::spread(
        ctx, spread_job<F>{grad_reduced, winners.data, owners, kind, grad_values.data}, sizes);
  });
}

}  // namespace ragged3d
