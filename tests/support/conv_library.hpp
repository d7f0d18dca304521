#pragma once

// As backend.hpp's library, for sparse convolution. cpu_convolution.cpp and cuda_convolution.cu each define it.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "support/backend.hpp"

namespace testing {

/// Without `outputs` the map is submanifold.
struct map_request {
  ragged3d::coords_view inputs;
  std::optional<ragged3d::coords_view> outputs;
  ragged3d::conv_geometry geometry;
};

struct site_request {
  ragged3d::coords_view given;
  ragged3d::conv_geometry geometry;
  ragged3d::conv_grid grid = ragged3d::conv_grid::unbounded();
  bool transposed = false;
};

struct map_library {
  scratch_source& scratch;
  bool waits = true;  ///< If false, calls leave their work on the stream, as a graph capture needs.

  [[nodiscard]] std::size_t map_size(const map_request& asked) const;
  [[nodiscard]] std::size_t workspace_size(const map_request& asked) const;
  [[nodiscard]] std::size_t workspace_size(const site_request& asked) const;

  ragged3d::status build(const map_request& asked, void* block, std::size_t bytes, ragged3d::kernel_map& map) const;
  ragged3d::status view(const ragged3d::kernel_map_shape& shape, const void* block, std::size_t bytes,
                        ragged3d::kernel_map& map) const;
  ragged3d::status sites(const site_request& asked, const ragged3d::site_outputs& outputs) const;
  ragged3d::status sites_bounded(const site_request& asked, const ragged3d::bounded_site_outputs& outputs) const;
};

/// `transposed` counts only for a map, since an edge list's type tells.
template <class Links, class F, class Out = F>
struct conv_library {
  using features = ragged3d::features_view<F>;
  using filters = ragged3d::filters_view<const F>;

  scratch_source& scratch;
  Links links;
  bool transposed = false;
  ragged3d::conv_options options = {};
  bool waits = true;

  [[nodiscard]] std::size_t workspace_size(const filters& weights) const;
  [[nodiscard]] std::size_t backward_workspace_size(const filters& weights) const;

  ragged3d::status forward(const features& in, const filters& weights, const ragged3d::matrix_view<Out>& out,
                           const ragged3d::conv_epilogue<Out>& epilogue = {}) const;
  ragged3d::status backward(const features& grad_out, const filters& weights,
                            const ragged3d::matrix_view<Out>& grad_in) const;
  ragged3d::status filters_backward(const features& in, const features& grad_out,
                                    const ragged3d::filters_view<Out>& grad_weights) const;
};

}  // namespace testing
