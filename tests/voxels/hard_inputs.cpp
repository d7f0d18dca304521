// Inputs that break other voxelizers.

#include <array>
#include <unordered_map>

#include "support/voxels.hpp"

using namespace testing;
using ints = std::vector<std::int32_t>;

namespace {

ints coords_of(const cloud<float>& points, const ragged3d::voxel_grid& grid) {
  voxel_scene<float> world(points, {grid, 2, 10});
  world.check_all();
  return world.expected.coords;
}

}  // namespace

TEST_CASE("cell edges are those of a true division") {
  CHECK(coords_of({{39.6799965F}, 1, 1, {}}, cubes(0.16, -39.68, 39.68)).empty());
  CHECK(coords_of({{1.3F}, 1, 1, {}}, cubes(0.1, 0, 10)) == ints{12});
  CHECK(coords_of({{-0.1F, -0.0F}, 1, 1, {}}, cubes(1)) == ints{-1, 0});
  // A grid of 2.5 cells has 3, and a point is never compared with max.
  CHECK(coords_of({{2.75F, 3, -1e-30F}, 1, 1, {}}, cubes(1, 0, 2.5)) == ints{2});
  CHECK(coords_of({{2.25F}, 1, 1, {}}, cubes(1, 0, 2.4)).empty());
}

TEMPLATE_TEST_CASE("points on and beside every edge of a grid equal the oracle", "", float, double) {
  const double size = GENERATE(0.16, 0.075, 0.1);
  cloud<TestType> points{{}, 1, 1, {}};
  for (int edge = -2; edge < 1000; ++edge) {
    const auto at = static_cast<TestType>(-39.68 + edge * size);
    points.values.insert(points.values.end(),
                         {std::nextafter(at, TestType{-100}), at, std::nextafter(at, TestType{200})});
  }
  voxel_scene<TestType> world(points, {cubes(size, -39.68, 39.68)});
  world.check_dynamic();
  world.check_lists();
}

TEST_CASE("voxels go on filling once max_voxels exist") {
  voxel_scene<float> world({{0.5, 1.5, 2.5, 0.25}, 1, 1, {}}, {cubes(1, 0, 4), 5, 2});
  world.check_all();
  CHECK(world.expected.rows == std::vector<row_list>{{0, 3}, {1}});
  CHECK(world.expected.dropped == std::vector<std::int64_t>{1});
}

TEST_CASE("grids may have more cells than 32 or 64 bits can number") {
  CHECK(coords_of({{0, 0, 0, 100, 100, 100}, 3, 3, {}}, cubes(0.03)) == ints{0, 0, 0, 3333, 3333, 3333});
  CHECK(coords_of({{2e9, -2e9, 0, 0, -2e9, 2e9, -2e9, 2e9, 2e9}, 3, 3, {}}, cubes(1)).size() == 9);
  CHECK(coords_of({{2e9, 2e9, 2e9, 0, 2e9, 2e9}, 3, 3, {}}, cubes(1, 0, 2.1e9)).size() == 6);

  dice random(1);
  cloud<float> frames = random_cloud<float>(random, spread::lattice, std::vector<std::int64_t>(32, 200));
  voxel_scene<float> world(
      frames, {{{1.0 / 1440, 1.0 / 1440, 1.0 / 41}, ragged3d::voxel_range{{0, 0, 0}, {1, 1, 1}}}, 10, 1000});
  world.check_all();
}

TEST_CASE("without a range, a cell beyond int32 is an error and the next call works") {
  voxel_scene<float> world({{0, 0, 0, 1, 1e30F, 1}, 3, 3, {}}, {cubes(1, 0, 2)});
  voxel_buffers out(world.view);
  lazy_buffer<float> means;
  require_error(world.ops.voxelize_mean(world.view, world.features(), {cubes(1)}, {out.exact(), means.allocator()}),
                ragged3d::status_code::invalid_data, "points");
  CHECK_FALSE(means.was_asked_for());
  world.check_all();
}

TEST_CASE("means far from the origin are within a unit in the last place") {
  dice random(3);
  cloud<float> patch = random_cloud<float>(random, spread::uniform, {50'000});
  for (float& value : patch.values) value += 200'000;
  voxel_scene<float> world(patch, {cubes(GENERATE(0.1, 0.5, 64.0))});
  world.check_subsample(ragged3d::reduction::mean);
}

TEST_CASE("points that are not finite lie in no voxel, and change no other") {
  dice random(4);
  const cloud<float> clean = random_cloud<float>(random, spread::uniform, {3000});
  cloud<float> spoilt = clean;
  for (int row = 0; row < 3000; row += 100) spoilt.values[3 * row + row % 3] = row % 200 == 0 ? NAN : -INFINITY;
  voxel_scene<float> world(spoilt, {GENERATE(cubes(0.1), cubes(0.1, 0, 1)), 8, 2000});
  world.check_all();
  CHECK(std::count(world.expected.point_voxels.begin(), world.expected.point_voxels.end(), -1) == 30);
}

TEST_CASE("no points, no items, and no point in range all succeed") {
  const cloud<float> points =
      GENERATE(cloud<float>{{}, 3, 3, {}}, cloud<float>{{}, 3, 3, {0}}, cloud<float>{{}, 3, 3, {0, 0, 0}},
               cloud<float>{{1, 1, 1}, 3, 3, {0}}, cloud<float>{{9, 9, 9, -1, 0, 0}, 3, 3, {0, 2, 2}});
  voxel_scene<float> world(points, {cubes(1, 0, 2), 4, 4});
  REQUIRE(world.voxel_count() == 0);
  world.check_all(GENERATE(0, 5), ragged3d::reduction::mean, true);
}

TEST_CASE("very full voxels keep their order", "[kernels]") {
  // One voxel, a few that are interleaved, and a few hundred: from three rounds of merging down to none.
  const double size = GENERATE(2.0, 0.5, 0.2);
  dice random(5);
  voxel_scene<float> world(random_cloud<float>(random, spread::uniform, {70'000, 5'000}),
                           {cubes(size), GENERATE(10, 70'000)});
  world.check_lists();
  world.check_subsample(ragged3d::reduction::max);
}

TEST_CASE("70,000 tiny items, and a cloud of a million cells") {
  dice random(6);
  voxel_scene<float> tiny(random_cloud<float>(random, spread::uniform, std::vector<std::int64_t>(70'000, 3), 1, 1),
                          {cubes(0.3), 2, 2});
  tiny.check_lists(100'000);
  tiny.check_hard();
  voxel_scene<float> large(random_cloud<float>(random, spread::uniform, {300'000}), {cubes(0.01)});
  large.check_lists();
}

TEST_CASE("cells with the same hash stay apart", "[kernels]") {
  using cell = std::array<std::uint32_t, 3>;
  dice random(7);
  std::unordered_map<std::uint32_t, cell> seen;
  std::vector<cell> twins;
  for (int tries = 0; tries < 1'000'000 && twins.empty(); ++tries) {
    cell at{};
    for (std::uint32_t& index : at) index = static_cast<std::uint32_t>(random.below(1'000'000));
    const auto [entry, is_new] = seen.emplace(ragged3d::detail::portable::hash_of(at[0], at[1], at[2], 0U), at);
    if (!is_new) twins = {entry->second, at};
  }
  REQUIRE(twins.size() == 2);
  cloud<double> points;
  for (int row = 0; row < 100; ++row) {
    points.values.insert(points.values.end(), twins[row % 3 / 2].begin(), twins[row % 3 / 2].end());
  }
  voxel_scene<double> world(points, {cubes(1)});
  REQUIRE(world.voxel_count() == 2);
  world.check_lists();
}
