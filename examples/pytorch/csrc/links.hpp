#pragma once

// A layer takes a kernel map or an edge list as some tensors and some numbers. convolution.py makes both lists.

#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>

#include <optional>

namespace ragged3d_torch {

using link_tensors = c10::List<std::optional<at::Tensor>>;

/// The numbers are the inputs, the outputs, whether it is submanifold, and the kernel's three sizes.
struct map_links {
  enum : std::size_t { block, input_splits, output_splits, count };
};

/// The numbers are the inputs, the outputs, and whether to normalise.
struct edge_links {
  enum : std::size_t { indices, row_splits, taps, importance, row_importance, input_sums, input_row_splits, count };
};

}  // namespace ragged3d_torch
