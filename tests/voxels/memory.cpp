// Workspace sizes, and allocators that fail.

#include "support/pooling.hpp"

using namespace testing;
using ragged3d::reduction;

TEST_CASE("an arena of the workspace size serves every form of its operator") {
  dice random(GENERATE(range(0, 4)));
  const auto rows = random.pick<std::int64_t>({10, 3000, 20'000});
  voxel_scene<float> world(random_cloud<float>(random, spread::clusters, {rows, 7}, 3, 9), {cubes(0.1, 0, 1), 4, 50});
  exact_arena for_voxels(world.ops.voxelize_workspace_size(world.view));
  exact_arena for_means(world.ops.grid_subsample_workspace_size(world.view, world.features()));
  world.scratch.lend_from(for_voxels);
  world.check_lists();
  world.check_lists(100'000);
  world.check_hard();
  world.scratch.lend_from(for_means);
  world.check_all();

  pooling_scene<float> lists(random_values<float>(random, rows, 20), 20,
                             random_lists(random, rows, random.pick({3, 50'000})));
  exact_arena for_segments(lists.ops.segment_reduce_workspace_size(lists.features(), lists.segments));
  exact_arena for_pool(lists.ops.voxel_pool_workspace_size(lists.features(), lists.count()));
  lists.scratch.lend_from(for_segments);
  lists.check(reduction::mean, false);
  lists.scratch.lend_from(for_pool);
  lists.check(reduction::mean, true);
}

TEST_CASE("the voxel family's scratch is at most 64 bytes a point, plus a constant and a little an item or voxel") {
  checked_scratch unused;
  const voxel_library<double> ops{unused};
  const std::int64_t rows = GENERATE(0, 1000, 125'000, 10'000'000, INT32_MAX);
  const std::int64_t items = GENERATE(1, 70'000);
  const std::int64_t channels = GENERATE(4, 64, 4096);
  const ragged3d::points_view<double> points{nullptr, rows, 3, 3, backend_splits(nullptr, items)};
  const ragged3d::features_view<double> features{nullptr, rows, channels};
  const auto allowed = static_cast<std::size_t>(64 * rows + 40 * items + 65'536);
  const std::size_t for_pieces = channels == 4 ? 0 : 8 << 20;
  CHECK(ops.voxelize_workspace_size(points) > 0);
  CHECK(ops.voxelize_workspace_size(points) <= allowed);
  CHECK(ops.grid_subsample_workspace_size(points, features) <= allowed + for_pieces);
  const auto for_pooling = [&](std::int64_t lists) {
    return static_cast<std::size_t>(44 * (rows + lists) + (8 << 20));
  };
  CHECK(ops.segment_reduce_workspace_size(features, {points.batch}) <= for_pooling(items));
  CHECK(ops.voxel_pool_workspace_size(features, items) <= for_pooling(items));
  CHECK(ops.voxel_pool_workspace_size(features, rows) <= allowed + for_pieces);
}

TEST_CASE("a voxelizer survives the failure of each request, and leaks nothing") {
  dice random(1);
  voxel_scene<float> world(random_cloud<float>(random, spread::uniform, {300}), {cubes(0.3), 3, 10});
  const bool throws = world.scratch.throws = GENERATE(false, true);
  const std::string failing = GENERATE("allocator", "outputs.coords", "outputs.counts", "outputs.points",
                                       "outputs.features", "outputs.point_splits", "outputs.point_rows");
  const auto fail = [&](std::int64_t /*count*/) { return throws ? throw checked_scratch::failure{} : nullptr; };
  voxel_buffers out(world.view);
  lazy_buffer<std::int64_t> splits;
  ragged3d::voxel_outputs common = out.exact();
  if (failing == "allocator") world.scratch.failing_request = 1;
  if (failing == "outputs.coords") common.coords = fail;
  if (failing == "outputs.counts") common.counts = fail;
  require_out_of_memory(world.scratch, failing, [&] {
    if (failing == "outputs.point_splits") return world.ops.voxelize(world.view, world.options, {common, fail, fail});
    if (failing == "outputs.point_rows") {
      return world.ops.voxelize(world.view, world.options, {common, splits.allocator(), fail});
    }
    if (failing == "outputs.points") return world.ops.grid_subsample(world.view, {}, {world.options}, {common, fail});
    return world.ops.hard_voxelize(world.view, world.features(), world.options, {common, fail});
  });
  world.check_all();
}

TEST_CASE("pooling survives the failure of its scratch") {
  dice random(2);
  pooling_scene<float> world(random_values<float>(random, 50, 3), 3, random_lists(random, 50, 5));
  world.scratch.throws = GENERATE(false, true);
  const bool by_owners = GENERATE(false, true);
  const decltype(world)::results out(world, reduction::sum);
  const buffer<float> gradient(150);
  world.scratch.failing_request = 1;
  require_out_of_memory(world.scratch, "allocator", [&] { return world.forward(reduction::sum, by_owners, out); });
  world.scratch.failing_request = 2;
  require_out_of_memory(world.scratch, "allocator",
                        [&] { return world.backward(reduction::sum, by_owners, out, gradient); });
  CHECK((out.reduced.is_unwritten() && gradient.is_unwritten()));
  world.check(reduction::sum, by_owners);
}
