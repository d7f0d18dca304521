#include "support/edges.hpp"

using namespace testing;
using ragged3d::conv_geometry;
using ragged3d::kernel_map;
using ragged3d::status_code;

namespace {

ragged3d::status build(const map_request& asked) {
  checked_scratch scratch;
  const buffer<char> block(1 << 19);
  kernel_map map;
  return map_library{scratch}.build(asked, block.data(), block.size(), map);
}

/// Two rows of two channels on each side, with 27 taps.
struct small_layer {
  checked_scratch scratch;
  buffer<float> in{std::vector<float>(4, 1)};
  buffer<float> weights{std::vector<float>(27 * 4, 1)};
  buffer<float> result{27 * 4};
  ragged3d::features_view<float> features{in.data(), 2, 2};
  ragged3d::filters_view<const float> filters{weights.data(), {3, 3, 3}, 2, 2};
  ragged3d::matrix_view<float> out{result.data(), 2, 2};

  template <class Links>
  conv_library<Links, float> on(const Links& links) {
    return {scratch, links};
  }

  /// Of the layer and of both gradients.
  template <class Links>
  void require_errors(const Links& links, status_code code, const std::string& argument) {
    require_error(on(links).forward(features, filters, out), code, argument);
    require_error(on(links).backward(features, filters, out), code, argument);
    require_error(on(links).filters_backward(features, features, {result.data(), filters.kernel, 2, 2}), code,
                  argument);
    if (code != status_code::invalid_data || backend_space() == ragged3d::memory_space::host) {
      CHECK(result.is_unwritten());
    }
  }
};

const site_batch two_sites{{{0, 0, 0}, {0, 0, 1}}};

}  // namespace

TEST_CASE("duplicate coordinates are an error on either side, but not across items") {
  const resident<std::int32_t> twice(coords_of({{{5, -2, 0}, {9, 9, 9}, {5, -2, 0}}}));
  const resident<std::int32_t> once(coords_of(two_sites));
  require_error(build({twice.view, std::nullopt, {}}), status_code::invalid_data, "coordinates");
  require_error(build({twice.view, once.view, {}}), status_code::invalid_data, "coordinates");
  // Now every input reaches an output.
  const resident<std::int32_t> both(coords_of({{{4, -3, 0}, {9, 9, 9}}}));
  require_error(build({twice.view, both.view, {GENERATE(3, 5)}}), status_code::invalid_data, "coordinates");
  require_error(build({once.view, twice.view, {}}), status_code::invalid_data, "coordinates");
  REQUIRE_OK(build({resident<std::int32_t>(coords_of({{{1, 1, 1}}, {{1, 1, 1}}})).view, std::nullopt, {}}));
}

TEST_CASE("a bad geometry is refused, by name") {
  const resident<std::int32_t> sites(coords_of(two_sites));
  const auto refused = [&](const conv_geometry& geometry, const char* argument,
                           status_code code = status_code::invalid_argument) {
    require_error(build({sites.view, sites.view, geometry}), code, argument);
    checked_scratch scratch;
    CHECK(map_library{scratch}.map_size({sites.view, sites.view, geometry}) == 0);
    CHECK(map_library{scratch}.workspace_size(site_request{sites.view, geometry}) == 0);
  };
  refused({0}, "geometry.kernel");
  refused({{3, 3}}, "geometry.kernel");
  refused({3, {1, 0, 1}}, "geometry.stride");
  refused({3, 1, -1}, "geometry.padding");
  refused({3, 1, 0, 0}, "geometry.dilation");
  refused({33}, "geometry.kernel", status_code::limit_exceeded);
  refused({INT32_MAX}, "geometry.kernel", status_code::limit_exceeded);
  refused({3, 1, 0, INT32_MAX}, "geometry", status_code::limit_exceeded);
  require_error(build({sites.view, std::nullopt, {{3, 2, 3}}}), status_code::invalid_argument, "geometry.kernel");
  require_error(build({sites.view, std::nullopt, {INT32_MAX, 1, 0, INT32_MIN}}), status_code::invalid_argument,
                "geometry.dilation");
  require_error(build({{sites.view.data, 100'000'000}, std::nullopt, {}}), status_code::limit_exceeded, "coordinates");

  checked_scratch scratch;
  const buffer<std::int64_t> splits(2);
  lazy_buffer<std::int32_t> made;
  for (const int side : {0, 2}) {
    require_error(map_library{scratch}.sites({sites.view, {}, ragged3d::conv_grid::of_shape(side)},
                                             {splits.view(), made.allocator()}),
                  status_code::invalid_argument, "grid");
  }
}

TEST_CASE("the sides of a map must agree, and their splits be valid") {
  const resident<std::int32_t> sites(coords_of(two_sites));
  require_error(build({sites.view, resident<std::int32_t>(coords_of(two_sites, 2)).view, {}}),
                status_code::invalid_argument, "outputs");
  require_error(build({sites.view, resident<std::int32_t>(coords_of({{}, {}})).view, {}}),
                status_code::invalid_argument, "outputs");

  cloud<std::int32_t> coords = coords_of({{{0, 0, 0}}, {{0, 0, 1}}});
  const resident<std::int32_t> good(coords);
  coords.splits = GENERATE(std::vector<std::int64_t>{0, 2, 1}, std::vector<std::int64_t>{0, 1, 3},
                           std::vector<std::int64_t>{1, 1, 2}, std::vector<std::int64_t>{0, 1, -1});
  const resident<std::int32_t> bad(coords);
  require_error(build({bad.view, good.view, {}}), status_code::invalid_data, "inputs");
  require_error(build({good.view, bad.view, {}}), status_code::invalid_data, "outputs");
  checked_scratch scratch;
  const buffer<std::int64_t> splits(3);
  const buffer<std::int32_t> made(30);
  require_error(map_library{scratch}.sites_bounded({bad.view, {}}, {splits.view(), {made.data(), 10, 3}}),
                status_code::invalid_data, "inputs");
}

TEST_CASE("a map refuses a small block, and filters or rows that do not fit") {
  small_layer layer;
  layer.require_errors(kernel_map{}, status_code::invalid_argument, "map");

  const resident<std::int32_t> sites(coords_of(two_sites));
  const map_request asked{sites.view, std::nullopt, {{1, 3, 3}}};
  const held_map flat(asked);
  kernel_map unbuilt;
  require_error(map_library{layer.scratch}.build(asked, flat.block->data(), flat.block->size() - 1, unbuilt),
                status_code::invalid_argument, "block");
  const auto run = layer.on(flat.map);
  layer.filters.kernel = {3, 1, 3};
  layer.require_errors(flat.map, status_code::invalid_argument, "filters");

  layer.filters.kernel = {1, 3, 3};
  const auto refused = [](const ragged3d::status& result, const char* argument) {
    require_error(result, status_code::invalid_argument, argument);
  };
  refused(run.forward({layer.in.data(), 1, 2}, layer.filters, layer.out), "features");
  refused(run.forward({layer.in.data(), 2, 1}, layer.filters, layer.out), "features");
  refused(run.forward({nullptr, 2, 2}, layer.filters, layer.out), "features");
  refused(run.forward(layer.features, {nullptr, {1, 3, 3}, 2, 2}, layer.out), "filters");
  refused(run.forward(layer.features, layer.filters, {layer.result.data(), 2, 3}), "out");
  refused(run.forward(layer.features, layer.filters, {layer.in.data(), 2, 2}), "out");
  refused(run.forward(layer.features, layer.filters, layer.out, {{layer.in.data(), 3}}), "epilogue.bias");
  refused(run.forward(layer.features, layer.filters, layer.out, {{}, {layer.in.data(), 1, 2}}), "epilogue.residual");
  refused(run.forward(layer.features, layer.filters, layer.out, {{}, {layer.result.data() + 1, 2, 2}}),
          "epilogue.residual");
  refused(run.forward(layer.features, layer.filters, layer.out, {{layer.result.data() + 2, 2}}), "epilogue.bias");
  refused(run.forward(layer.features, {layer.result.data(), {1, 3, 3}, 2, 2}, layer.out), "out");
  refused(run.filters_backward(layer.features, {layer.result.data(), 2, 2}, {layer.result.data(), {1, 3, 3}, 2, 2}),
          "grad_filters");
  refused(run.backward({layer.in.data(), 1, 2}, layer.filters, layer.out), "grad_out");
  refused(run.filters_backward(layer.features, {layer.in.data(), 2, 1}, {layer.result.data(), {1, 3, 3}, 2, 2}),
          "grad_out");
  require_error(run.forward(layer.features, {layer.weights.data(), {1, 3, 3}, 1 << 16, 1 << 16}, layer.out),
                status_code::limit_exceeded, "filters");
  CHECK(layer.result.is_unwritten());
}

TEST_CASE("bad edges are an error that names the cause") {
  small_layer layer;
  const edge_arrays<float> good{2, {0, 1, 3}, {0, 1, 0}, {0, 26, 5}};
  const auto refused = [&](const auto& change, status_code code, const char* argument) {
    edge_arrays<float> edges = good;
    change(edges);
    layer.require_errors(held_edges<float, std::int64_t, std::int16_t>(edges).transposed(), code, argument);
  };
  refused([](auto& edges) { edges.taps.pop_back(); }, status_code::invalid_argument, "edges.taps");
  refused([](auto& edges) { edges.importance = {1}; }, status_code::invalid_argument, "edges.importance");
  refused([](auto& edges) { edges.output_importance = {1}; }, status_code::invalid_argument, "edges.output_importance");
  refused([](auto& edges) { edges.input_sums = {1}; }, status_code::invalid_argument, "edges.input_importance_sums");
  refused([](auto& edges) { edges.input_splits = {0, 1}; }, status_code::invalid_argument, "edges.input_row_splits");
  refused([](auto& edges) { edges.inputs = -1; }, status_code::invalid_argument, "edges.inputs");

  refused([](auto& edges) { edges.taps[1] = 27; }, status_code::invalid_data, "edges.taps");
  refused([](auto& edges) { edges.taps[1] = -1; }, status_code::invalid_data, "edges.taps");
  refused([](auto& edges) { edges.indices[2] = 2; }, status_code::invalid_data, "neighbors");
  refused([](auto& edges) { edges.indices[0] = -2; }, status_code::invalid_data, "neighbors");
  refused([](auto& edges) { edges.splits = {0, 3, 2}; }, status_code::invalid_data, "neighbors");
  refused([](auto& edges) { edges.splits = {0, 1, 4}; }, status_code::invalid_data, "neighbors");
  refused(
      [](auto& edges) {
        edges.normalize = true;
        edges.input_splits = {0, 2, 1};
      },
      status_code::invalid_data, "edges.input_row_splits");
  REQUIRE_OK(layer.on(held_edges<float>(good).plain()).forward(layer.features, layer.filters, layer.out));
}

TEST_CASE("an allocator's failure is an error of every convolution call, and the next call works") {
  const bool throws = GENERATE(false, true);
  small_layer layer;
  const resident<std::int32_t> sites(coords_of(two_sites));
  const map_request asked{sites.view, std::nullopt, {}};
  held_map built(asked);
  const held_edges<float> edges({2, {0, 1, 1}, {1}, {0}});
  const buffer<std::int64_t> splits(2);
  const auto fails_once = [&](const auto& call) {
    layer.scratch.failing_request = layer.scratch.requests + 1;
    layer.scratch.throws = throws;
    require_out_of_memory(layer.scratch, "allocator", call);
    REQUIRE_OK(call());
  };
  const map_library maps{layer.scratch};
  fails_once([&] { return maps.build(asked, built.block->data(), built.block->size(), built.map); });
  fails_once([&] { return maps.sites({sites.view, {}}, {splits.view(), lazy_buffer<std::int32_t>().allocator()}); });
  fails_once([&] { return layer.on(built.map).forward(layer.features, layer.filters, layer.out); });
  fails_once([&] { return layer.on(edges.plain()).backward(layer.features, layer.filters, layer.out); });
  fails_once([&] {
    return layer.on(built.map).filters_backward(layer.features, layer.features, {layer.result.data(), {3, 3, 3}, 2, 2});
  });
  require_error(maps.sites({sites.view, {}}, {splits.view(), [](std::int64_t /*count*/) { return nullptr; }}),
                status_code::out_of_memory, "sites.coords");
}

TEST_CASE(
    "a map takes at most 12 bytes a tap and row, and forward scratch nothing like taps times channels times rows") {
  checked_scratch scratch;
  const ragged3d::coords_view sites{nullptr, 100'000};
  for (const conv_geometry& geometry :
       {conv_geometry{1}, conv_geometry{{2, 1, 1}}, conv_geometry{{3, 1, 1}}, conv_geometry{5}}) {
    const std::int64_t taps = geometry.kernel.at[0] * geometry.kernel.at[1] * geometry.kernel.at[2];
    CHECK(map_library{scratch}.map_size({sites, sites, geometry}) <= static_cast<std::size_t>(12 * taps * sites.rows));
  }
  const ragged3d::filters_view<const float> filters{nullptr, {3, 3, 3}, 64, 64};
  CHECK(conv_library<kernel_map, float>{scratch, {}}.workspace_size(filters) == 0);
  dice random(1);
  const held_map large(
      {resident<std::int32_t>(coords_of({random_sites(random, 20'000, 0, 99)})).view, std::nullopt, {}});
  CHECK(conv_library<kernel_map, float>{scratch, large.map}.workspace_size(filters) < 27 * 64 * 64 * 4 + 1024);
  const ragged3d::conv_edges<float> edges{{ragged3d::equal_items(100'000), {nullptr, 400'000}}, {}, 100'000};
  CHECK(conv_library<ragged3d::conv_edges<float>, float>{scratch, edges}.workspace_size(filters) < 80 * 400'000);
}

TEST_CASE("a cap on the scratch is kept, or the call refused", "[kernels]") {
  dice random(1);
  const site_map dense({random_sites(random, 25'000, 0, 40)}, {3, 1, 1});
  const ragged3d::filters_view<const float> filters{nullptr, {3, 3, 3}, 8, 8};
  checked_scratch scratch;
  const auto size_within = [&](std::optional<std::size_t> cap) {
    return conv_library<kernel_map, float>{scratch, dense.held.map, false, {false, cap}}.backward_workspace_size(
        filters);
  };
  const std::size_t least = size_within(0);
  REQUIRE(least < size_within(std::nullopt));
  const std::size_t cap = GENERATE(false, true) ? least : (least + size_within(std::nullopt)) / 2;
  CHECK(size_within(cap) <= cap);
  check_layer<float>(random, dense.held.map, false, dense.terms, layer_on(dense.held.map, 8, 8), {false, cap});

  small_layer layer;
  const site_map pair(two_sites, {3, 1, 1});
  require_error(conv_library<kernel_map, float>{scratch, pair.held.map, false, {false, 100}}.forward(
                    layer.features, layer.filters, layer.out),
                status_code::limit_exceeded, "options.max_scratch_bytes");
}

TEST_CASE("a cap has a long edge list taken in pieces, and a bad edge in the last is still found first") {
  constexpr std::int64_t entries = 20'000;
  edge_arrays<float> edges{
      2, {0, entries / 2, entries}, std::vector<std::int32_t>(entries, 1), std::vector<std::int32_t>(entries)};
  small_layer layer;
  const auto capped = [&](const held_edges<float>& held, std::optional<std::size_t> cap) {
    return conv_library<ragged3d::conv_edges<float>, float>{layer.scratch, held.plain(), false, {false, cap}};
  };
  const held_edges<float> good(edges);
  const std::size_t cap = capped(good, std::nullopt).workspace_size(layer.filters) * 2 / 3;
  CHECK(capped(good, cap).workspace_size(layer.filters) <= cap);

  edges.taps.back() = 27;
  require_error(capped(held_edges<float>(edges), cap).forward(layer.features, layer.filters, layer.out),
                status_code::invalid_data, "edges.taps");
  CHECK((backend_space() != ragged3d::memory_space::host || layer.result.is_unwritten()));
  REQUIRE_OK(capped(good, cap).forward(layer.features, layer.filters, layer.out));
  CHECK(layer.result.read()[3] == entries);
}
