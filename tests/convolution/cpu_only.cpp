#include "support/layers.hpp"

using namespace testing;

TEST_CASE("convolutions have the same bits on any number of threads") {
  dice random(1);
  const cloud<std::int32_t> coords = coords_of({random_sites(random, 9000, 0, 24)});
  const ragged3d::coords_view sites{coords.values.data(), coords.rows()};
  const std::vector<float> in = random_values<float>(random, sites.rows * 8);
  const std::vector<float> weights = random_values<float>(random, 27 * 8 * 8);
  // Rows of 140 edges are long enough for two levels of sums.
  const std::int64_t entries = sites.rows * GENERATE(8, 140);
  std::vector<std::int32_t> indices(entries);
  std::vector<std::uint8_t> taps(indices.size());
  for (std::int32_t& index : indices) index = static_cast<std::int32_t>(random.below(sites.rows));
  for (std::uint8_t& tap : taps) tap = static_cast<std::uint8_t>(random.below(27));
  const ragged3d::conv_edges<float> edges{
      {ragged3d::equal_items(sites.rows), {indices.data(), entries}}, {taps.data(), entries}, sites.rows};

  const auto run = [&](int threads) {
    ragged3d::thread_pool pool(threads);
    const ragged3d::cpu_context ctx{pool};
    std::vector<std::byte> block(ragged3d::kernel_map_size(ctx, sites, {}));
    ragged3d::kernel_map map;
    REQUIRE_OK(ragged3d::build_kernel_map(ctx, sites, {}, block.data(), block.size(), map));
    const ragged3d::features_view<float> features{in.data(), sites.rows, 8};
    std::vector<std::vector<float>> all;
    const auto add_gradients = [&](const auto& links) {
      REQUIRE_OK(ragged3d::sparse_conv_backward(ctx, links, features, {weights.data(), {3, 3, 3}, 8, 8}, {},
                                                {all.emplace_back(in.size()).data(), sites.rows, 8}));
      REQUIRE_OK(ragged3d::sparse_conv_filters_backward(ctx, links, features, features, {},
                                                        {all.emplace_back(weights.size()).data(), {3, 3, 3}, 8, 8}));
    };
    add_gradients(map);
    add_gradients(edges);
    return all;
  };
  CHECK((run(7) == run(1)));
}
