// Half precision, tf32, the kernels of wide layers, graphs, and arrays of more than 2^31 elements.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <tuple>

#include "support/cuda_backend.cuh"
#include "support/edges.hpp"

using namespace testing;
using ragged3d::kernel_map;

namespace {

constexpr double half_tolerance = 1e-3;
constexpr double tf32_tolerance = 2e-3;

/// The 27 cells round the origin.
site_batch cube() {
  site_batch cells(1);
  reference::for_each_offset({3, 1, 1},
                             [&](std::int64_t /*tap*/, const reference::cell& at) { cells[0].push_back(at); });
  return cells;
}

}  // namespace

TEST_CASE("layers on random maps work in half precision and tf32", "[property]") {
  const int seed = GENERATE(range(0, seed_count()));
  check_random_map<__half>(seed, half_tolerance);
  check_random_map<__nv_bfloat16, float>(seed + 1001);
  check_random_map<float>(seed + 2002, tf32_tolerance, {true});
}

TEST_CASE("edge lists work in half precision", "[property]") {
  check_random_edges<__half, false>(GENERATE(range(0, seed_count() / 2)), 2 * half_tolerance);
}

TEST_CASE("wide layers work over many tiles, also with rows that have no pairs", "[kernels]") {
  dice random(1);
  const auto [depth, columns, kernel] =
      GENERATE(std::tuple{64, 64, 3}, std::tuple{96, 96, 5}, std::tuple{128, 264, 3}, std::tuple{264, 128, 3},
               std::tuple{40, 48, 3}, std::tuple{160, 72, 3}, std::tuple{32, 232, 3});
  const ragged3d::conv_geometry geometry{kernel, 1, kernel / 2};
  const site_map scattered({random_sites(random, 900, 0, 8 * kernel)}, {random_sites(random, 1500, 0, 10 * kernel)},
                           geometry);
  layer_case shape = layer_on(scattered.held.map, depth, columns);
  shape.has_bias = shape.has_residual = shape.has_relu = true;
  check_layer<__nv_bfloat16, float>(random, scattered.held.map, false, scattered.terms, shape);
  check_layer<float>(random, scattered.held.map, false, scattered.terms, shape);
  shape.tolerance = tf32_tolerance;
  check_layer<__half>(random, scattered.held.map, false, scattered.terms, shape);
  check_layer<float>(random, scattered.held.map, false, scattered.terms, shape, {true});
}

TEST_CASE("blocks that take several tiles each get them all right", "[kernels]") {
  dice random(2);
  const site_map many({random_sites(random, 45'000, 0, 120)}, {3, 1, 1});
  layer_case shape = layer_on(many.held.map, 40, GENERATE(40, 136));
  check_layer<float>(random, many.held.map, false, many.terms, shape);
  shape.tolerance = half_tolerance;
  check_layer<__half>(random, many.held.map, false, many.terms, shape);
}

TEST_CASE("blocks that claim tiles ahead get them all right") {
  dice random(7);
  const site_map many({random_sites(random, 320'000, 0, 200)}, {{3, 3, 1}, 1, {1, 1, 0}});
  layer_case shape = layer_on(many.held.map, 8, GENERATE(8, 136));
  shape.tolerance = half_tolerance;
  check_layer<__half>(random, many.held.map, false, many.terms, shape);
}

TEST_CASE("a busy pipeline gives the same bits every time") {
  dice random(5);
  // The smaller has its taps in slices.
  const site_batch sites{GENERATE(false, true) ? random_sites(random, 60'000, 0, 120)
                                               : random_sites(random, 4000, 0, 24)};
  const held_map many({resident<std::int32_t>(coords_of(sites)).view, std::nullopt, {}});
  const std::int64_t rows = many.map.inputs();
  const auto [depth, columns] = GENERATE(std::pair{24, 32}, std::pair{64, 64}, std::pair{40, 136});
  const buffer<__half> values(random_values<__half>(random, 60'000 * depth), aligned_guard);
  const buffer<__half> out(rows * columns, aligned_guard);
  exact_arena arena(1 << 25);
  std::vector<__half> first;
  for (int run = 0; run < seed_count(); ++run) {
    REQUIRE_OK(conv_library<kernel_map, __half>{arena, many.map}.forward(
        {values.data(), rows, depth}, {values.data(), {3, 3, 3}, depth, columns}, {out.data(), rows, columns}));
    if (run == 0) first = out.read();
    CHECK(have_same_bits(first, out.read()));
  }
}

TEST_CASE("the size query for a float gradient covers half-precision features") {
  dice random(6);
  const held_map built(
      {resident<std::int32_t>(coords_of({random_sites(random, 20'000, 0, 99)})).view, std::nullopt, {}});
  checked_scratch scratch;
  CHECK(conv_library<kernel_map, float>{scratch, built.map}.backward_workspace_size({nullptr, {3, 3, 3}, 128, 128}) >=
        conv_library<kernel_map, __half>{scratch, built.map}.backward_workspace_size({nullptr, {3, 3, 3}, 128, 128}));
}

TEST_CASE("27 x 256 products of 1 in fp16 sum to 6,912") {
  const site_map centre(cube(), {{{0, 0, 0}}}, {3, 1, 1});
  const std::int64_t columns = GENERATE(1, 128);
  const buffer<__half> ones(std::vector<__half>(27 * 256 * columns, __float2half(1)), aligned_guard);
  const buffer<__half> out(columns);
  checked_scratch scratch;
  REQUIRE_OK(conv_library<kernel_map, __half>{scratch, centre.held.map}.forward(
      {ones.data(), 27, 256}, {ones.data(), {3, 3, 3}, 256, columns}, {out.data(), 1, columns}));
  CHECK(converted<float>(out.read()) == std::vector<float>(columns, 6912));
}

TEST_CASE("half precision keeps its accuracy over 1.7 million equal terms") {
  constexpr std::int64_t depth = 65'536;
  const site_map centre(cube(), {{{0, 0, 0}}}, {3, 1, 1});
  const __half value = __float2half(0.1F);
  const buffer<__half> values(std::vector<__half>(27 * depth, value), aligned_guard);
  const buffer<__half> out(1);
  checked_scratch scratch;
  REQUIRE_OK(conv_library<kernel_map, __half>{scratch, centre.held.map}.forward(
      {values.data(), 27, depth}, {values.data(), {3, 3, 3}, depth, 1}, {out.data(), 1, 1}));
  CHECK(relative_error(out.read(), {27.0 * depth * __half2float(value) * __half2float(value)}) < half_tolerance);
}

TEST_CASE("float keeps its accuracy over the longest sums of equal terms that have one level") {
  const site_map centre(cube(), {{{0, 0, 0}}}, {3, 1, 1});
  const std::int64_t depth = GENERATE(2048, 2052);
  dice random(8);
  for (const float value : random_values<float>(random, seed_count())) {
    const buffer<float> values(std::vector<float>(27 * depth, value), aligned_guard);
    const buffer<float> out(1);
    checked_scratch scratch;
    REQUIRE_OK(conv_library<kernel_map, float>{scratch, centre.held.map}.forward(
        {values.data(), 27, depth}, {values.data(), {3, 3, 3}, depth, 1}, {out.data(), 1, 1}));
    CHECK(relative_error(out.read(), {27.0 * depth * value * value}) < 1e-5);
  }
}

TEST_CASE("a map of duplicates is flagged, and layers on it stay within their memory") {
  const resident<std::int32_t> one(coords_of({{{0, 0, 0}}}));
  const resident<std::int32_t> copies(coords_of({std::vector<reference::cell>(500, {0, 0, 0})}));
  checked_scratch scratch;
  const buffer<char> block(1 << 20);
  kernel_map map;
  require_error(map_library{scratch}.build({one.view, copies.view, {3, 1, 1}}, block.data(), block.size(), map),
                ragged3d::status_code::invalid_data, "coordinates");
  const buffer<float> values(std::vector<float>(500, 1));
  const buffer<float> out(500);
  const conv_library<kernel_map, float> run{scratch, map};
  REQUIRE_OK(run.forward({values.data(), 1, 1}, {values.data(), {3, 3, 3}, 1, 1}, {out.data(), 500, 1}));
  REQUIRE_OK(run.filters_backward({values.data(), 1, 1}, {values.data(), 500, 1}, {out.data(), {3, 3, 3}, 1, 1}));
}

TEST_CASE("one graph of sites, map, layer and gradient serves frames of any size") {
  constexpr std::int64_t rows = 300'000;
  constexpr std::int64_t depth = 64;
  dice random(3);
  const cloud<std::int32_t> all = coords_of({random_sites(random, 2 * rows, -60, 120)});
  const buffer<std::int32_t> fine(all.values);
  buffer<std::int64_t> fine_splits(std::vector<std::int64_t>{0, 0});
  const buffer<std::int32_t> coarse(3 * rows);
  const buffer<std::int64_t> coarse_splits(2);
  const buffer<__half> in(random_values<__half>(random, rows * depth), aligned_guard);
  const buffer<__half> out(rows * depth, aligned_guard);
  const buffer<__half> grad_filters(8 * depth * depth);
  const map_request asked{{fine.data(), rows, 3, 3, backend_splits(fine_splits.data(), 1)},
                          ragged3d::coords_view{coarse.data(), rows, 3, 3, backend_splits(coarse_splits.data(), 1)},
                          {2, 2}};
  exact_arena arena(1 << 28);
  const buffer<char> block(static_cast<std::int64_t>(map_library{arena}.map_size(asked)));
  const auto enqueue = [&] {
    const map_library maps{arena, false};
    conv_library<kernel_map, __half> layer{arena, {}, false, {}, false};
    const ragged3d::features_view<__half> features{in.data(), rows, depth};
    REQUIRE_OK(maps.sites_bounded({asked.inputs, asked.geometry}, {coarse_splits.view(), {coarse.data(), rows, 3}}));
    REQUIRE_OK(maps.build(asked, block.data(), block.size(), layer.links));
    REQUIRE_OK(layer.forward(features, {in.data(), {2, 2, 2}, depth, depth}, {out.data(), rows, depth}));
    REQUIRE_OK(
        layer.filters_backward(features, {out.data(), rows, depth}, {grad_filters.data(), {2, 2, 2}, depth, depth}));
  };
  const graph recorded(enqueue);
  for (const std::int64_t frame : {rows, std::int64_t{0}, std::int64_t{1000}}) {
    fine_splits.assign({0, frame});
    recorded.replay();
    const auto replayed = std::pair{out.read(), grad_filters.read()};
    enqueue();
    REQUIRE_OK(finish(arena, {}));
    CHECK(have_same_bits(replayed.first, out.read()));
    CHECK(have_same_bits(replayed.second, grad_filters.read()));
    CHECK((__half2float(replayed.first[0]) != 0) == (frame != 0));
  }
}

TEST_CASE("features and results may have more than 2^31 elements", "[.][huge]") {
  constexpr std::int64_t channels = 256;
  constexpr std::int64_t rows = (std::int64_t{1} << 31) / channels + 1000;
  cloud<std::int32_t> line{std::vector<std::int32_t>(rows), 1, 1, {}};
  for (std::int32_t i = 0; i < rows; ++i) line.values[i] = i;
  const held_map built({resident<std::int32_t>(line).view, std::nullopt, {}});

  // The filters copy the row before, and only one row is not zero. A stride of 257 takes the general kernel.
  const std::int64_t stride = GENERATE(256, 257);
  examples::device_array<__half> in;
  examples::device_array<__half> out;
  throw_if_failed(cudaMemsetAsync(in.resize(rows * stride), 0, rows * stride * sizeof(__half), test_stream()));
  dice random(4);
  const std::vector<__half> row = random_values<__half>(random, channels);
  copy_bytes(in.data() + (rows - 2) * stride, row.data(), channels * sizeof(__half));
  std::vector<float> identity(3 * channels * channels);
  for (std::int64_t i = 0; i < channels; ++i) identity[i * channels + i] = 1;
  const buffer<__half> filters(converted<__half>(identity));
  checked_scratch scratch;
  const conv_library<kernel_map, __half> layer{scratch, built.map};
  const ragged3d::features_view<__half> features{in.data(), rows, channels, stride};
  REQUIRE_OK(layer.forward(features, {filters.data(), {3}, channels, channels},
                           {out.resize(rows * channels), rows, channels}));
  CHECK(have_same_bits(read_part(out.data() + (rows - 1) * channels, channels), row));
  REQUIRE_OK(layer.filters_backward(features, {out.data(), rows, channels}, {filters.data(), {3}, channels, channels}));
  CHECK(__half2float(filters.read()[1]) == __half2float(__float2half(__half2float(row[0]) * __half2float(row[1]))));
}
