#include "support/sites.hpp"

#include <set>

namespace testing {

cloud<std::int32_t> coords_of(const site_batch& sites, int dims, std::int64_t spare_rows, int spare_columns) {
  cloud<std::int32_t> coords{{}, dims + spare_columns, dims, {0}};
  for (const auto& item : sites) {
    for (const reference::cell& site : item) {
      coords.values.insert(coords.values.end(), site.begin(), site.begin() + dims);
      coords.values.insert(coords.values.end(), spare_columns, static_cast<std::int32_t>(coords.values.size()));
    }
    coords.splits.push_back(coords.rows());
  }
  coords.values.insert(coords.values.end(), spare_rows * coords.columns, 1);
  return coords;
}

site_batch sites_of(const std::vector<std::int32_t>& coords, const std::vector<std::int64_t>& splits, int dims) {
  site_batch sites(splits.size() - 1);
  for (std::size_t item = 0; item < sites.size(); ++item) {
    for (std::int64_t row = splits[item]; row < splits[item + 1]; ++row) {
      std::copy_n(&coords.at(row * dims), dims, sites[item].emplace_back().begin());
    }
  }
  return sites;
}

std::vector<reference::cell> random_sites(dice& random, std::int64_t count, std::int64_t lowest, std::int64_t side,
                                          int dims) {
  std::set<reference::cell> seen;
  std::vector<reference::cell> sites;
  for (std::int64_t i = 0; i < count; ++i) {
    reference::cell site{};
    for (int axis = 0; axis < dims; ++axis) site[axis] = lowest + random.below(side);
    if (seen.insert(site).second) sites.push_back(site);
  }
  return sites;
}

ragged3d::conv_geometry random_geometry(dice& random, int dims, bool is_submanifold) {
  ragged3d::conv_geometry geometry{1};
  for (int axis = 0; axis < dims; ++axis) {
    const int kernel = is_submanifold ? random.pick({1, 3, 3, 3, 5}) : random.pick({1, 2, 2, 3, 3, 4, 5});
    const int dilation = random.pick({1, 1, 1, 2, 3, 6});
    geometry.kernel.at[axis] = kernel;
    geometry.dilation.at[axis] = dilation;
    geometry.stride.at[axis] = is_submanifold ? 1 : random.pick({1, 2, 2, 3, 4});
    geometry.padding.at[axis] = is_submanifold ? kernel / 2 * dilation : random.pick({0, 0, 1, 2, 7});
  }
  return geometry;
}

site_batch made_sites(const site_request& asked) {
  checked_scratch unused;
  exact_arena arena(map_library{unused}.workspace_size(asked));
  const buffer<std::int64_t> splits(asked.given.batch.items() + 1);
  lazy_buffer<std::int32_t> coords;
  REQUIRE_OK(map_library{arena}.sites(asked, {splits.view(), coords.allocator()}));
  REQUIRE(static_cast<std::int64_t>(coords.read().size()) == splits.read().back() * asked.given.dims);
  return sites_of(coords.read(), splits.read(), asked.given.dims);
}

held_map::held_map(const map_request& asked) {
  checked_scratch unused;
  const std::size_t bytes = map_library{unused}.map_size(asked);
  exact_arena arena(map_library{unused}.workspace_size(asked));
  block = std::make_unique<buffer<char>>(static_cast<std::int64_t>(bytes));
  REQUIRE_OK(map_library{arena}.build(asked, block->data(), bytes, map));
}

using resident_coords = resident<std::int32_t>;

site_map::site_map(const site_batch& inputs, const site_batch& outputs, const ragged3d::conv_geometry& geometry)
    : held({resident_coords(coords_of(inputs)).view, resident_coords(coords_of(outputs)).view, geometry}),
      terms(reference::dense_terms(inputs, outputs, geometry)) {}

site_map::site_map(const site_batch& sites, const ragged3d::conv_geometry& geometry)
    : held({resident_coords(coords_of(sites)).view, std::nullopt, geometry}),
      terms(reference::dense_terms(sites, sites, geometry)) {}

}  // namespace testing
