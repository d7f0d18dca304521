#pragma once

// Sites and kernel maps in the back end's memory.

#include <cstdint>
#include <memory>
#include <vector>

#include "reference/convolution.hpp"
#include "support/calls.hpp"
#include "support/conv_library.hpp"

namespace testing {

using reference::site_batch;

/// `spare_rows` follow the last split. They are all equal, which must not matter.
cloud<std::int32_t> coords_of(const site_batch& sites, int dims = 3, std::int64_t spare_rows = 0,
                              int spare_columns = 0);

site_batch sites_of(const std::vector<std::int32_t>& coords, const std::vector<std::int64_t>& splits, int dims);

/// Up to `count` different cells, from `lowest` on, in a cube or square of that side.
std::vector<reference::cell> random_sites(dice& random, std::int64_t count, std::int64_t lowest, std::int64_t side,
                                          int dims = 3);

/// The axes past `dims` are those of no convolution at all, as the oracles need them.
ragged3d::conv_geometry random_geometry(dice& random, int dims, bool is_submanifold);

/// By the exact form, in exactly the scratch that the size query gives.
site_batch made_sites(const site_request& asked);

/// A map, built in exactly the memory that the size queries give.
struct held_map {
  explicit held_map(const map_request& asked);

  std::unique_ptr<buffer<char>> block;
  ragged3d::kernel_map map;
};

/// A map between sites, with the terms that it must give.
struct site_map {
  site_map(const site_batch& inputs, const site_batch& outputs, const ragged3d::conv_geometry& geometry);

  /// Submanifold. The geometry must have the padding that centres it.
  site_map(const site_batch& sites, const ragged3d::conv_geometry& geometry);

  held_map held;
  std::vector<reference::term> terms;
};

}  // namespace testing
