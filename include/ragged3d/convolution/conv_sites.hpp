#pragma once

// The sites that a convolution or its transpose makes active: every cell that some given site reaches.
//
// Their order is the same on every back end. Cells are grouped in bricks, which are 4 cells wide on each axis and
// begin at multiples of 4. Bricks come in the order of the first given row that reaches them, and a row's own in
// row-major order. So do the cells of a brick.

#include <cstddef>

#include "ragged3d/convolution/detail/site_request.hpp"
#include "ragged3d/convolution/geometry.hpp"

namespace ragged3d {

/// The scratch that conv_sites() takes from the context's allocator, in either form.
template <class Context>
std::size_t conv_sites_workspace_size(const Context& /*ctx*/, const coords_view& inputs,
                                      const conv_geometry& geometry) {
  return detail::site_request{inputs, geometry, conv_grid::unbounded(), false}.workspace_size<Context>();
}

template <class Context>
std::size_t conv_transpose_sites_workspace_size(const Context& /*ctx*/, const coords_view& outputs,
                                                const conv_geometry& geometry) {
  return detail::site_request{outputs, geometry, conv_grid::unbounded(), true}.workspace_size<Context>();
}

/// The outputs that `inputs` reach, within grid.after(geometry). An input outside `grid` is bad data.
///
/// On CUDA it synchronises once, to learn their number, and there does what ctx.check() does; the coordinates are
/// still being written when it returns.
template <class Context>
status conv_sites(const Context& ctx, const coords_view& inputs, const conv_geometry& geometry, const conv_grid& grid,
                  const site_outputs& sites) {
  return detail::site_request{inputs, geometry, grid, false}.run(ctx, sites);
}

/// As conv_sites(), into an array of a fixed capacity. On CUDA it never synchronises, and can be captured in a graph.
///
/// If the sites do not fit, it holds the first `capacity` of them, and the status, or on CUDA ctx.check(), is
/// status_code::capacity_exceeded.
template <class Context>
status conv_sites_bounded(const Context& ctx, const coords_view& inputs, const conv_geometry& geometry,
                          const conv_grid& grid, const bounded_site_outputs& sites) {
  return detail::site_request{inputs, geometry, grid, false}.run(ctx, sites);
}

/// The other way: the inputs within `grid` that reach `outputs`, and so all the results of a transposed convolution of
/// features on those. An output outside grid.after(geometry) is bad data.
template <class Context>
status conv_transpose_sites(const Context& ctx, const coords_view& outputs, const conv_geometry& geometry,
                            const conv_grid& grid, const site_outputs& sites) {
  return detail::site_request{outputs, geometry, grid, true}.run(ctx, sites);
}

template <class Context>
status conv_transpose_sites_bounded(const Context& ctx, const coords_view& outputs, const conv_geometry& geometry,
                                    const conv_grid& grid, const bounded_site_outputs& sites) {
  return detail::site_request{outputs, geometry, grid, true}.run(ctx, sites);
}

}  // namespace ragged3d
