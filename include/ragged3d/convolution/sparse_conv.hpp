#pragma once

// Sparse convolution, its transpose and their gradients.
//
// `links` is a kernel_map or an edge list: conv_edges for a convolution, transpose_edges for its transpose. On a map,
// a convolution goes from its inputs to its outputs, and the transpose takes the same pairs and taps the other way.
//
// Features and filters are float or double, and on CUDA also __half or __nv_bfloat16. Those are summed in float, and a
// result may be float too. Rows past a map's last split are not read, and are 0 in results. Every result is
// overwritten, and has the same bits each time. On CUDA nothing here synchronises.

#include <cstddef>
#include <type_traits>

#include "ragged3d/convolution/detail/calls.hpp"
#include "ragged3d/convolution/detail/cpu/backend.hpp"
#include "ragged3d/convolution/kernel_map.hpp"
#include "ragged3d/convolution/operands.hpp"

namespace ragged3d {

/// The scratch that sparse_conv() and sparse_conv_transpose() take from the context's allocator. It is above
/// options.max_scratch_bytes only if that is too little. `filters` has the features' type, and needs no data. A map
/// needs only its shape.
template <class Context, class Links, class T>
std::size_t sparse_conv_workspace_size(const Context& /*ctx*/, const Links& links, const filters_view<T>& filters,
                                       const conv_options& options) {
  using namespace detail;
  return most_of_either_kind(links, filters, [&](const auto& route) {
    return budget_conv<Context, std::remove_const_t<T>>(route, sizes_of(filters), options).workspace_size();
  });
}

/// The same for all the gradients. `filters` may also be the view of their gradient.
template <class Context, class Links, class T>
std::size_t sparse_conv_backward_workspace_size(const Context& /*ctx*/, const Links& links,
                                                const filters_view<T>& filters, const conv_options& options) {
  using namespace detail;
  return most_of_either_kind(links, filters, [&](const auto& route) {
    const auto size_for = [&](auto feature) {
      using F = decltype(feature);
      return greater(
          budget_conv<Context, F>(route.reversed(), sizes_of(filters).transposed(), options).workspace_size(),
          budget_filter_gradient<Context, F>(route, sizes_of(filters), options).workspace_size());
    };
    using own = std::remove_const_t<T>;
    return greater(size_for(own{}), size_for(typename conv_backend<Context>::template narrowest_for<own>{}));
  });
}

/// out[i] = the sum of features[j] * filters[k] over the inputs j that feed output i through tap k.
template <class Context, class Links, class F, class Out = F>
status sparse_conv(const Context& ctx, const Links& links, const features_view<F>& features,
                   const detail::non_deduced<filters_view<const F>>& filters, const conv_options& options,
                   const matrix_view<Out>& out, const detail::non_deduced<conv_epilogue<Out>>& epilogue = {}) {
  return detail::convolve<detail::conv_kind::plain, false>(ctx, links, features, filters, options, out, epilogue);
}

/// The gradient for the features. `grad_out` is that of the sum, before any epilogue.
template <class Context, class Links, class F, class Out = F>
status sparse_conv_backward(const Context& ctx, const Links& links, const features_view<F>& grad_out,
                            const detail::non_deduced<filters_view<const F>>& filters, const conv_options& options,
                            const matrix_view<Out>& grad_features) {
  return detail::convolve<detail::conv_kind::plain, true>(ctx, links, grad_out, filters, options, grad_features, {});
}

template <class Context, class Links, class F, class Out = F>
status sparse_conv_filters_backward(const Context& ctx, const Links& links, const features_view<F>& features,
                                    const detail::non_deduced<features_view<F>>& grad_out, const conv_options& options,
                                    const filters_view<Out>& grad_filters) {
  return detail::filter_gradient<detail::conv_kind::plain>(ctx, links, features, grad_out, options, grad_filters);
}

/// On a map, `features` has a row for each of its outputs, and `out` for each of its inputs. The filters are not
/// flipped.
template <class Context, class Links, class F, class Out = F>
status sparse_conv_transpose(const Context& ctx, const Links& links, const features_view<F>& features,
                             const detail::non_deduced<filters_view<const F>>& filters, const conv_options& options,
                             const matrix_view<Out>& out,
                             const detail::non_deduced<conv_epilogue<Out>>& epilogue = {}) {
  return detail::convolve<detail::conv_kind::transposed, false>(ctx, links, features, filters, options, out, epilogue);
}

template <class Context, class Links, class F, class Out = F>
status sparse_conv_transpose_backward(const Context& ctx, const Links& links, const features_view<F>& grad_out,
                                      const detail::non_deduced<filters_view<const F>>& filters,
                                      const conv_options& options, const matrix_view<Out>& grad_features) {
  return detail::convolve<detail::conv_kind::transposed, true>(ctx, links, grad_out, filters, options, grad_features,
                                                               {});
}

template <class Context, class Links, class F, class Out = F>
status sparse_conv_transpose_filters_backward(const Context& ctx, const Links& links, const features_view<F>& features,
                                              const detail::non_deduced<features_view<F>>& grad_out,
                                              const conv_options& options, const filters_view<Out>& grad_filters) {
  return detail::filter_gradient<detail::conv_kind::transposed>(ctx, links, features, grad_out, options, grad_filters);
}

}  // namespace ragged3d
