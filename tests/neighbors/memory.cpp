// Workspace sizes, and allocators that fail.

#include "support/searches.hpp"

using namespace testing;

TEST_CASE("an arena of the workspace size serves call after call") {
  dice random(GENERATE(range(0, 12)));
  const auto world = random_scene<float>(random, 3, 900);
  const std::int64_t queries = world->queries.rows();
  exact_arena for_knn(world->ops.knn_workspace_size(world->target(), world->query_view));
  exact_arena for_radius(world->ops.radius_search_workspace_size(world->target(), world->query_view));
  exact_arena for_build(world->ops.build_index_workspace_size(world->on_points.view));
  const buffer<char> block(static_cast<std::int64_t>(world->ops.index_size(world->on_points.view)));
  for (int call = 0; call < 2; ++call) {
    const knn_buffers<float> nearest(queries, 4);
    REQUIRE_OK(library<float>{for_knn}.knn(world->target(), world->query_view, {4}, nearest.outputs()));
    world->require_knn(nearest.read(), {4}, 50);
    radius_buffers<float> within(queries);
    REQUIRE_OK(library<float>{for_radius}.radius_search(world->target(), world->query_view, 0.1, {}, within.outputs()));
    world->require_radius(within.read(), {0.1F}, {}, 50);
    ragged3d::spatial_index<float> index;
    REQUIRE_OK(library<float>{for_build}.build_index(world->on_points.view, block.data(),
                                                     static_cast<std::size_t>(block.size()), index));
  }
}

TEST_CASE("index and scratch take at most 80 bytes a point or query, plus a constant and a little an item") {
  checked_scratch unused;
  const library<float> ops{unused};
  const std::int64_t rows = GENERATE(0, 1000, 125'000, 10'000'000, INT32_MAX);
  const std::int64_t query_rows = GENERATE(0, 1000, 125'000, 10'000'000);
  const std::int64_t items = GENERATE(1, 70'000);
  const ragged3d::points_view<float> points{nullptr, rows, 3, 3, backend_splits(nullptr, items)};
  const ragged3d::points_view<float> queries{nullptr, query_rows, 3, 3, backend_splits(nullptr, items)};
  const auto allowed = [&](std::int64_t count) { return static_cast<std::size_t>(80 * count + 40 * items + 65'536); };
  CHECK(ops.index_size(points) > 0);
  CHECK(ops.index_size(points) + ops.build_index_workspace_size(points) <= allowed(rows));
  CHECK(ops.knn_workspace_size(points, queries) <= allowed(rows + query_rows));
  CHECK(ops.radius_search_workspace_size(points, queries) <= allowed(rows + query_rows));
}

TEST_CASE("a failure of the n-th request is reported, leaks nothing, and the next call works") {
  dice random(1);
  scene<float> world(random_cloud<float>(random, spread::uniform, {300}));
  const bool throws = world.scratch.throws = GENERATE(false, true);
  const int failing = world.scratch.failing_request = GENERATE(1, 2, 3);

  // The exact form asks for scratch, then indices, then distances.
  radius_buffers<float> within(300);
  ragged3d::radius_outputs<float> outputs = within.outputs();
  const auto fail = [&](std::int64_t /*count*/) { return throws ? throw checked_scratch::failure{} : nullptr; };
  if (failing == 2) outputs.indices = fail;
  if (failing == 3) outputs.distances = fail;
  require_out_of_memory(world.scratch,
                        failing == 1   ? "allocator"
                        : failing == 2 ? "outputs.indices"
                                       : "outputs.distances",
                        [&] { return world.ops.radius_search(world.target(), world.query_view, 0.2, {}, outputs); });

  // Every other call makes one request.
  const knn_buffers<float> nearest(300, 2);
  world.scratch.failing_request = world.scratch.requests + 1;
  require_out_of_memory(world.scratch, "allocator",
                        [&] { return world.ops.knn(world.target(), world.query_view, {2}, nearest.outputs()); });
  CHECK(nearest.is_unwritten());
  const buffer<char> block(static_cast<std::int64_t>(world.ops.index_size(world.on_points.view)));
  world.scratch.failing_request = world.scratch.requests + 1;
  require_out_of_memory(world.scratch, "allocator", [&] {
    return world.ops.build_index(world.on_points.view, block.data(), static_cast<std::size_t>(block.size()),
                                 world.index);
  });

  const int requests_before = world.scratch.requests;
  world.check_knn({2});
  world.check_radius(0.2F);
  CHECK(world.scratch.requests == requests_before + 2);
}
