// The XLA FFI handlers. Points are (..., N, columns), and ragged3d_jax has checked the types and made the shapes.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>

#include "backend.hpp"

namespace ragged3d_jax {
namespace {

using input = ffi::AnyBuffer;
using output = ffi::Result<ffi::AnyBuffer>;
using numbers = ffi::Span<const double>;

template <class Work>
ragged3d::status with_point_type(const input& points, const Work& work) {
  return points.element_type() == ffi::F64 ? work(double{}) : work(float{});
}

template <class T>
ragged3d::points_view<T> points_of(const input& points) {
  const auto shape = points.dimensions();
  const std::int64_t items = std::accumulate(shape.begin(), shape.end() - 2, std::int64_t{1}, std::multiplies());
  const std::int64_t columns = shape.back();
  return {points.typed_data<T>(), items * shape[shape.size() - 2], static_cast<int>(std::min<std::int64_t>(columns, 4)),
          columns, ragged3d::equal_items(items)};
}

/// JAX has no int64 by default, so those come as pairs of int32.
template <class T>
ragged3d::array_view<T> array_of(output& buffer) {
  return {static_cast<T*>(buffer->untyped_data()), static_cast<std::int64_t>(buffer->size_bytes() / sizeof(T))};
}

ragged3d::status knn(const context& ctx, input points, input queries, output indices, output distances,
                     std::int32_t metric, numbers max_radius) {
  const std::int64_t k = indices->dimensions().back();
  ragged3d::knn_options options{k, static_cast<ragged3d::metric>(metric)};
  if (max_radius.size() != 0) options.max_radius = max_radius[0];
  options.origin = ragged3d::index_origin::item;
  return with_point_type(points, [&](auto zero) {
    using T = decltype(zero);
    const auto asked = points_of<T>(queries);
    return ragged3d::knn(
        ctx, points_of<T>(points), asked, options,
        {{array_of<std::int32_t>(indices).data, asked.rows, k}, {array_of<T>(distances).data, asked.rows, k}});
  });
}

ragged3d::status radius_search(const context& ctx, input points, input queries, output indices, output distances,
                               output row_splits, output needed, double radius, std::int32_t metric, bool sort) {
  return with_point_type(points, [&](auto zero) {
    using T = decltype(zero);
    return ragged3d::radius_search_bounded(
        ctx, points_of<T>(points), points_of<T>(queries), radius, {static_cast<ragged3d::metric>(metric), sort},
        {array_of<std::int64_t>(row_splits), array_of<std::int32_t>(indices), array_of<T>(distances),
         array_of<std::int64_t>(needed).data, /*clears_unused=*/true});
  });
}

ragged3d::status hard_voxelize(const context& ctx, input points, output features, output coords, output counts,
                               output row_splits, numbers size, numbers range, std::int64_t max_voxels) {
  const auto shape = features->dimensions();
  const ragged3d::voxel_range bounds{{range[0], range[1], range[2]}, {range[3], range[4], range[5]}};
  const ragged3d::voxel_options options{{{size[0], size[1], size[2]}, bounds}, shape[1], max_voxels};
  const ragged3d::bounded_voxel_outputs voxels{array_of<std::int64_t>(row_splits),
                                               {array_of<std::int32_t>(coords).data, shape[0], 3},
                                               array_of<std::int32_t>(counts)};
  return with_point_type(points, [&](auto zero) {
    using T = decltype(zero);
    auto cloud = points_of<T>(points);
    cloud.dims = 3;
    return ragged3d::hard_voxelize_bounded(
        ctx, cloud, ragged3d::features_view<T>{cloud.data, cloud.rows, cloud.stride}, options,
        {voxels, {array_of<T>(features).data, shape[0], shape[1], shape[2]}, /*clears_unused=*/true});
  });
}

}  // namespace

#pragma GCC visibility push(default)
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    RAGGED3D_JAX_SYMBOL(knn), with_context(knn),
    bind_backend().Arg<input>().Arg<input>().Ret<input>().Ret<input>().Attr<std::int32_t>("metric").Attr<numbers>(
        "max_radius"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(RAGGED3D_JAX_SYMBOL(radius_search), with_context(radius_search),
                              bind_backend()
                                  .Arg<input>()
                                  .Arg<input>()
                                  .Ret<input>()
                                  .Ret<input>()
                                  .Ret<input>()
                                  .Ret<input>()
                                  .Attr<double>("radius")
                                  .Attr<std::int32_t>("metric")
                                  .Attr<bool>("sort"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(RAGGED3D_JAX_SYMBOL(hard_voxelize), with_context(hard_voxelize),
                              bind_backend()
                                  .Arg<input>()
                                  .Ret<input>()
                                  .Ret<input>()
                                  .Ret<input>()
                                  .Ret<input>()
                                  .Attr<numbers>("size")
                                  .Attr<numbers>("range")
                                  .Attr<std::int64_t>("max_voxels"));
#pragma GCC visibility pop

}  // namespace ragged3d_jax
