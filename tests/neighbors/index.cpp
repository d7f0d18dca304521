#include <cmath>
#include <type_traits>

#include "support/searches.hpp"

using namespace testing;

static_assert(std::is_trivially_copyable_v<ragged3d::spatial_index<float>>);
static_assert(std::is_trivially_copyable_v<ragged3d::points_view<float>>);
static_assert(std::is_trivially_copyable_v<ragged3d::knn_outputs<float>>);
static_assert(std::is_trivially_copyable_v<ragged3d::bounded_radius_outputs<float>>);

TEST_CASE("one index serves every metric, k and radius") {
  dice random(1);
  scene<double> world(random_cloud<double>(random, spread::clusters, {3000, 40}),
                      random_cloud<double>(random, spread::uniform, {90, 9}));
  world.build_index();
  const std::vector<char> built = world.block->read();
  for (const auto metric : {ragged3d::metric::l1, ragged3d::metric::l2, ragged3d::metric::linf}) {
    world.check_knn({1, metric});
    world.check_knn({50, metric});
    world.check_radius(0.05, {metric});
    world.check_radius(0.5, {metric});
  }
  CHECK((world.block->read() == built));
}

TEST_CASE("an index keeps its own copy, so the array it came from can hold the next queries") {
  dice random(2);
  scene<float> world(random_cloud<float>(random, spread::uniform, {500}));
  world.build_index();
  world.queries = random_cloud<float>(random, spread::uniform, {500});
  world.on_points.values.assign(world.queries.values);
  world.check_knn({5});
}

TEST_CASE("a copy of an index's block can be viewed again") {
  dice random(4);
  scene<float> world(random_cloud<float>(random, spread::clusters, {3000, 40}));
  const std::size_t bytes = world.ops.index_size(world.on_points.view);
  const buffer<char> room(static_cast<std::int64_t>(bytes) + 256);
  world.block = std::make_unique<buffer<char>>(room.size());
  char* const copy = at_offset(*world.block, 192);
  ragged3d::spatial_index<float> built;
  REQUIRE_OK(world.ops.build_index(world.on_points.view, at_offset(room, 64), bytes, built));
  copy_bytes(copy, at_offset(room, 64), bytes);
  require_error(world.ops.view_index(world.on_points.view, copy, bytes - 1, world.index),
                ragged3d::status_code::invalid_argument, "block");
  REQUIRE_OK(world.ops.view_index(world.on_points.view, copy, bytes, world.index));
  world.check_knn({5});
}

TEST_CASE("the index holds the tree with the most nodes that its rule allows") {
  // Each halving of space parts one point from the rest, which would make a leaf of every point.
  cloud<double> chains{{}, 1, 1, {0}};
  const int length = GENERATE(33, 41, 900);
  for (int item = 0; item < 40; ++item) {
    for (int link = 0; link < length; ++link) chains.values.push_back(std::ldexp(1.0, link - length / 2));
    chains.splits.push_back(chains.rows());
  }
  scene<double> world(chains);
  world.build_index();
  world.check_knn({3}, 300);
}

TEMPLATE_TEST_CASE("deep trees are right for every spread", "", float, double) {
  const int kind = GENERATE(range(0, static_cast<int>(spread::count)));
  CAPTURE(kind);
  dice random(kind);
  scene<TestType> world(random_cloud<TestType>(random, static_cast<spread>(kind), {50'000, 0, 21'000}));
  world.check_knn({10}, 100);
  world.check_radius(static_cast<TestType>(1e-6), {ragged3d::metric::l2, false, /*ignore_query_point=*/true}, 100);
}

TEST_CASE("unsorted rows come in the same order every time") {
  dice random(3);
  scene<float> world(random_cloud<float>(random, spread::lattice, {30'000}));
  const auto first = world.radius_search(0.06);
  for (int run = 0; run < 5; ++run) CHECK((world.radius_search(0.06) == first));
}
