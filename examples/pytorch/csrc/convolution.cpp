#include <ATen/Context.h>

#include "links.hpp"
#include "tensors.hpp"

namespace ragged3d_torch {
namespace {

ragged3d::per_axis axes_of(at::IntArrayRef given, const Tensor& coords, const char* name) {
  TORCH_CHECK_VALUE(static_cast<std::int64_t>(given.size()) == coords.size(1), name,
                    ": it must have a number for each column of the coordinates, but is ", given);
  ragged3d::per_axis axes = 1;
  for (std::size_t axis = 0; axis < given.size(); ++axis) axes.at[axis] = count_of(given[axis], name);
  return axes;
}

ragged3d::coords_view sites_of(call& in, const Tensor& coords, const char* name, const maybe_tensor& splits,
                               const char* splits_name) {
  require_shape(coords.dim() == 2 && coords.size(1) <= 3, coords, name,
                "(N, dims), with at most 3 and no batch column");
  return in.points<std::int32_t>(coords, name, splits, splits_name);
}

ragged3d::conv_geometry geometry_of(const Tensor& coords, at::IntArrayRef kernel, at::IntArrayRef stride,
                                    at::IntArrayRef padding, at::IntArrayRef dilation) {
  return {axes_of(kernel, coords, "kernel"), axes_of(stride, coords, "stride"), axes_of(padding, coords, "padding"),
          axes_of(dilation, coords, "dilation")};
}

std::tuple<Tensor, Tensor> conv_sites(const Tensor& coords, const maybe_tensor& splits, at::IntArrayRef kernel,
                                      at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation,
                                      at::OptionalIntArrayRef shape, bool transposed, maybe_count capacity) {
  call in(coords, "coords");
  const auto given = sites_of(in, coords, "coords", splits, "splits");
  const auto geometry = geometry_of(coords, kernel, stride, padding, dilation);
  const auto grid =
      shape ? ragged3d::conv_grid::of_shape(axes_of(*shape, coords, "shape")) : ragged3d::conv_grid::unbounded();
  const Tensor made_splits = in.empty<std::int64_t>(given.batch.items() + 1);
  Tensor made;
  if (capacity) {
    made = in.empty<std::int32_t>({count_of(*capacity, "capacity"), given.dims});
    const ragged3d::bounded_site_outputs outputs{as_array<std::int64_t>(made_splits), as_matrix<std::int32_t>(made)};
    throw_if_error(transposed ? ragged3d::conv_transpose_sites_bounded(in.ctx(), given, geometry, grid, outputs)
                              : ragged3d::conv_sites_bounded(in.ctx(), given, geometry, grid, outputs));
  } else {
    const ragged3d::site_outputs outputs{as_array<std::int64_t>(made_splits),
                                         in.allocating<std::int32_t>(made, given.dims)};
    throw_if_error(transposed ? ragged3d::conv_transpose_sites(in.ctx(), given, geometry, grid, outputs)
                              : ragged3d::conv_sites(in.ctx(), given, geometry, grid, outputs));
  }
  return {made, made_splits};
}

/// `sides` are the arguments that both kernel_map_size() and build_kernel_map() take.
template <class... Sides>
Tensor block_of_map(call& in, const Sides&... sides) {
  Tensor block = in.empty<std::uint8_t>(static_cast<std::int64_t>(ragged3d::kernel_map_size(in.ctx(), sides...)));
  ragged3d::kernel_map map;
  throw_if_error(ragged3d::build_kernel_map(in.ctx(), sides..., block.mutable_data_ptr(), block.numel(), map));
  return block;
}

Tensor submanifold_map(const Tensor& coords, const maybe_tensor& splits, at::IntArrayRef kernel,
                       at::IntArrayRef dilation) {
  call in(coords, "coords");
  const auto sites = sites_of(in, coords, "coords", splits, "splits");
  return block_of_map(
      in, sites,
      ragged3d::submanifold_geometry{axes_of(kernel, coords, "kernel"), axes_of(dilation, coords, "dilation")});
}

Tensor kernel_map(const Tensor& inputs, const maybe_tensor& input_splits, const Tensor& outputs,
                  const maybe_tensor& output_splits, at::IntArrayRef kernel, at::IntArrayRef stride,
                  at::IntArrayRef padding, at::IntArrayRef dilation) {
  call in(inputs, "inputs");
  const auto from = sites_of(in, inputs, "inputs", input_splits, "input_splits");
  const auto to = sites_of(in, outputs, "outputs", output_splits, "output_splits");
  return block_of_map(in, from, to, geometry_of(inputs, kernel, stride, padding, dilation));
}

/// The last arguments of a layer and its gradients. links.hpp says what they hold.
struct layer {
  const link_tensors& tensors;
  at::IntArrayRef numbers;
  bool transposed;

  [[nodiscard]] bool is_on_map() const { return tensors.size() == map_links::count; }
  [[nodiscard]] std::int64_t sources() const { return numbers.at(is_on_map() && transposed ? 1 : 0); }
  [[nodiscard]] std::int64_t targets() const { return numbers.at(is_on_map() && transposed ? 0 : 1); }

  /// Calls plain(a zero of the type, links, options) or transpose(the same), which give a status.
  template <class Plain, class Transpose>
  void run(call& in, const Tensor& typed, const char* name, const Plain& plain, const Transpose& transpose) const {
    const ragged3d::conv_options options{
        at::globalContext().float32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL) ==
        at::Float32Precision::TF32};
    require_shape(typed.dim() == 2, typed, name, "(sites, channels)");
    with_feature_type(typed, name, [&](auto zero) {
      using W = ragged3d::weight_t<decltype(zero)>;
      if (is_on_map()) {
        return throw_if_error(transposed ? transpose(zero, map(in), options) : plain(zero, map(in), options));
      }
      if (!transposed) {
        return throw_if_error(plain(zero, edges<ragged3d::conv_edges, W>(in, "input_importance", sources()), options));
      }
      auto listed = edges<ragged3d::transpose_edges, W>(in, "output_importance", targets());
      listed.input_importance_sums = in.vector<W>(tensors[edge_links::input_sums], "input_importance_sums", sources());
      listed.input_row_splits =
          in.vector<std::int64_t>(tensors[edge_links::input_row_splits], "input_row_splits", sources() + 1);
      throw_if_error(transpose(zero, listed, options));
    });
  }

 private:
  [[nodiscard]] Tensor required(std::size_t place) const {
    const maybe_tensor tensor = tensors.get(place);
    TORCH_CHECK_VALUE(tensor, "links: a tensor that it needs is None");
    return *tensor;
  }

  ragged3d::kernel_map map(call& in) const {
    const auto block = in.array<std::uint8_t>(required(map_links::block), "links");
    const ragged3d::kernel_map_shape shape{
        numbers.at(0), numbers.at(1), {numbers.at(3), numbers.at(4), numbers.at(5)}, numbers.at(2) != 0};
    ragged3d::kernel_map viewed;
    throw_if_error(ragged3d::view_kernel_map(in.ctx(), shape, block.data, block.size, viewed));
    return viewed;
  }

  template <template <class> class Edges, class W>
  Edges<W> edges(call& in, const char* row_importance, std::int64_t its_rows) const {
    const auto lists = in.segments(required(edge_links::row_splits), required(edge_links::indices), "indices");
    const Tensor taps = required(edge_links::taps);
    ragged3d::tap_array_view tap_view;
    with_type<std::uint8_t, std::int16_t, std::int32_t, std::int64_t>(taps, "taps", [&](auto tap) {
      tap_view = {in.vector<decltype(tap)>(taps, "taps", lists.rows.size).data, lists.rows.size};
    });
    return {lists,
            tap_view,
            sources(),
            in.vector<W>(tensors[edge_links::importance], "importance", lists.rows.size),
            in.vector<W>(tensors[edge_links::row_importance], row_importance, its_rows),
            numbers.at(2) != 0};
  }
};

template <class F>
ragged3d::filters_view<F> filters_of(F* data, const Tensor& filters) {
  require_shape(filters.dim() >= 3 && filters.dim() <= 5, filters, "filters", "(*kernel, in_channels, out_channels)");
  const auto size_on = [&](std::int64_t axis) { return axis < filters.dim() - 2 ? filters.size(axis) : 1; };
  return {data, {size_on(0), size_on(1), size_on(2)}, filters.size(-2), filters.size(-1)};
}

template <class F>
ragged3d::filters_view<const F> read_filters(call& in, const Tensor& filters) {
  return filters_of(in.array<F>(filters, "filters").data, filters);
}

/// An overloaded function of the library, as an object.
#define RAGGED3D_TORCH_FUNCTION(name) [](const auto&... arguments) { return ragged3d::name(arguments...); }

Tensor sparse_conv(const Tensor& features, const Tensor& filters, const maybe_tensor& bias,
                   const maybe_tensor& residual, bool relu, const link_tensors& links, at::IntArrayRef link_numbers,
                   bool transposed) {
  call in(features, "features");
  const layer on{links, link_numbers, transposed};
  Tensor out;
  const auto by = [&](auto function) {
    return [&, function](auto zero, const auto& linked, const ragged3d::conv_options& options) {
      using F = decltype(zero);
      const auto matrices = read_filters<F>(in, filters);
      ragged3d::conv_epilogue<F> epilogue{in.vector<F>(bias, "bias", matrices.out_channels), {}, relu};
      out = in.empty<F>({on.targets(), matrices.out_channels});
      if (residual) {
        require_shape(residual->sizes() == out.sizes(), *residual, "residual", "that of the result");
        epilogue.residual = in.rows<F>(*residual, "residual");
      }
      return function(in.ctx(), linked, in.rows<F>(features, "features"), matrices, options, as_matrix<F>(out),
                      epilogue);
    };
  };
  on.run(in, features, "features", by(RAGGED3D_TORCH_FUNCTION(sparse_conv)),
         by(RAGGED3D_TORCH_FUNCTION(sparse_conv_transpose)));
  return out;
}

Tensor sparse_conv_backward(const Tensor& grad, const Tensor& filters, const link_tensors& links,
                            at::IntArrayRef link_numbers, bool transposed) {
  call in(grad, "grad");
  const layer on{links, link_numbers, transposed};
  Tensor grad_features;
  const auto by = [&](auto function) {
    return [&, function](auto zero, const auto& linked, const ragged3d::conv_options& options) {
      using F = decltype(zero);
      const auto matrices = read_filters<F>(in, filters);
      grad_features = in.empty<F>({on.sources(), matrices.in_channels});
      return function(in.ctx(), linked, in.rows<F>(grad, "grad"), matrices, options, as_matrix<F>(grad_features));
    };
  };
  on.run(in, grad, "grad", by(RAGGED3D_TORCH_FUNCTION(sparse_conv_backward)),
         by(RAGGED3D_TORCH_FUNCTION(sparse_conv_transpose_backward)));
  return grad_features;
}

Tensor sparse_conv_filters_backward(const Tensor& grad, const Tensor& features, at::IntArrayRef shape,
                                    const link_tensors& links, at::IntArrayRef link_numbers, bool transposed) {
  call in(grad, "grad");
  Tensor grad_filters;
  const auto by = [&](auto function) {
    return [&, function](auto zero, const auto& linked, const ragged3d::conv_options& options) {
      using F = decltype(zero);
      grad_filters = in.empty<F>(shape);
      return function(in.ctx(), linked, in.rows<F>(features, "features"), in.rows<F>(grad, "grad"), options,
                      filters_of(as_array<F>(grad_filters).data, grad_filters));
    };
  };
  layer{links, link_numbers, transposed}.run(in, grad, "grad",
                                             by(RAGGED3D_TORCH_FUNCTION(sparse_conv_filters_backward)),
                                             by(RAGGED3D_TORCH_FUNCTION(sparse_conv_transpose_filters_backward)));
  return grad_filters;
}

RAGGED3D_TORCH_KERNELS(RAGGED3D_TORCH_KEY, library) {
  library.impl("conv_sites", conv_sites);
  library.impl("submanifold_map", submanifold_map);
  library.impl("kernel_map", kernel_map);
  library.impl("sparse_conv", sparse_conv);
  library.impl("sparse_conv_backward", sparse_conv_backward);
  library.impl("sparse_conv_filters_backward", sparse_conv_filters_backward);
}

}  // namespace
}  // namespace ragged3d_torch
