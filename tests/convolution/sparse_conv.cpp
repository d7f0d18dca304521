#include <numeric>

#include "support/edges.hpp"

using namespace testing;
using ragged3d::conv_geometry;
using ragged3d::kernel_map;

namespace {

/// One channel in and out.
std::vector<float> convolved(const kernel_map& map, bool transposed, const std::vector<float>& in,
                             const std::vector<float>& weights) {
  checked_scratch scratch;
  const buffer<float> features(in);
  const buffer<float> filters(weights);
  const buffer<float> out(transposed ? map.inputs() : map.outputs());
  REQUIRE_OK(conv_library<kernel_map, float>{scratch, map, transposed}.forward(
      {features.data(), features.size(), 1}, {filters.data(), map.kernel(), 1, 1}, {out.data(), out.size(), 1}));
  return out.read();
}

std::vector<float> one_to(int last) {
  std::vector<float> values(last);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

}  // namespace

TEST_CASE("taps are in the order of a dense convolution") {
  const site_batch voxel{{{0, 0, 0}}};
  const conv_geometry geometry{3, 1, 1};
  CHECK(convolved(site_map(voxel, geometry).held.map, false, {1}, one_to(27)) == std::vector<float>{14});

  // The output at +1 sees the voxel through its first tap, and the transpose puts tap t at t - 1.
  site_batch around(1);
  reference::for_each_offset(geometry,
                             [&](std::int64_t /*tap*/, const reference::cell& at) { around[0].push_back(at); });
  const std::vector<float> spread = convolved(site_map(voxel, around, geometry).held.map, false, {1}, one_to(27));
  CHECK(std::vector<float>(spread.rbegin(), spread.rend()) == one_to(27));
  CHECK(convolved(site_map(around, voxel, geometry).held.map, true, {1}, one_to(27)) == one_to(27));
}

TEST_CASE("kernel 4 with stride 4 goes down and up by the same taps") {
  const site_batch fine{{{0, 0, 1}, {3, 2, 1}, {-1, 0, 0}}};
  const conv_geometry geometry{4, 4};
  const resident<std::int32_t> coords(coords_of(fine));
  const site_batch coarse = made_sites({coords.view, geometry});
  REQUIRE(coarse == site_batch{{{0, 0, 0}, {-1, 0, 0}}});
  const site_map down(fine, coarse, geometry);
  CHECK(convolved(down.held.map, false, {1, 100, 1}, one_to(64)) == std::vector<float>{2 + 5800, 49});
  CHECK(convolved(down.held.map, true, {1, 10}, one_to(64)) == std::vector<float>{2, 58, 490});
}

TEMPLATE_TEST_CASE("layers on random maps equal a dense convolution", "[property]", float, double) {
  check_random_map<TestType>(GENERATE(range(0, seed_count())));
}

TEMPLATE_TEST_CASE("layers on random edge lists follow their formulas", "[property]", float, double) {
  const int seed = GENERATE(range(0, seed_count() / 2));
  check_random_edges<TestType, false>(seed);
  check_random_edges<TestType, true>(seed + 1000);
}

TEST_CASE("wide layers keep float accuracy, also where every term has one sign", "[kernels]") {
  dice random(1);
  const site_batch block{random_sites(random, 200, 0, 4)};
  const site_map full(block, {3, 1, 1});
  const std::int64_t rows = full.held.map.inputs();
  check_layer<float>(random, full.held.map, false, full.terms, layer_on(full.held.map, 300, 130));

  constexpr std::int64_t depth = 512;
  std::vector<float> in = random_values<float>(random, rows * depth);
  std::vector<float> weights = random_values<float>(random, 27 * depth * 8);
  for (std::vector<float>* values : {&in, &weights}) {
    for (float& value : *values) value += 1;
  }
  checked_scratch scratch;
  const buffer<float> features(in);
  const buffer<float> filters(weights);
  const buffer<float> out(rows * 8);
  REQUIRE_OK(conv_library<kernel_map, float>{scratch, full.held.map}.forward(
      {features.data(), rows, depth}, {filters.data(), {3, 3, 3}, depth, 8}, {out.data(), rows, 8}));
  const auto expected = reference::layer(full.terms, depth, 8, converted<double>(in), converted<double>(weights),
                                         std::vector<double>(rows * 8));
  CHECK(relative_error(out.read(), expected.out) < 2e-6);
}

TEST_CASE("a filter gradient keeps float accuracy over a million equal terms, also in the least scratch") {
  constexpr std::int32_t rows = 1'000'000;
  cloud<std::int32_t> line{std::vector<std::int32_t>(rows), 1, 1, {}};
  std::iota(line.values.begin(), line.values.end(), 0);
  const held_map built({resident<std::int32_t>(line).view, std::nullopt, {1}});
  const buffer<float> ones(std::vector<float>(rows, 1));
  const buffer<float> gradient(std::vector<float>(rows, 1e-6F));
  const buffer<float> out(1);
  checked_scratch scratch;
  conv_library<kernel_map, float> layer{scratch, built.map, false, {false, 0}};
  layer.options.max_scratch_bytes = layer.backward_workspace_size({nullptr, {1}, 1, 1});
  REQUIRE_OK(layer.filters_backward({ones.data(), rows, 1}, {gradient.data(), rows, 1}, {out.data(), {1}, 1, 1}));
  CHECK(relative_error(out.read(), {1.0}) < 1e-5);
}

TEST_CASE("a million equal terms keep float accuracy in one row, and from one input") {
  constexpr std::int32_t count = 1'000'000;
  constexpr float term = 1e-6F;
  edge_arrays<float> edges{
      2, {0, 1, count + 1}, std::vector<std::int32_t>(count + 1), std::vector<std::int32_t>(count + 1)};
  edges.indices[0] = 1;
  edges.normalize = GENERATE(false, true);
  const held_edges<float> held(edges);
  const buffer<float> values(std::vector<float>{term, term});
  const buffer<float> one(std::vector<float>{1});
  const buffer<float> out(2);
  checked_scratch scratch;
  const conv_library<ragged3d::conv_edges<float>, float> layer{scratch, held.plain()};
  const double sum = edges.normalize ? term : 1;
  REQUIRE_OK(layer.forward({values.data(), 2, 1}, {one.data(), {1}, 1, 1}, {out.data(), 2, 1}));
  CHECK(relative_error(out.read(), {term, sum}) < 1e-5);
  REQUIRE_OK(layer.backward({values.data(), 2, 1}, {one.data(), {1}, 1, 1}, {out.data(), 2, 1}));
  CHECK(relative_error(out.read(), {sum, term}) < 1e-5);
}

TEST_CASE("equal terms keep float accuracy over thousands of taps, and over the most channels") {
  const auto [taps, depth] = GENERATE(std::pair{2500, 1}, std::pair{3, 65'536}, std::pair{200, 700});
  cloud<std::int32_t> line{std::vector<std::int32_t>(taps), 1, 1, {}};
  std::iota(line.values.begin(), line.values.end(), 0);
  const resident<std::int32_t> origin(cloud<std::int32_t>{{0}, 1, 1, {}});
  const held_map built({resident<std::int32_t>(line).view, origin.view, {taps}});
  const buffer<float> features(std::vector<float>(taps * depth, 0.1F));
  const buffer<float> filters(std::vector<float>(taps * depth, 1));
  const buffer<float> out(1);
  checked_scratch scratch;
  REQUIRE_OK(conv_library<kernel_map, float>{scratch, built.map}.forward(
      {features.data(), taps, depth}, {filters.data(), {taps}, depth, 1}, {out.data(), 1, 1}));
  CHECK(relative_error(out.read(), {0.1 * taps * depth}) < 1e-5);
}

TEST_CASE("long rows of any length work among short ones", "[kernels]") {
  dice random(GENERATE(8, 9, 10));
  edge_arrays<float> edges{5, {0}, {}, {}};
  for (const std::int64_t length : {3, 127, 128, 129, 255, 256, 0, 257, 383, 384, 1, 513, 5000, 2, 700}) {
    for (std::int64_t i = 0; i < length; ++i) {
      edges.indices.push_back(length == 700 && random.one_in(5) ? -1 : static_cast<std::int32_t>(random.below(5)));
      edges.taps.push_back(static_cast<std::int32_t>(random.below(27)));
      edges.importance.push_back(static_cast<float>(0.25 + random.unit()));
    }
    edges.splits.push_back(static_cast<std::int64_t>(edges.indices.size()));
  }
  edges.normalize = random.one_in(2);
  layer_case shape{{27}, edges.inputs, edges.outputs(), 0, 0};
  vary_layer(random, shape, 67);
  const held_edges<float> held(edges);
  check_layer<float>(random, held.plain(), false, edges.terms(false), shape,
                     random_cap<float>(random, held.plain(), shape));
}

TEST_CASE("maps of many rows and items work both ways", "[kernels]") {
  dice random(2);
  site_batch inputs{random_sites(random, 6000, -12, 24)};
  while (inputs.size() < 700) inputs.push_back(random_sites(random, random.below(8), 0, 3));
  const conv_geometry geometry{3, 2, 1};
  const resident<std::int32_t> coords(coords_of(inputs));
  const site_map down(inputs, made_sites({coords.view, geometry}), geometry);
  check_layer<float>(random, down.held.map, false, down.terms, layer_on(down.held.map, 16, 32));
  check_layer<float>(random, down.held.map, true, reference::transposed(down.terms),
                     transposed(layer_on(down.held.map, 32, 5)));
}

TEST_CASE("a copy of a map's block can be viewed again, and its shape alone sizes the scratch") {
  dice random(9);
  const site_batch inputs{random_sites(random, 500, 0, 12)};
  const site_batch outputs{random_sites(random, 90, 0, 6)};
  const ragged3d::conv_geometry geometry{{3, 2, 1}, 2};
  const resident<std::int32_t> from(coords_of(inputs));
  const resident<std::int32_t> to(coords_of(outputs));
  checked_scratch scratch;
  const map_library maps{scratch};
  const std::size_t bytes = maps.map_size({from.view, to.view, geometry});
  const buffer<char> first(static_cast<std::int64_t>(bytes) + 256);
  const buffer<char> second(first.size());
  kernel_map built;
  REQUIRE_OK(maps.build({from.view, to.view, geometry}, at_offset(first, 64), bytes, built));
  copy_bytes(at_offset(second, 192), at_offset(first, 64), bytes);

  kernel_map viewed;
  constexpr auto invalid = ragged3d::status_code::invalid_argument;
  require_error(maps.view(built.shape(), second.data(), bytes - 1, viewed), invalid, "block");
  using shape = ragged3d::kernel_map_shape;
  for (const shape& wrong :
       {shape{-1, 1}, shape{1, 1, {0}}, shape{1, 2, {3}, true}, shape{1, 1, {2}, true}, shape{1 << 30, 1, {2}}}) {
    require_error(maps.view(wrong, second.data(), bytes, viewed), invalid, "shape");
  }
  REQUIRE_OK(maps.view(built.shape(), at_offset(second, 192), bytes, viewed));
  check_layer<float>(random, viewed, false, reference::dense_terms(inputs, outputs, geometry), layer_on(viewed, 4, 8));

  const conv_library<kernel_map, float> unbuilt{scratch, kernel_map(built.shape())};
  const ragged3d::filters_view<const float> filters{nullptr, built.kernel(), 4, 8};
  CHECK(unbuilt.workspace_size(filters) == conv_library<kernel_map, float>{scratch, built}.workspace_size(filters));
  require_error(unbuilt.forward({}, filters, {}), invalid, "map");
}

TEST_CASE("sites at the ends of int32 have their neighbours, and none round the other end") {
  dice random(3);
  site_batch sites{random_sites(random, 40, INT32_MIN, 4)};
  for (const reference::cell& site : random_sites(random, 40, INT32_MAX - 3, 4)) sites[0].push_back(site);
  sites[0].push_back({INT32_MIN, INT32_MAX, INT32_MAX});
  const site_map same(sites, {5, 1, 2});
  check_layer<double>(random, same.held.map, false, same.terms, layer_on(same.held.map, 2, 3));
  const conv_geometry geometry{3, 2, 1};
  site_batch coarse{reference::reached_sites(sites[0], geometry, false, nullptr)};
  coarse[0].push_back({INT32_MIN, 0, INT32_MAX});
  const site_map down(sites, coarse, geometry);
  check_layer<double>(random, down.held.map, false, down.terms, layer_on(down.held.map, 2, 3));
}

TEST_CASE("32 items on a grid of 41 x 1440 x 1440 do not see each other") {
  dice random(4);
  site_batch sites(32, {{40, 1439, 1439}, {40, 1439, 1438}, {0, 0, 0}});
  const conv_geometry geometry{3, 2, 1};
  const resident<std::int32_t> coords(coords_of(sites));
  const site_batch coarse = made_sites({coords.view, geometry, ragged3d::conv_grid::of_shape({41, 1440, 1440})});
  REQUIRE(coarse == site_batch(32, {{20, 719, 719}, {0, 0, 0}}));
  const site_map down(sites, coarse, geometry);
  check_layer<float>(random, down.held.map, false, down.terms, layer_on(down.held.map, 4, 4));
}

TEST_CASE("four layers on no sites succeed, with zero gradients") {
  dice random(5);
  const site_batch none(GENERATE(0, 1, 3));
  const resident<std::int32_t> coords(coords_of(none));
  for (int layer = 0; layer < 4; ++layer) {
    const conv_geometry geometry{3, layer % 2 + 1, 1};
    REQUIRE(made_sites({coords.view, geometry}) == none);
    const site_map empty = layer % 2 == 0 ? site_map(none, geometry) : site_map(none, none, geometry);
    check_layer<float>(random, empty.held.map, layer == 3, {}, layer_on(empty.held.map, 4, 16));
  }
}

TEST_CASE("an item with sites on one side only, and layers without channels, give just the epilogue") {
  dice random(6);
  const site_map lopsided({{{0, 0, 0}, {0, 0, 1}}, {}}, {{{0, 0, 0}}, {{0, 0, 0}}}, {3, 1, 1});
  const site_map no_inputs({{}}, {{{0, 0, 0}}}, {3, 1, 1});
  for (const site_map* each : {&lopsided, &no_inputs}) {
    layer_case shape = layer_on(each->held.map, GENERATE(0, 64), GENERATE(0, 64));
    shape.has_bias = true;
    check_layer<float>(random, each->held.map, false, each->terms, shape);
  }
}

TEST_CASE("a NaN reaches only its neighbours, and ReLU keeps it") {
  const site_map line({{{0, 0, 0}, {0, 0, 1}, {0, 0, 2}, {0, 0, 9}}}, {3, 1, 1});
  checked_scratch scratch;
  const buffer<float> features(std::vector<float>{-std::nanf(""), 1, 1, -1});
  const buffer<float> filters(std::vector<float>(27, 1));
  const buffer<float> out(4);
  REQUIRE_OK(conv_library<kernel_map, float>{scratch, line.held.map}.forward(
      {features.data(), 4, 1}, {filters.data(), {3, 3, 3}, 1, 1}, {out.data(), 4, 1}, {{}, {}, true}));
  const std::vector<float> found = out.read();
  CHECK((std::isnan(found[0]) && std::isnan(found[1])));
  CHECK(found[2] == 2);
  CHECK(found[3] == 0);
}

TEST_CASE("the residual may be the output") {
  const site_map pair({{{0, 0, 0}, {0, 0, 1}}}, {3, 1, 1});
  checked_scratch scratch;
  const buffer<float> features(std::vector<float>{1, 2});
  const buffer<float> filters(one_to(27));
  const buffer<float> out(std::vector<float>{100, -1000});
  REQUIRE_OK(conv_library<kernel_map, float>{scratch, pair.held.map}.forward(
      {features.data(), 2, 1}, {filters.data(), {3, 3, 3}, 1, 1}, {out.data(), 2, 1}, {{}, {out.data(), 2, 1}, true}));
  CHECK(out.read() == std::vector<float>{100 + 14 + 2 * 15, 0});
}

TEST_CASE("a strided layer gives the same rows and bits twenty times") {
  dice random(7);
  const site_batch inputs{random_sites(random, 3000, -10, 20)};
  const conv_geometry geometry{3, 2, 1};
  const resident<std::int32_t> coords(coords_of(inputs));
  std::vector<float> in(inputs[0].size());
  for (float& value : in) value = random.pick({1e8F, 1.0F, -1e8F});
  const auto run = [&] {
    const site_batch outputs = made_sites({coords.view, geometry});
    const held_map built({coords.view, resident<std::int32_t>(coords_of(outputs)).view, geometry});
    return std::pair{outputs, convolved(built.map, false, in, std::vector<float>(27, 1))};
  };
  const auto first = run();
  for (int i = 1; i < 20; ++i) REQUIRE((run() == first));
}
