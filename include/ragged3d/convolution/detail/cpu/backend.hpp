#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ragged3d/convolution/detail/cpu/edge_pairs.hpp"
#include "ragged3d/convolution/detail/cpu/engine.hpp"
#include "ragged3d/convolution/detail/cpu/filter_gradient.hpp"
#include "ragged3d/convolution/detail/routes.hpp"

namespace ragged3d::detail {

template <>
struct conv_backend<cpu_context> {
  /// The narrowest features whose results may be of type Out.
  template <class Out>
  using narrowest_for = Out;

  /// The scratch of convolve().
  template <class F, class Route>
  static auto carve_for_conv(carver& memory, const Route& route, const filter_sizes& sizes) {
    static_assert(is_coordinate<F>, "features must be float or double on the CPU");
    return std::pair{
        carve_pairs(memory, route),
        cpu::conv_scratch<F>::carve(memory, sizes, route.targets(), route.most_pairs(), route.most_pairs_a_target())};
  }

  /// The numbers of partial sums that a filter gradient can work with. More are faster.
  template <class F>
  static range useful_parts(std::int64_t pairs, const filter_sizes& sizes) {
    constexpr std::int64_t budget = 1 << 22;
    const std::int64_t for_threads = lesser(pairs >> 15, budget / (sizes.elements() + 1));
    return {1, static_cast<std::uint32_t>(lesser<std::int64_t>(for_threads, 7) + 2)};
  }

  template <class F, class Route>
  static auto carve_for_filters(carver& memory, const Route& route, const filter_sizes& sizes, std::uint32_t parts) {
    return std::pair{carve_pairs(memory, route), cpu::partial_sums<F>::carve(memory, sizes, parts)};
  }

  /// On the CPU these report bad edges before they write anything.
  template <class Route, class F, class Scratch>
  static status convolve(const cpu_context& ctx, const Route& route, const conv_job<F, F>& job,
                         const Scratch& scratch) {
    cpu::weighted_pairs<F> pairs{};
    RAGGED3D_TRY(list_pairs(ctx, route, scratch.first, pairs));
    cpu::convolve(ctx, pairs, job, scratch.second);
    return {};
  }

  template <class Route, class F, class Scratch>
  static status filter_gradient(const cpu_context& ctx, const Route& route, const filter_gradient_job<F, F>& job,
                                const Scratch& scratch) {
    cpu::weighted_pairs<F> pairs{};
    RAGGED3D_TRY(list_pairs(ctx, route, scratch.first, pairs));
    cpu::filter_gradient(ctx, pairs, route.mirrors_taps(), job, scratch.second);
    return {};
  }

 private:
  static std::nullptr_t carve_pairs(carver& /*memory*/, const map_route& /*route*/) { return nullptr; }

  template <class W>
  static cpu::edge_pairs<W> carve_pairs(carver& memory, const edge_route<W>& route) {
    return cpu::edge_pairs<W>::carve(memory, route);
  }

  template <class F>
  static status list_pairs(const cpu_context& /*ctx*/, const map_route& route, std::nullptr_t,
                           cpu::weighted_pairs<F>& pairs) {
    pairs = {route.table<cpu_context>(), nullptr};
    return {};
  }

  template <class F>
  static status list_pairs(const cpu_context& ctx, const edge_route<F>& route, const cpu::edge_pairs<F>& storage,
                           cpu::weighted_pairs<F>& pairs) {
    pairs = {storage.lists, route.rule.is_weighted() ? storage.weights : nullptr};
    return storage.fill(ctx, route);
  }
};

}  // namespace ragged3d::detail
