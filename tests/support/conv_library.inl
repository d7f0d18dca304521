// conv_library.hpp, for a back end that has declared make_context() and finish().

#include <type_traits>

#include "support/conv_library.hpp"

namespace testing {
namespace {

template <class Library>
ragged3d::status finish_if_asked(const Library& library, ragged3d::status result) {
  return library.waits ? finish(library.scratch, result) : result;
}

/// Calls call(the arguments that say which map it is).
template <class Call>
auto with_arguments(const map_request& asked, const Call& call) {
  return asked.outputs
             ? call(asked.inputs, *asked.outputs, asked.geometry)
             : call(asked.inputs, ragged3d::submanifold_geometry{asked.geometry.kernel, asked.geometry.dilation});
}

template <class Links, class F, class Out, class Plain, class Transposed>
ragged3d::status either_kind(const conv_library<Links, F, Out>& library, const Plain& plain,
                             const Transposed& transposed) {
  const auto ctx = make_context(library.scratch);
  if constexpr (std::is_same_v<Links, ragged3d::kernel_map>) {
    return finish_if_asked(library, library.transposed ? transposed(ctx) : plain(ctx));
  } else if constexpr (std::is_same_v<Links, ragged3d::conv_edges<ragged3d::weight_t<F>>>) {
    return finish_if_asked(library, plain(ctx));
  } else {
    return finish_if_asked(library, transposed(ctx));
  }
}

}  // namespace

std::size_t map_library::map_size(const map_request& asked) const {
  return with_arguments(asked,
                        [&](const auto&... map) { return ragged3d::kernel_map_size(make_context(scratch), map...); });
}

std::size_t map_library::workspace_size(const map_request& asked) const {
  return with_arguments(asked, [&](const auto&... map) {
    return ragged3d::build_kernel_map_workspace_size(make_context(scratch), map...);
  });
}

std::size_t map_library::workspace_size(const site_request& asked) const {
  const auto ctx = make_context(scratch);
  return asked.transposed ? ragged3d::conv_transpose_sites_workspace_size(ctx, asked.given, asked.geometry)
                          : ragged3d::conv_sites_workspace_size(ctx, asked.given, asked.geometry);
}

ragged3d::status map_library::build(const map_request& asked, void* block, std::size_t bytes,
                                    ragged3d::kernel_map& map) const {
  return finish_if_asked(*this, with_arguments(asked, [&](const auto&... which) {
    return ragged3d::build_kernel_map(make_context(scratch), which..., block, bytes, map);
  }));
}

ragged3d::status map_library::view(const ragged3d::kernel_map_shape& shape, const void* block, std::size_t bytes,
                                   ragged3d::kernel_map& map) const {
  return ragged3d::view_kernel_map(make_context(scratch), shape, block, bytes, map);
}

ragged3d::status map_library::sites(const site_request& asked, const ragged3d::site_outputs& outputs) const {
  const auto ctx = make_context(scratch);
  return finish_if_asked(
      *this, asked.transposed ? ragged3d::conv_transpose_sites(ctx, asked.given, asked.geometry, asked.grid, outputs)
                              : ragged3d::conv_sites(ctx, asked.given, asked.geometry, asked.grid, outputs));
}

ragged3d::status map_library::sites_bounded(const site_request& asked,
                                            const ragged3d::bounded_site_outputs& outputs) const {
  const auto ctx = make_context(scratch);
  return finish_if_asked(
      *this, asked.transposed
                 ? ragged3d::conv_transpose_sites_bounded(ctx, asked.given, asked.geometry, asked.grid, outputs)
                 : ragged3d::conv_sites_bounded(ctx, asked.given, asked.geometry, asked.grid, outputs));
}

template <class Links, class F, class Out>
std::size_t conv_library<Links, F, Out>::workspace_size(const filters& weights) const {
  return ragged3d::sparse_conv_workspace_size(make_context(scratch), links, weights, options);
}

template <class Links, class F, class Out>
std::size_t conv_library<Links, F, Out>::backward_workspace_size(const filters& weights) const {
  return ragged3d::sparse_conv_backward_workspace_size(make_context(scratch), links, weights, options);
}

template <class Links, class F, class Out>
ragged3d::status conv_library<Links, F, Out>::forward(const features& in, const filters& weights,
                                                      const ragged3d::matrix_view<Out>& out,
                                                      const ragged3d::conv_epilogue<Out>& epilogue) const {
  return either_kind(
      *this, [&](const auto& ctx) { return ragged3d::sparse_conv(ctx, links, in, weights, options, out, epilogue); },
      [&](const auto& ctx) {
        return ragged3d::sparse_conv_transpose(ctx, links, in, weights, options, out, epilogue);
      });
}

template <class Links, class F, class Out>
ragged3d::status conv_library<Links, F, Out>::backward(const features& grad_out, const filters& weights,
                                                       const ragged3d::matrix_view<Out>& grad_in) const {
  return either_kind(
      *this,
      [&](const auto& ctx) { return ragged3d::sparse_conv_backward(ctx, links, grad_out, weights, options, grad_in); },
      [&](const auto& ctx) {
        return ragged3d::sparse_conv_transpose_backward(ctx, links, grad_out, weights, options, grad_in);
      });
}

template <class Links, class F, class Out>
ragged3d::status conv_library<Links, F, Out>::filters_backward(const features& in, const features& grad_out,
                                                               const ragged3d::filters_view<Out>& grad_weights) const {
  return either_kind(
      *this,
      [&](const auto& ctx) {
        return ragged3d::sparse_conv_filters_backward(ctx, links, in, grad_out, options, grad_weights);
      },
      [&](const auto& ctx) {
        return ragged3d::sparse_conv_transpose_filters_backward(ctx, links, in, grad_out, options, grad_weights);
      });
}

template struct conv_library<ragged3d::kernel_map, float>;
template struct conv_library<ragged3d::kernel_map, double>;
template struct conv_library<ragged3d::conv_edges<float>, float>;
template struct conv_library<ragged3d::conv_edges<double>, double>;
template struct conv_library<ragged3d::transpose_edges<float>, float>;
template struct conv_library<ragged3d::transpose_edges<double>, double>;

}  // namespace testing
