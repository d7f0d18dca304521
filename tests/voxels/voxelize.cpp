#include "support/voxels.hpp"

using namespace testing;
using ints = std::vector<std::int32_t>;
using longs = std::vector<std::int64_t>;

TEST_CASE("hard voxelization numbers voxels by first appearance, pads with zeros, and gives z, y, x") {
  voxel_scene<float> world({{2.5, 0.5, 1.5, 7, 0.5, 0.5, 0.5, 8, 2.25, 0.25, 1.25, 9, 9, 9, 9, 10}, 4, 3, {}},
                           {cubes(1, 0, 4), 2});
  voxel_buffers out(world.view);
  lazy_buffer<float> dense;
  REQUIRE_OK(world.ops.hard_voxelize(world.view, world.features(), world.options, {out.exact(), dense.allocator()}));
  CHECK(out.coords.read() == ints{1, 0, 2, 0, 0, 0});
  CHECK(out.counts.read() == ints{2, 1});
  CHECK(out.point_voxels.read() == ints{0, 1, 0, -1});
  CHECK(out.row_splits.read() == longs{0, 2});
  CHECK(dense.read() == std::vector<float>{2.5, 0.5, 1.5, 7, 2.25, 0.25, 1.25, 9, 0.5, 0.5, 0.5, 8, 0, 0, 0, 0});
}

TEST_CASE("batch items have their own voxels and their own caps") {
  voxel_scene<double> world({{0, 1, 2, 0, 2, 2, 1, 0, 5}, 1, 1, {0, 4, 4, 8}},
                            {cubes(1), 1, 2, ragged3d::index_origin::item});
  voxel_buffers<std::int64_t> out(world.view);
  lazy_buffer<std::int64_t> splits;
  lazy_buffer<std::int64_t> rows;
  REQUIRE_OK(world.ops.voxelize(world.view, world.options, {out.exact(), splits.allocator(), rows.allocator()}));
  CHECK(out.row_splits.read() == longs{0, 2, 2, 4});
  CHECK(out.coords.read() == ints{0, 1, 2, 1});
  CHECK(out.dropped.read() == longs{1, 0, 1});
  CHECK(out.point_voxels.read() == longs{0, 1, -1, 0, 0, 0, 1, -1, -1});
  CHECK(splits.read() == longs{0, 1, 2, 3, 4});
  CHECK(rows.read() == longs{0, 1, 0, 2});
}

TEST_CASE("the optional outputs and the features can be left out") {
  voxel_scene<float> world({{0.25, 3, 0.75}, 1, 1, {}}, {cubes(1)});
  const buffer<std::int64_t> row_splits(2);
  lazy_buffer<float> centroids;
  REQUIRE_OK(world.ops.grid_subsample(world.view, {}, {world.options}, {{row_splits.view()}, centroids.allocator()}));
  CHECK(centroids.read() == std::vector<float>{0.5, 3});

  const buffer<std::int32_t> coords(3);
  const buffer<float> fixed(3);
  REQUIRE_OK(world.ops.grid_subsample_bounded(world.view, {}, {world.options},
                                              {{row_splits.view(), {coords.data(), 3, 1}}, {fixed.data(), 3, 1}}));
  CHECK(coords.read() == ints{0, 3, -1});
  CHECK(fixed.read() == std::vector<float>{0.5, 3, 0});
}

TEST_CASE("a dense batch needs no splits") {
  dice random(1);
  voxel_scene<float> world(random_cloud<float>(random, spread::uniform, {700, 700, 700}), {cubes(0.2, 0, 1), 4, 100});
  world.view.batch = ragged3d::equal_items(3);
  world.check_all();
}

TEST_CASE("voxels of many or wide points are padded too", "[kernels]") {
  dice random(2);
  const auto [columns, max_points] = GENERATE(std::pair{4, 300}, std::pair{67, 40}, std::pair{160, 3});
  voxel_scene<float> world(random_cloud<float>(random, spread::clusters, {500, 300}, 3, columns),
                           {cubes(0.1, 0, 1), max_points, 50});
  world.check_all(world.voxel_count() + 5, ragged3d::reduction::max, GENERATE(false, true));
}

namespace {

ragged3d::voxel_options random_options(dice& random, spread kind) {
  ragged3d::voxel_options options;
  const double scale = random.pick({0.003, 0.0625, 0.1, 0.3, 2.0});
  for (double& size : options.grid.size) size = random.one_in(2) ? scale : scale * (0.5 + random.unit());
  if (kind == spread::scales || kind == spread::strays || !random.one_in(3)) {
    ragged3d::voxel_range& range = options.grid.range.emplace();
    for (int axis = 0; axis < 3; ++axis) {
      range.min[axis] = random.pick({0.0, -0.7, 0.125, -1e4});
      range.max[axis] = std::max(random.pick({0.8, 1.0, 1e4}), range.min[axis] + options.grid.size[axis]);
    }
  }
  options.grid.order = random.pick({ragged3d::axis_order::zyx, ragged3d::axis_order::xyz});
  if (!random.one_in(4)) options.max_points = random.pick({0, 1, 3, 10, 35});
  if (!random.one_in(4)) options.max_voxels = random.pick({0, 1, 20, 300, 100'000});
  options.origin = random.pick({ragged3d::index_origin::packed, ragged3d::index_origin::item});
  return options;
}

template <class T, class Index>
void check_random_scene(dice& random, int seed) {
  const auto kind = static_cast<spread>(random.below(static_cast<std::int64_t>(spread::count)));
  const int dims = random.pick({1, 2, 3, 3});
  // Now and then, more items than a block has threads, or enough rows for many blocks and for long lists.
  const auto [items, rows] = seed % 8 == 6   ? std::pair{600, 20}
                             : seed % 8 == 7 ? std::pair{3, 12'000}
                                             : std::pair{random.pick({1, 1, 2, 5}), 900};
  cloud<T> points = awkward_cloud<T>(random, kind, items, rows, dims);
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(points.values.size()); ++i) {
    if (i % points.columns >= dims && !random.one_in(200)) points.values[i] = static_cast<T>(random.below(9) - 4);
  }
  ragged3d::voxel_options options = random_options(random, kind);
  if (rows > 900 && !options.max_points && options.max_voxels.value_or(INT64_MAX) > 20) options.max_voxels = 20;
  voxel_scene<T, Index> world(points, options, aligned_guard + (random.one_in(3) ? sizeof(T) : 0));
  if (random.one_in(4)) world.channels = random.below(points.columns);
  const std::int64_t capacity =
      random.one_in(3) ? random.below(world.voxel_count() + 1) : world.voxel_count() + random.below(40);
  const ragged3d::reduction reduction = random_reduction(random);
  world.check_all(capacity, reduction, random.one_in(2));
}

}  // namespace

TEST_CASE("every voxelizer equals the serial oracle on random scenes", "[property]") {
  const int seed = GENERATE(range(0, seed_count()));
  CAPTURE(seed);
  dice random(seed);
  if (random.one_in(3)) return check_random_scene<double, std::int64_t>(random, seed);
  check_random_scene<float, std::int32_t>(random, seed);
}
