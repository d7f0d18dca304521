// The C++ side of overhead.py: each operator as a C++ program calls it, with an arena and outputs that it has already.

#include <chrono>
#include <cstdio>
#include <map>
#include <ragged3d/ragged3d.cuh>
#include <string>

namespace {

using namespace ragged3d;
using std::int32_t;
using std::int64_t;

/// A contiguous tensor. All its axes but the last are the rows.
struct array {
  void* data;
  int64_t rows;
  int64_t columns;

  template <class T>
  [[nodiscard]] T* of() const {
    return static_cast<T*>(data);
  }
  template <class T = float>
  [[nodiscard]] matrix_view<T> matrix() const {
    return {of<T>(), rows, columns};
  }
  template <class T = int64_t>
  [[nodiscard]] array_view<T> flat() const {
    return {of<T>(), rows * columns};
  }
  template <class T = float>
  [[nodiscard]] features_view<T> features() const {
    return {of<T>(), rows, columns};
  }
  template <class T = float>
  [[nodiscard]] points_view<T> points() const {
    return {of<T>(), rows};
  }
  template <class T = int64_t>
  [[nodiscard]] auto allocator() const {
    return [at = of<T>()](int64_t /*count*/) { return at; };
  }
  template <class T>
  [[nodiscard]] filters_view<T> filters() const {
    return {of<T>(), {3, 3, 3}, columns, columns};
  }

  [[nodiscard]] index_matrix_view indices() const { return {of<int64_t>(), rows, columns}; }
  [[nodiscard]] neighbors_view neighbors() const { return {of<int64_t>(), rows, columns}; }
  [[nodiscard]] batch_view splits() const { return device_splits(of<int64_t>(), columns - 1); }
  [[nodiscard]] segments_view lists_of(const array& listed) const { return {splits(), listed.flat()}; }
};

// As in overhead.py.
constexpr double radius = 0.3;
constexpr voxel_grid grid{{0.2, 0.2, 0.2}, voxel_range{{-80, -80, -2}, {80, 80, 14}}};
constexpr voxel_options capped{grid, 8, 40'000};
constexpr conv_geometry halving{2, 2};

kernel_map submanifold_in(const cuda_context& ctx, const array& block, int64_t rows) {
  kernel_map map;
  view_kernel_map(ctx, {rows, rows, {3, 3, 3}, true}, block.data, block.columns, map).throw_if_error();
  return map;
}

using call = status (*)(const cuda_context& ctx, const array* in, const array* out);

#define RAGGED3D_CALL(name, ...) \
  {name, [](const cuda_context& ctx, [[maybe_unused]] const array* in, const array* out) { __VA_ARGS__; }}

const std::map<std::string, call> calls {
  RAGGED3D_CALL("build_index", spatial_index<float> index;
                return build_index(ctx, in[0].points(), out[0].data, out[0].columns, index)),
      RAGGED3D_CALL("knn", return knn(ctx, in[0].points(), in[0].points(), {16}, {out[0].indices(), out[1].matrix()})),
      RAGGED3D_CALL("three_nn", return three_nn(ctx, in[0].points(), in[1].points(), index_origin::packed,
                                                {out[0].indices(), out[1].matrix()})),
      RAGGED3D_CALL("radius_search",
                    return radius_search(ctx, in[0].points(), in[0].points(), radius, {},
                                         {out[2].flat(), out[0].allocator(), out[1].allocator<float>()})),
      RAGGED3D_CALL("radius_search_bounded",
                    return radius_search_bounded(ctx, in[0].points(), in[0].points(), radius, {},
                                                 {out[2].flat(), out[0].flat(), out[1].flat<float>(), nullptr, true})),
      RAGGED3D_CALL("ball_query", return ball_query(ctx, in[0].points(), in[1].points(), {radius, 16},
                                                    {out[0].indices(), out[1].flat()})),
      RAGGED3D_CALL("invert_neighbors",
                    return invert_neighbors(ctx, in[1].lists_of(in[0]), {out[1].flat(), out[0].flat()})),
      RAGGED3D_CALL("dynamic_voxelize", return dynamic_voxelize(ctx, in[0].points(), grid, out[0].matrix<int32_t>())),
      RAGGED3D_CALL("voxelize", return voxelize(ctx, in[0].points(), {grid},
                                                {{out[1].flat(), out[0].allocator<int32_t>(), nullptr, out[4].flat()},
                                                 out[2].allocator(),
                                                 out[3].allocator()})),
      RAGGED3D_CALL("hard_voxelize",
                    return hard_voxelize(
                        ctx, in[0].points(), in[0].features(), capped,
                        {{out[3].flat(), out[1].allocator<int32_t>(), out[2].allocator()}, out[0].allocator<float>()})),
      RAGGED3D_CALL("hard_voxelize_bounded",
                    return hard_voxelize_bounded(ctx, in[0].points(), in[0].features(), capped,
                                                 {{out[3].flat(), out[1].matrix<int32_t>(), out[2].flat()},
                                                  {out[0].of<float>(), out[1].rows, 8, 3},
                                                  true})),
      RAGGED3D_CALL("grid_subsample",
                    return grid_subsample(ctx, in[0].points(), in[1].features(), {{grid}},
                                          {{out[3].flat(), out[2].allocator<int32_t>(), nullptr, out[4].flat()},
                                           out[0].allocator<float>(),
                                           out[1].allocator<float>()})),
      RAGGED3D_CALL("voxelize_mean_bounded",
                    return voxelize_mean_bounded(
                        ctx, in[0].points(), in[0].features(), capped,
                        {{out[3].flat(), out[1].matrix<int32_t>(), out[2].flat(), out[4].flat()}, out[0].matrix()})),
      RAGGED3D_CALL("segment_reduce", return segment_reduce(ctx, in[0].features(), in[1].lists_of(in[2]),
                                                            reduction::mean, {out[0].matrix()})),
      RAGGED3D_CALL("segment_reduce_backward",
                    return segment_reduce_backward(ctx, in[0].features(), {}, in[1].lists_of(in[2]), reduction::mean,
                                                   out[0].matrix())),
      RAGGED3D_CALL("voxel_pool",
                    return voxel_pool(ctx, in[0].features(), in[1].flat(), reduction::mean, {out[0].matrix()})),
      RAGGED3D_CALL("voxel_pool_backward", return voxel_pool_backward(ctx, in[0].features(), {}, in[1].flat(),
                                                                      reduction::mean, out[0].matrix())),
      RAGGED3D_CALL("ragged_to_dense",
                    return ragged_to_dense(ctx, in[0].features(), in[1].lists_of(in[2]), 0,
                                           {out[0].of<float>(), out[0].rows / 4, 4, out[0].columns})),
      RAGGED3D_CALL("farthest_point_sample", return farthest_point_sample(ctx, in[0].points(), {}, {out[0].flat()})),
      RAGGED3D_CALL("inverse_distance_weights",
                    return inverse_distance_weights(ctx, in[0].neighbors(), in[1].matrix(), distance_form::squared,
                                                    out[0].matrix())),
      RAGGED3D_CALL("group", return group(ctx, in[0].features(), in[1].neighbors(), out[0].matrix())),
      RAGGED3D_CALL("group_backward", return group_backward(ctx, in[0].features(), in[1].neighbors(), out[0].matrix())),
      RAGGED3D_CALL("three_interpolate", return three_interpolate(ctx, in[0].features(), in[1].neighbors(),
                                                                  in[2].matrix(), out[0].matrix())),
      RAGGED3D_CALL(
          "three_interpolate_backward",
          return three_interpolate_backward(ctx, in[0].features(), in[1].neighbors(), in[2].matrix(), out[0].matrix())),
      RAGGED3D_CALL("three_interpolate_weights_backward",
                    return three_interpolate_weights_backward(ctx, in[0].features(), in[1].features(),
                                                              in[2].neighbors(), out[0].matrix())),
      RAGGED3D_CALL("conv_sites", return conv_sites(ctx, in[0].points<int32_t>(), halving, conv_grid::unbounded(),
                                                    {out[1].flat(), out[0].allocator<int32_t>()})),
      RAGGED3D_CALL("submanifold_map", kernel_map map;
                    return build_kernel_map(ctx, in[0].points<int32_t>(), {}, out[0].data, out[0].columns, map)),
      RAGGED3D_CALL("kernel_map", kernel_map map;
                    return build_kernel_map(ctx, in[0].points<int32_t>(), in[1].points<int32_t>(), halving, out[0].data,
                                            out[0].columns, map)),
      RAGGED3D_CALL("sparse_conv",
                    return sparse_conv(ctx, submanifold_in(ctx, in[2], in[0].rows), in[0].features<__half>(),
                                       in[1].filters<__half>(), {}, out[0].matrix<__half>())),
      RAGGED3D_CALL("sparse_conv_transpose",
                    return sparse_conv_transpose(ctx, submanifold_in(ctx, in[2], in[0].rows), in[0].features<__half>(),
                                                 in[1].filters<__half>(), {}, out[0].matrix<__half>())),
      RAGGED3D_CALL("sparse_conv_backward",
                    return sparse_conv_backward(ctx, submanifold_in(ctx, in[2], in[0].rows), in[0].features<__half>(),
                                                in[1].filters<__half>(), {}, out[0].matrix<__half>())),
      RAGGED3D_CALL(
          "sparse_conv_filters_backward",
          return sparse_conv_filters_backward(ctx, submanifold_in(ctx, in[1], in[0].rows), in[0].features<__half>(),
                                              in[0].features<__half>(), {}, out[0].filters<__half>())),
      RAGGED3D_CALL(
          "sparse_conv_on_edges",
          const conv_edges<float> edges{in[3].lists_of(in[2]), {in[4].of<int64_t>(), in[4].columns}, in[0].rows};
          return sparse_conv(ctx, edges, in[0].features<__half>(), in[1].filters<__half>(), {},
                             out[0].matrix<__half>())),
};

}  // namespace

#pragma GCC visibility push(default)

extern "C" void wait_for_gpu() { cudaStreamSynchronize(nullptr); }

/// The microseconds of one call on the default stream and the wait for it, or -1. The scratch begins with a zero flag
/// word.
extern "C" double time_call(const char* name, const array* in, const array* out, const array* scratch) {
  arena_allocator arena(scratch->of<std::uint32_t>() + 1, scratch->columns - sizeof(std::uint32_t));
  const cuda_context ctx(nullptr, arena, scratch->of<std::uint32_t>());
  const call run = calls.at(name);
  const auto start = std::chrono::steady_clock::now();
  const status outcome = run(ctx, in, out);
  wait_for_gpu();
  const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
  if (!outcome.ok()) std::fprintf(stderr, "%s: %s\n", name, outcome.message().c_str());
  return outcome.ok() ? spent.count() : -1;
}

#pragma GCC visibility pop
