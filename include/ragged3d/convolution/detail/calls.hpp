#pragma once

// From a call's arguments to a back end's job: the checks, the route and the scratch.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ragged3d/convolution/detail/budget.hpp"

namespace ragged3d::detail {

inline constexpr std::int64_t max_conv_channels = 1 << 16;

template <class T>
status check_shape(const filters_view<T>& filters, const char* argument) {
  const kernel_shape& kernel = filters.kernel;
  RAGGED3D_TRY(require(lesser(lesser(kernel.k0, kernel.k1), kernel.k2) >= 1, argument,
                       "their kernel must be at least 1 on every axis"));
  RAGGED3D_TRY(
      require(filters.in_channels >= 0 && filters.out_channels >= 0, argument, "channels must not be negative"));
  if (greater(greater(kernel.k0, kernel.k1), kernel.k2) > max_taps || taps_of(kernel) > max_taps ||
      greater(filters.in_channels, filters.out_channels) > max_conv_channels ||
      taps_of(kernel) * filters.in_channels * filters.out_channels > max_rows) {
    return {status_code::limit_exceeded, argument,
            "they may have at most 32,768 taps, 65,536 channels a side and 2^31 - 1 elements"};
  }
  return {};
}

template <class T>
filter_sizes sizes_of(const filters_view<T>& filters) {
  return {static_cast<std::uint32_t>(taps_of(filters.kernel)), static_cast<std::uint32_t>(filters.in_channels),
          static_cast<std::uint32_t>(filters.out_channels)};
}

template <class Context, class Links, class T>
status check_links_and_filters(const Context& ctx, const Links& links, const filters_view<T>& filters,
                               const char* argument) {
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(check_shape(links));
  RAGGED3D_TRY(check_shape(filters, argument));
  RAGGED3D_TRY(check_links<Context>(links, filters.kernel));
  return check_memory<Context>(filters.data, sizes_of(filters).elements(), argument);
}

template <class Context, class F>
status check_operand(const features_view<F>& operand, std::int64_t rows, std::int64_t channels, const char* argument) {
  RAGGED3D_TRY(require(operand.rows == rows, argument, "it must have a row for each site on its side"));
  RAGGED3D_TRY(require(operand.channels == channels, argument, "its channels must be those of the filters"));
  return check_features<Context>(operand, argument);
}

/// Whether any of the bytes from `read`'s first to its last are among `elements` at `written`.
template <class F, class Out>
bool overlaps(const features_view<F>& read, const Out* written, std::int64_t elements) {
  if (read.rows * read.channels == 0 || elements == 0) return false;
  const auto address = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  return address(read.data) < address(written + elements) &&
         address(written) < address(read.data + (read.rows - 1) * read.stride + read.channels);
}

template <class Context, class Out>
status check_epilogue(const conv_epilogue<Out>& epilogue, const matrix_view<Out>& out) {
  RAGGED3D_TRY(
      check_optional<Context>(epilogue.bias, out.columns, "epilogue.bias", "it must have one element a channel"));
  RAGGED3D_TRY(require(
      !overlaps(features_view<Out>{epilogue.bias.data, 1, epilogue.bias.size}, out.data, out.rows * out.columns),
      "epilogue.bias", "it must not overlap the output"));
  const features_view<Out>& residual = epilogue.residual;
  if (residual.data == nullptr && residual.rows == 0 && residual.channels == 0) return {};
  RAGGED3D_TRY(check_operand<Context>(residual, out.rows, out.columns, "epilogue.residual"));
  const bool is_output = residual.data == out.data && residual.stride == out.columns;
  return require(is_output || !overlaps(residual, out.data, out.rows * out.columns), "epilogue.residual",
                 "it must be the output itself, or apart from it");
}

/// The greatest size_for(route) of the layers that take `links`: on a map, a convolution and its transpose. It is 0
/// for arguments that are not valid.
template <class Links, class T, class SizeFor>
std::size_t most_of_either_kind(const Links& links, const filters_view<T>& filters, const SizeFor& size_for) {
  if (!check_shape(links).ok() || !check_shape(filters, "filters").ok()) return 0;
  const auto route = route_of<conv_kind::either>(links, filters.kernel);
  return std::is_same_v<Links, kernel_map> ? greater(size_for(route), size_for(route.reversed())) : size_for(route);
}

template <class F, class Out>
constexpr void require_output_type() {
  static_assert(std::is_same_v<Out, F> || std::is_same_v<Out, weight_t<F>>,
                "the output must have the features' type, or float for half-precision features");
}

/// A convolution, or as `IsGradient` the gradient for its features, which takes the route and the filters backwards.
template <conv_kind Kind, bool IsGradient, class Context, class Links, class F, class Out>
status convolve(const Context& ctx, const Links& links, const features_view<F>& features,
                const filters_view<const F>& filters, const conv_options& options, const matrix_view<Out>& out,
                const conv_epilogue<Out>& epilogue) {
  require_output_type<F, Out>();
  RAGGED3D_TRY(check_links_and_filters(ctx, links, filters, "filters"));
  const auto own_route = route_of<Kind>(links, filters.kernel);
  const auto route = IsGradient ? own_route.reversed() : own_route;
  const filter_sizes sizes = IsGradient ? sizes_of(filters).transposed() : sizes_of(filters);
  const char* const result = IsGradient ? "grad_features" : "out";
  RAGGED3D_TRY(check_operand<Context>(features, route.sources(), sizes.depth, IsGradient ? "grad_out" : "features"));
  RAGGED3D_TRY(check_matrix<Context>(out, route.targets(), sizes.columns, result,
                                     "it must have a row for each site on its side, and the filters' channels"));
  const features_view<F> of_filters{filters.data, 1, sizes.elements()};
  RAGGED3D_TRY(require(
      !overlaps(features, out.data, out.rows * out.columns) && !overlaps(of_filters, out.data, out.rows * out.columns),
      result, "it must not overlap an input"));
  RAGGED3D_TRY(check_epilogue<Context>(epilogue, out));

  const filter_matrices<F> matrices{filters.data, sizes, IsGradient, route.mirrors_taps()};
  const auto add_piece = [&](const auto& piece, bool is_first, bool is_last, const auto& scratch) {
    conv_epilogue<Out> own = is_first ? epilogue : conv_epilogue<Out>{{}, {out.data, out.rows, out.columns}};
    own.relu = epilogue.relu && is_last;
    return conv_backend<Context>::convolve(
        ctx, piece, conv_job<F, Out>{features, matrices, own, out.data, options.allow_tf32}, scratch);
  };
  return budget_conv<Context, F>(route, sizes, options).run(ctx, options, add_piece);
}

template <conv_kind Kind, class Context, class Links, class F, class Out>
status filter_gradient(const Context& ctx, const Links& links, const features_view<F>& features,
                       const features_view<F>& grad_out, const conv_options& options,
                       const filters_view<Out>& grad_filters) {
  require_output_type<F, Out>();
  RAGGED3D_TRY(check_links_and_filters(ctx, links, grad_filters, "grad_filters"));
  const auto route = route_of<Kind>(links, grad_filters.kernel);
  const filter_sizes sizes = sizes_of(grad_filters);
  RAGGED3D_TRY(check_operand<Context>(features, route.sources(), sizes.depth, "features"));
  RAGGED3D_TRY(check_operand<Context>(grad_out, route.targets(), sizes.columns, "grad_out"));
  RAGGED3D_TRY(require(!overlaps(features, grad_filters.data, sizes.elements()) &&
                           !overlaps(grad_out, grad_filters.data, sizes.elements()),
                       "grad_filters", "it must not overlap an input"));

  const auto add_piece = [&](const auto& piece, bool is_first, bool /*is_last*/, const auto& scratch) {
    const filter_gradient_job<F, Out> job{features, grad_out, sizes, grad_filters.data, !is_first, options.allow_tf32};
    return conv_backend<Context>::filter_gradient(ctx, piece, job, scratch);
  };
  return budget_filter_gradient<Context, F>(route, sizes, options).run(ctx, options, add_piece);
}

}  // namespace ragged3d::detail
