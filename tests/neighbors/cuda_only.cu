#include <ragged3d/ragged3d.cuh>

#include "support/cuda_backend.cuh"
#include "support/device_array.cuh"
#include "support/searches.hpp"

using namespace testing;
using ragged3d::status_code;

TEST_CASE("one captured graph serves frames of any size", "[graph]") {
  constexpr std::int64_t capacity = 300'000;
  dice random(1);
  scene<float> frame(random_cloud<float>(random, spread::uniform, {capacity}));
  const std::size_t bytes = frame.ops.radius_search_workspace_size(frame.target(), frame.query_view);
  const buffer<char> block(static_cast<std::int64_t>(bytes));
  ragged3d::arena_allocator arena(block.data(), bytes);
  ragged3d::cuda_async_allocator pool(test_stream());
  const ragged3d::cuda_context ctx = GENERATE(false, true) ? ragged3d::cuda_context{test_stream(), pool, test_flags()}
                                                           : ragged3d::cuda_context{test_stream(), arena, test_flags()};
  const knn_buffers<float> nearest(capacity, 4);
  const bounded_buffers<float> within(capacity, 4 * capacity);
  const graph searches([&] {
    REQUIRE_OK(ragged3d::knn(ctx, frame.query_view, frame.query_view, {4}, nearest.outputs()));
    REQUIRE_OK(ragged3d::radius_search_bounded(ctx, frame.query_view, frame.query_view, 0.01, {}, within.outputs()));
  });

  for (const std::int64_t size : {0, 1000, 300'000, 1000}) {
    CAPTURE(size);
    frame.points.splits = frame.queries.splits = {0, size};
    frame.on_points.splits.assign(frame.points.splits);
    searches.replay();
    REQUIRE_OK(ctx.check());
    CHECK((nearest.read() == frame.knn({4})));
    CHECK((within.read() == frame.radius_search(0.01)));
    frame.require_knn(nearest.read(), {4}, 100);
  }
}

TEST_CASE("flags stay set until check() reports them") {
  scene<float> line({{0, 1, 2}, 1, 1, {}});
  ragged3d::cuda_async_allocator pool(test_stream());
  const ragged3d::cuda_context ctx{test_stream(), pool, test_flags()};
  const bounded_buffers<float> too_small(3, 2);
  const knn_buffers<float> nearest(3, 1);
  REQUIRE_OK(ragged3d::radius_search_bounded(ctx, line.query_view, line.query_view, 1.0, {}, too_small.outputs()));
  REQUIRE_OK(ragged3d::knn(ctx, line.query_view, line.query_view, {1}, nearest.outputs()));
  require_error(ctx.check(), status_code::capacity_exceeded, "outputs");
  REQUIRE_OK(ctx.check());
}

TEST_CASE("a CUDA call refuses a missing flag word and an index that the CPU built") {
  scene<float> line({{0, 1, 2}, 1, 1, {}});
  const knn_buffers<float> out(3, 1);
  const ragged3d::cuda_context flagless{test_stream(), line.scratch, nullptr};
  require_error(ragged3d::knn(flagless, line.query_view, line.query_view, {1}, out.outputs()),
                status_code::invalid_argument, "flags");
  require_error(flagless.check(), status_code::invalid_argument, "flags");

  const ragged3d::points_view<float> on_host{line.points.values.data(), 3, 1};
  std::vector<char> block(ragged3d::index_size(ragged3d::cpu_context{}, on_host));
  REQUIRE_OK(ragged3d::build_index(ragged3d::cpu_context{}, on_host, block.data(), block.size(), line.index));
  require_error(line.ops.knn(line.index, line.query_view, {1}, out.outputs()), status_code::invalid_argument, "index");
  CHECK(out.is_unwritten());
}

TEST_CASE("host memory is refused unless the device can read it") {
  scene<float> line({{0, 1, 2}, 1, 1, {}});
  int reads_host_memory = 0;
  throw_if_failed(cudaDeviceGetAttribute(&reads_host_memory, cudaDevAttrPageableMemoryAccess, 0));
  line.on_points.view.data = line.points.values.data();
  if (reads_host_memory != 0) return line.check_knn({1});
  const knn_buffers<float> out(3, 1);
  require_error(line.ops.knn(line.target(), line.query_view, {1}, out.outputs()), status_code::invalid_argument,
                "points");
}

TEST_CASE("the stream-ordered allocator fails cleanly") {
  ragged3d::cuda_async_allocator pool(test_stream());
  CHECK(pool.allocate(std::size_t{1} << 50U, 16) == nullptr);
  CHECK(cudaGetLastError() == cudaSuccess);
  void* const block = pool.allocate(1000, 16);
  REQUIRE(block != nullptr);
  pool.deallocate(block, 1000, 16);
}

TEST_CASE("an error that the caller has dealt with changes neither the scratch nor the result") {
  dice random(2);
  scene<float> world(random_cloud<float>(random, spread::uniform, {600'000}));
  const auto fail_an_allocation = [] {
    void* block = nullptr;
    REQUIRE(cudaMalloc(&block, std::size_t{1} << 50U) == cudaErrorMemoryAllocation);
  };
  const std::size_t bytes = world.ops.radius_search_workspace_size(world.target(), world.query_view);
  fail_an_allocation();
  CHECK(world.ops.radius_search_workspace_size(world.target(), world.query_view) == bytes);
  fail_an_allocation();
  world.check_radius(0.005F, {}, 20);
}

TEST_CASE("a thread that has made no CUDA call can search") {
  scene<float> line({{0, 1, 2}, 1, 1, {}});
  const knn_buffers<float> out(3, 1);
  ragged3d::cuda_async_allocator pool(test_stream());
  const ragged3d::cuda_context ctx{test_stream(), pool, test_flags()};
  ragged3d::status result;
  std::thread([&] { result = ragged3d::knn(ctx, line.query_view, line.query_view, {1}, out.outputs()); }).join();
  REQUIRE_OK(result);
  line.require_knn(out.read(), {1});
}

// It needs 18 GB of device memory.
TEST_CASE("outputs may have more than 2^31 elements", "[.][huge]") {
  constexpr std::int64_t points = 128;
  constexpr std::int64_t queries = (std::int64_t{1} << 31) / points + 1000;
  dice random(1);
  scene<float> world(random_cloud<float>(random, spread::uniform, {points}, 1, 1),
                     random_cloud<float>(random, spread::uniform, {queries}, 1, 1));
  examples::device_array<std::int32_t> indices;
  examples::device_array<float> distances;
  examples::device_array<std::int64_t> row_splits;
  constexpr std::int64_t total = queries * points;
  const auto last_row = [&] {
    return ragged_lists({0, points}, read_part(indices.data() + total - points, points),
                        read_part(distances.data() + total - points, points))[0];
  };
  const neighbor_list<float> expected = reference::neighbors_of(world.points, world.queries, queries - 1, {});

  REQUIRE_OK(world.ops.radius_search(world.target(), world.query_view, 2.0, {},
                                     {{row_splits.resize(queries + 1), queries + 1},
                                      [&](std::int64_t count) { return indices.resize(count); },
                                      [&](std::int64_t count) { return distances.resize(count); }}));
  REQUIRE(read_part(row_splits.data() + queries, 1)[0] == total);
  neighbor_list<float> within = last_row();
  std::sort(within.begin(), within.end());
  CHECK(within == expected);

  REQUIRE_OK(world.ops.knn(world.target(), world.query_view, {points},
                           {{indices.data(), queries, points}, {distances.data(), queries, points}}));
  CHECK(last_row() == expected);
}
