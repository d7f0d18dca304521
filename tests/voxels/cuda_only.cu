#include <ragged3d/ragged3d.cuh>

#include "support/cuda_backend.cuh"
#include "support/pooling.hpp"

using namespace testing;
using ragged3d::reduction;

namespace {

/// Whether each is what `exact`, or a float next to it, rounds to.
template <class F>
bool same_to_rounding(const std::vector<F>& found, const std::vector<float>& exact) {
  return std::equal(found.begin(), found.end(), exact.begin(), exact.end(), [](F value, float wide) {
    return value >= F(std::nextafter(wide, -HUGE_VALF)) && value <= F(std::nextafter(wide, HUGE_VALF));
  });
}

}  // namespace

TEST_CASE("one captured graph voxelizes and pools frames of any size", "[graph]") {
  constexpr std::int64_t rows = 300'000;
  constexpr std::int64_t capacity = 20'000;
  dice random(1);
  cloud<float> frame = random_cloud<float>(random, spread::clusters, {rows});
  voxel_scene<float> world(frame, {cubes(0.005, 0, 1), 5, capacity});
  ragged3d::cuda_async_allocator pool(test_stream());
  const ragged3d::cuda_context ctx{test_stream(), pool, test_flags()};
  const voxel_buffers out(world.view, capacity);
  const buffer<float> dense(capacity * 15);
  const buffer<float> means(capacity * 3);
  const buffer<float> maxima(capacity * 3);
  const graph front_end([&] {
    REQUIRE_OK(ragged3d::hard_voxelize_bounded(ctx, world.view, world.features(), world.options,
                                               {out.bounded(), {dense.data(), capacity, 5, 3}, true}));
    REQUIRE_OK(ragged3d::voxelize_mean_bounded(ctx, world.view, world.features(), world.options,
                                               {out.bounded(), {means.data(), capacity, 3}}));
    REQUIRE_OK(ragged3d::voxel_pool(ctx, world.features(), out.point_voxels.view(), reduction::max,
                                    {{maxima.data(), capacity, 3}}));
  });

  for (const std::int64_t size : {0, 1000, 300'000, 1000}) {
    CAPTURE(size);
    frame.splits = {0, size};
    world.on_points.splits.assign(frame.splits);
    world.expected = reference::voxelize(frame, world.options);
    front_end.replay();
    REQUIRE_OK(ctx.check());
    const reference::voxels expected = world.seen_at(capacity);
    out.require_equal(expected);
    CHECK(same_bits(dense.read(), reference::padded(frame, 3, expected.rows, 5)));
    require_reduced(means.read(), frame, 3, expected.rows, reduction::mean);
    std::vector<row_list> uncapped = reference::voxelize(frame, {world.options.grid}).rows;
    uncapped.resize(capacity);
    require_reduced(maxima.read(), frame, 3, uncapped, reduction::max);
  }
}

TEMPLATE_TEST_CASE("half-precision features are summed in float", "[kernels]", __half, __nv_bfloat16) {
  using F = TestType;
  checked_scratch scratch;
  const ragged3d::cuda_context ctx{test_stream(), scratch, test_flags()};
  const buffer<F> ones(std::vector<F>(6912, F(1.0F)));
  const buffer<F> total(1);
  REQUIRE_OK(ragged3d::segment_reduce(ctx, ragged3d::features_view<F>{ones.data(), 6912, 1}, {}, reduction::sum,
                                      {{total.data(), 1, 1}}));
  CHECK(static_cast<float>(total.read()[0]) == 6912);

  // Small whole numbers are exact in every type, so the results are those for float, rounded once.
  dice random(2);
  const std::int64_t channels = GENERATE(5, 64);
  const reduction kind = GENERATE(reduction::sum, reduction::mean, reduction::max);
  pooling_scene<float> world(random_values<float>(random, 3000, channels, true), channels,
                             random_lists(random, 3000, 200));
  pooling_scene<float>::results wide(world, kind);
  const buffer<F> values(converted<F>(world.values.values), aligned_guard);
  const buffer<F> reduced(200 * channels, aligned_guard);
  REQUIRE_OK(world.forward(kind, true, wide));
  REQUIRE_OK(ragged3d::voxel_pool(ctx, ragged3d::features_view<F>{values.data(), 3000, channels}, world.owners.view(),
                                  kind, {{reduced.data(), 200, channels}, wide.outputs.winners}));
  CHECK(same_to_rounding(reduced.read(), wide.reduced.read()));

  const buffer<float> wide_gradient(values.size());
  wide.reduced.assign(converted<float>(reduced.read()));
  REQUIRE_OK(world.backward(kind, true, wide, wide_gradient));
  REQUIRE_OK(ragged3d::voxel_pool_backward(ctx, ragged3d::features_view<F>{reduced.data(), 200, channels},
                                           wide.winners_view(), world.owners.view(), kind,
                                           {values.data(), 3000, channels}));
  CHECK(same_to_rounding(values.read(), wide_gradient.read()));
}

TEST_CASE("float points may carry half-precision features") {
  dice random(3);
  voxel_scene<float> world(random_cloud<float>(random, spread::lattice, {2000}), {cubes(0.2), 4, 100});
  const ragged3d::cuda_context ctx{test_stream(), world.scratch, test_flags()};
  const buffer<__half> values(converted<__half>(world.points.values));
  voxel_buffers out(world.view);
  lazy_buffer<__half> dense;
  REQUIRE_OK(ragged3d::hard_voxelize(ctx, world.view, ragged3d::features_view<__half>{values.data(), 2000, 3},
                                     world.options, {out.exact(), dense.allocator()}));
  CHECK((converted<float>(dense.read()) == reference::padded(world.points, 3, world.expected.rows, 4)));
}

// It needs 18 GB of device memory.
TEST_CASE("features and padded voxels may have more than 2^31 elements", "[.][huge]") {
  constexpr std::int64_t channels = 256;
  constexpr std::int64_t rows = (std::int64_t{1} << 31) / channels + 1000;
  constexpr std::int64_t voxels = rows / 2;
  cloud<float> line{std::vector<float>(rows), 1, 1, {}};
  for (std::int64_t row = 0; row < rows; ++row) line.values[row] = static_cast<float>(row);
  const resident<float> points(line);
  examples::device_array<float> features;
  examples::device_array<float> result;
  throw_if_failed(cudaMemsetAsync(features.resize(rows * channels), 0, rows * channels * sizeof(float), test_stream()));
  result.resize(rows * channels);
  const auto last_of = [&](std::int64_t result_rows) {
    return read_part(result.data() + result_rows * channels - 1, 1)[0];
  };
  const float marker = 6;
  copy_bytes(features.data() + rows * channels - 1, &marker, sizeof(marker));

  ragged3d::cuda_async_allocator pool(test_stream());
  const ragged3d::cuda_context ctx{test_stream(), pool, test_flags()};
  const ragged3d::features_view<float> view{features.data(), rows, channels};
  const voxel_buffers out(points.view, voxels);
  REQUIRE_OK(ragged3d::hard_voxelize_bounded(ctx, points.view, view, {cubes(2), 2, voxels},
                                             {out.bounded(), {result.data(), voxels, 2, channels}}));
  CHECK(last_of(rows) == 6);
  REQUIRE_OK(
      ragged3d::voxel_pool(ctx, view, out.point_voxels.view(), reduction::mean, {{result.data(), voxels, channels}}));
  CHECK(last_of(voxels) == 3);
  REQUIRE_OK(ragged3d::voxel_pool_backward(ctx, ragged3d::features_view<float>{result.data(), voxels, channels}, {},
                                           out.point_voxels.view(), reduction::mean,
                                           {features.data(), rows, channels}));
  REQUIRE_OK(
      ragged3d::ragged_to_dense(ctx, view, {ragged3d::equal_items(voxels)}, 0, {result.data(), voxels, 2, channels}));
  CHECK(last_of(rows) == 1.5F);
  REQUIRE_OK(ctx.check());
}
