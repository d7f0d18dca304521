#include <ragged3d/ragged3d.cuh>
#include <tuple>

#include "reference/sampling.hpp"
#include "support/calls.hpp"
#include "support/cuda_backend.cuh"
#include "support/mixing.hpp"

using namespace testing;

TEST_CASE("one captured graph samples frames of any size", "[graph]") {
  constexpr std::int64_t samples = 200;
  dice random(1);
  const cloud<float> frame = random_cloud<float>(random, spread::uniform, {300'000});
  resident<float> points(frame);
  ragged3d::cuda_async_allocator pool(test_stream());
  const ragged3d::cuda_context ctx{test_stream(), pool, test_flags()};
  const buffer<std::int64_t> indices(samples);
  const graph sampling([&] { REQUIRE_OK(ragged3d::farthest_point_sample(ctx, points.view, {}, {indices.view()})); });
  for (const std::int64_t size : {0, 1000, 300'000, 1000}) {
    CAPTURE(size);
    points.splits.assign({0, size});
    sampling.replay();
    REQUIRE_OK(ctx.check());
    CHECK((indices.read() == reference::farthest_rows(frame, 0, size, samples, -1)));
  }
}

TEST_CASE("features in fp16 and bf16 equal the oracle to their rounding", "[property]") {
  const int seed = GENERATE(range(0, seed_count() / 2));
  CAPTURE(seed);
  dice random(seed);
  if (seed % 2 == 0) return check_random_mixing<channels_last<__half>, std::int32_t>(random, 0x1p-11);
  check_random_mixing<channels_first<__nv_bfloat16>, std::int32_t>(random, 0x1p-8);
}

TEST_CASE("halves are summed in float, by every way of reading their sources", "[kernels]") {
  constexpr std::int64_t many = 6912;
  mixing_scene<channels_last<__half>> ones({{0, 1}, {0, 1}, 1, many, 1, longs(many, 0), doubles(many, 1)});
  CHECK(ones.interpolate({1}) == doubles{many});
  CHECK(ones.interpolate_backward({1}) == doubles{many});

  dice random(1);
  mixing_scene<channels_first<__nv_bfloat16>> world(random_case(random, {15'000}, {GENERATE(100, 4000)}, 3, 21));
  world.check_interpolation(random, 0x1p-8);
  world.check_grouping(random, 0x1p-8);
}

TEST_CASE("one captured graph abstracts, propagates and takes gradients on frames of any size", "[graph]") {
  constexpr std::int64_t rows = 300'000;
  constexpr std::int64_t centres = 64;
  constexpr std::int64_t k = 8;
  dice random(2);
  resident<float> points(random_cloud<float>(random, spread::uniform, {rows}));
  const resident<float> sparse(random_cloud<float>(random, spread::uniform, {centres}));
  const ragged3d::features_view<float> features{sparse.values.data(), centres, 3};
  ragged3d::cuda_async_allocator pool(test_stream());
  const ragged3d::cuda_context ctx{test_stream(), pool, test_flags()};
  const buffer<std::int32_t> balls(centres * k);
  const buffer<std::int32_t> nearest(rows * 3);
  const buffer<float> weights(rows * 3);
  const buffer<float> mixed(rows * 3);
  const buffer<float> gradient(centres * 3);
  const buffer<float> of_planes(centres * 3);
  const ragged3d::matrix_view<float> in_place{weights.data(), rows, 3};
  const ragged3d::neighbors_view three{nearest.data(), rows, 3};

  const auto step = [&] {
    REQUIRE_OK(ragged3d::ball_query(ctx, points.view, sparse.view, {0.05, k}, {{balls.data(), centres, k}}));
    REQUIRE_OK(ragged3d::three_nn(ctx, sparse.view, points.view, {}, {{nearest.data(), rows, 3}, in_place}));
    REQUIRE_OK(ragged3d::inverse_distance_weights(ctx, three, in_place, ragged3d::distance_form::squared, in_place));
    REQUIRE_OK(ragged3d::three_interpolate(ctx, features, three, {weights.data(), rows, 3}, {mixed.data(), rows, 3}));
    REQUIRE_OK(ragged3d::three_interpolate_backward(ctx, channels_last<float>{mixed.data(), rows, 3}, three,
                                                    {weights.data(), rows, 3}, {gradient.data(), centres, 3}));
    REQUIRE_OK(ragged3d::three_interpolate_backward(ctx, channels_first<float>{mixed.data(), 1, 3, rows}, three,
                                                    {weights.data(), rows, 3}, {of_planes.data(), 1, 3, centres}));
  };
  const graph captured(step);
  const auto results = [&] { return std::tuple{balls.read(), gradient.read(), of_planes.read()}; };
  for (const std::int64_t size : {0, 1000, 300'000, 1000}) {
    CAPTURE(size);
    points.splits.assign({0, size});
    captured.replay();
    REQUIRE_OK(ctx.check());
    const auto replayed = results();
    step();
    REQUIRE_OK(ctx.check());
    CHECK((results() == replayed));
  }
}

// It needs 9 GB of device memory.
TEST_CASE("grouped features may have more than 2^31 elements, in either layout", "[.][huge]") {
  constexpr std::int64_t channels = 256;
  constexpr std::int64_t rows = (std::int64_t{1} << 31) / channels + 1000;
  const std::int64_t sources = GENERATE(2, 20'000);
  std::vector<std::int32_t> named(rows, -1);
  named.back() = static_cast<std::int32_t>(sources - 1);
  std::vector<float> values(sources * channels);
  values.back() = 6;
  const buffer<std::int32_t> indices(named);
  const buffer<float> features(values);
  examples::device_array<float> grouped;
  grouped.resize(rows * channels);
  ragged3d::cuda_async_allocator pool(test_stream());
  const ragged3d::cuda_context ctx{test_stream(), pool, test_flags()};
  const ragged3d::neighbors_view listed{indices.data(), rows};
  const buffer<float> gradient(features.size());
  if (GENERATE(false, true)) {
    REQUIRE_OK(ragged3d::group(ctx, channels_last<float>{features.data(), sources, channels}, listed,
                               {grouped.data(), rows, channels}));
    REQUIRE_OK(ragged3d::group_backward(ctx, channels_last<float>{grouped.data(), rows, channels}, listed,
                                        {gradient.data(), sources, channels}));
  } else {
    REQUIRE_OK(ragged3d::group(ctx, channels_first<float>{features.data(), 1, channels, sources}, listed,
                               {grouped.data(), 1, channels, rows}));
    REQUIRE_OK(ragged3d::group_backward(ctx, channels_first<float>{grouped.data(), 1, channels, rows}, listed,
                                        {gradient.data(), 1, channels, sources}));
  }
  REQUIRE_OK(ctx.check());
  CHECK(read_part(grouped.data() + rows * channels - 1, 1)[0] == 6);
  CHECK((gradient.read() == values));
}
