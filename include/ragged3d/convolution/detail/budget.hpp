#pragma once

// How a call keeps to a cap on its scratch. An edge list is taken in pieces, whose sums add up in the result, and a
// filter gradient has fewer partial sums.

#include <cstddef>
#include <cstdint>

#include "ragged3d/convolution/detail/jobs.hpp"
#include "ragged3d/convolution/detail/routes.hpp"

namespace ragged3d::detail {

template <class Layout>
bool fits(const Layout& layout, const conv_options& options) {
  return !options.max_scratch_bytes || workspace_size_of(layout) <= *options.max_scratch_bytes;
}

/// The route with the longest first piece for which layout_of(it) fits, or else with the shortest.
template <class LayoutOf>
map_route first_piece(const map_route& route, const conv_options& /*options*/, const LayoutOf& /*layout_of*/) {
  return route;
}

template <class W, class LayoutOf>
edge_route<W> first_piece(edge_route<W> route, const conv_options& options, const LayoutOf& layout_of) {
  if (fits(layout_of(route), options)) return route;
  // Each piece costs a pass over all the rows, so it must not be much shorter than they. Each also rounds the result.
  const std::uint32_t whole = route.rule.piece.end;
  const auto shortest = static_cast<std::uint32_t>(lesser<std::int64_t>(
      greater<std::int64_t>(greater(route.sources(), route.targets()) / 4, whole / longest_sum) + 256, whole));
  const std::uint32_t more = last_that(whole - shortest + 1, [&](std::uint32_t tried) {
    route.rule.piece.end = shortest + tried;
    return fits(layout_of(route), options);
  });
  route.rule.piece.end = shortest + more;
  return route;
}

/// Calls run(a piece of the route, whether it is the first, whether it is the last) for each in turn.
template <class Context, class Run>
status for_each_piece(const map_route& route, const Run& run) {
  return run(route, true, true);
}

template <class Context, class W, class Run>
status for_each_piece(edge_route<W> route, const Run& run) {
  range& piece = route.rule.piece;
  const std::uint32_t length = piece.size();
  const std::uint32_t whole = route.rule.lists.rows.size;
  if constexpr (Context::space == memory_space::host) {
    // The CPU refuses bad data before it writes anything.
    if (length < whole) RAGGED3D_TRY(check_edges(route.rule));
  }
  for (; piece.end < whole; piece = {piece.end, lesser(piece.end + length, whole)}) {
    RAGGED3D_TRY(run(route, piece.begin == 0, false));
  }
  return run(route, piece.begin == 0, true);
}

/// A call's first piece, with the layout of its scratch.
template <class Route, class Layout>
struct budgeted {
  Route route;
  Layout layout;

  [[nodiscard]] std::size_t workspace_size() const { return workspace_size_of(layout); }

  /// Calls work(a piece, whether it is the first, whether it is the last, the scratch) for each piece.
  template <class Context, class Work>
  status run(const Context& ctx, const conv_options& options, const Work& work) const {
    if (!fits(layout, options)) {
      return {status_code::limit_exceeded, "options.max_scratch_bytes",
              "it is below the least that the call needs, which the size query gives"};
    }
    return with_scratch(ctx.allocator(), layout, [&](const auto& scratch) {
      return for_each_piece<Context>(route, [&](const auto&... piece) { return work(piece..., scratch); });
    });
  }
};

template <class Route, class Layout>
budgeted(Route, Layout) -> budgeted<Route, Layout>;

template <class Context, class F, class Route>
auto budget_conv(const Route& route, const filter_sizes& sizes, const conv_options& options) {
  const auto layout_of = [sizes](const Route& piece) {
    return [=](carver& memory) { return conv_backend<Context>::template carve_for_conv<F>(memory, piece, sizes); };
  };
  const Route first = first_piece(route, options, layout_of);
  return budgeted{first, layout_of(first)};
}

/// The pieces are as long as leaves room for a quarter of the useful partial sums. Those then take what room there is.
template <class Context, class F, class Route>
auto budget_filter_gradient(const Route& route, const filter_sizes& sizes, const conv_options& options) {
  using backend = conv_backend<Context>;
  const auto layout_of = [sizes](const Route& piece, std::uint32_t parts) {
    return [=](carver& memory) { return backend::template carve_for_filters<F>(memory, piece, sizes, parts); };
  };
  const range parts = backend::template useful_parts<F>(route.most_pairs(), sizes);
  const std::uint32_t fair = parts.begin + parts.size() / 4;
  const Route first = first_piece(route, options, [&](const Route& piece) { return layout_of(piece, fair); });
  const std::uint32_t more = last_that(
      parts.size(), [&](std::uint32_t tried) { return fits(layout_of(first, parts.begin + tried), options); });
  return budgeted{first, layout_of(first, parts.begin + more)};
}

}  // namespace ragged3d::detail
