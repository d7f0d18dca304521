#include <ragged3d/ragged3d.cuh>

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
