#pragma once

// Chooses, shapes and launches the kernels. cpu/backend.hpp has the contracts of these functions.

#include <cstdint>
#include <type_traits>
#include <utility>

#include "ragged3d/convolution/detail/gpu/by_tile.cuh"
#include "ragged3d/convolution/detail/gpu/by_warp.cuh"
#include "ragged3d/convolution/detail/gpu/edge_table.cuh"
#include "ragged3d/convolution/detail/gpu/filter_gradient.cuh"
#include "ragged3d/convolution/detail/gpu/maps.cuh"
#include "ragged3d/convolution/detail/routes.hpp"

namespace ragged3d::detail {

template <>
struct conv_backend<cuda_context> {
  template <class Out>
  using narrowest_for = std::conditional_t<std::is_same_v<Out, float>, __half, Out>;

  template <class F>
  static auto carve_for_conv(carver& memory, const map_route& route, const filter_sizes& sizes) {
    static_assert(gpu::is_feature<F>, "features must be float, double, __half or __nv_bfloat16");
    return gpu::conv_scratch<F>::carve(memory, route.sources(), route.targets(), sizes, /*is_on_map=*/true);
  }

  template <class F>
  static auto carve_for_conv(carver& memory, const edge_route<weight_t<F>>& route, const filter_sizes& sizes) {
    return std::pair{gpu::edges_by_target<weight_t<F>>::carve(memory, route, sizes.columns),
                     gpu::conv_scratch<F>::carve(memory, route.sources(), route.targets(), sizes, /*is_on_map=*/false)};
  }

  /// Every tap needs a part. The most are about what a large GPU runs at once.
  template <class F>
  static range useful_parts(std::int64_t pairs, const filter_sizes& sizes) {
    constexpr std::uint32_t shortest_part = 256;
    carver counter;
    const auto shape = gpu::partial_sums<F>::carve(counter, sizes, 0);
    const std::uint32_t blocks = gpu::usual_multiprocessors * gpu::with_gradient_side<F>(shape.side, [](auto side) {
                                   return gpu::gradient_tile<F, side.value>::blocks_per_multiprocessor;
                                 });
    std::uint32_t filling = blocks / greater(shape.tiles(), 1U);
    // With few parts a tap, the longest is far above the average, and several rounds of blocks even that out.
    if (filling < 2 * sizes.taps) filling = 3 * sizes.taps;
    const auto most = static_cast<std::uint32_t>(lesser<std::int64_t>(filling, sizes.taps + pairs / shortest_part));
    return {sizes.taps, most + 1};
  }

  template <class F>
  static auto carve_for_filters(carver& memory, const map_route& route, const filter_sizes& sizes,
                                std::uint32_t parts) {
    return std::pair{gpu::map_pairs::carve(memory, route.targets(), sizes.taps, route.most_pairs()),
                     gpu::partial_sums<F>::carve(memory, sizes, parts)};
  }

  template <class F>
  static auto carve_for_filters(carver& memory, const edge_route<weight_t<F>>& route, const filter_sizes& sizes,
                                std::uint32_t parts) {
    return std::pair{gpu::edges_by_tap<weight_t<F>>::carve(memory, route),
                     gpu::partial_sums<F>::carve(memory, sizes, parts)};
  }

  template <class F, class Out>
  static status convolve(const cuda_context& ctx, const map_route& route, const conv_job<F, Out>& job,
                         const gpu::conv_scratch<F>& scratch) {
    const std::uint32_t* const live_sources = route.reversed().table<cuda_context>().targets.live_rows;
    return gpu::with_conv_plan(ctx, route.table<cuda_context>(), live_sources, job, scratch, [&](const auto& plan) {
      return gpu::with_product<F>(job.allows_tf32,
                                  [&](auto product) { return run_on_map<decltype(product)>(ctx, plan); });
    });
  }

  template <class F, class Out, class Scratch>
  static status convolve(const cuda_context& ctx, const edge_route<weight_t<F>>& route, const conv_job<F, Out>& job,
                         const Scratch& scratch) {
    gpu::edge_table<weight_t<F>> table{};
    RAGGED3D_TRY(scratch.first.fill(ctx, route, table));
    return gpu::with_conv_plan(ctx, table, nullptr, job, scratch.second, [&](const auto& plan) {
      return gpu::with_product<F>(job.allows_tf32, [&](auto product) {
        return gpu::launch_by_warp<decltype(product), 32, gpu::edge_steps<weight_t<F>>>(ctx, plan);
      });
    });
  }

  template <class F, class Out, class Scratch>
  static status filter_gradient(const cuda_context& ctx, const map_route& route, const filter_gradient_job<F, Out>& job,
                                const Scratch& scratch) {
    const auto& listed = scratch.first;
    gpu::launch_shape shape{};
    RAGGED3D_TRY(gpu::grid_team::shape_for(static_cast<std::uint32_t>(route.targets()), shape));
    RAGGED3D_TRY(gpu::launch(gpu::list_map_pairs<dependent<gpu::map_pairs, F>>, shape, ctx.stream(),
                             route.table<cuda_context>(), listed, static_cast<std::uint32_t>(route.most_pairs())));
    return gpu::sum_pairs(ctx, {listed.splits, listed.records, 1, nullptr}, route.mirrors_taps(), job, scratch.second);
  }

  template <class F, class Out, class Scratch>
  static status filter_gradient(const cuda_context& ctx, const edge_route<weight_t<F>>& route,
                                const filter_gradient_job<F, Out>& job, const Scratch& scratch) {
    const auto& edges = scratch.first;
    RAGGED3D_TRY(edges.fill(ctx, route));
    return gpu::sum_pairs(ctx, {edges.splits, reinterpret_cast<const uint2*>(edges.sorted), 2, edges.weights_of(route)},
                          false, job, scratch.second);
  }

 private:
  template <class Product, class F, class Out>
  static status run_on_map(const cuda_context& ctx, const gpu::conv_plan<F, Out, gpu::step_table>& plan) {
    using namespace gpu;
    if constexpr (sizeof(F) < 8) {
      bool has_run = false;
      RAGGED3D_TRY(try_by_tile<Product>(ctx, plan, has_run));
      if (has_run) return {};
      if (plan.scratch.filters.places % 64 == 0) return launch_by_warp<Product, 64, map_steps<weight_t<F>>>(ctx, plan);
    }
    return launch_by_warp<Product, 32, map_steps<weight_t<F>>>(ctx, plan);
  }
};

}  // namespace ragged3d::detail
