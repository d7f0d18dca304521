#include <ragged3d/core/allocators.cuh>
#include <ragged3d/sampling/farthest_point_sample.cuh>

#include "reference/sampling.hpp"
#include "support/calls.hpp"
#include "support/cuda_backend.cuh"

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
