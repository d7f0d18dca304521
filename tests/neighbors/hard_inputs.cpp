// Kinds of input that break other libraries.

#include <cmath>
#include <cstring>

#include "support/lidar_scene.hpp"
#include "support/searches.hpp"

using namespace testing;

TEST_CASE("leaving out the own row still gives k neighbours") {
  scene<float> square({{0, 0, 1, 0, 0, 1, 1, 1}, 2, 2, {}});
  CHECK(square.knn({1, ragged3d::metric::l2, 100.0, /*exclude_self=*/true}) ==
        neighbor_lists<float>{{{1, 1}}, {{1, 0}}, {{1, 0}}, {{1, 1}}});
}

TEST_CASE("a small patch far from the origin has exact neighbours") {
  dice random(1);
  cloud<float> patch = random_cloud<float>(random, spread::uniform, {3000});
  for (std::int64_t row = 0; row < patch.rows(); ++row) patch.values[3 * row] += 200'000;
  scene<float> world(patch);
  world.check_knn({16});
  world.check_radius(0.1F);
}

TEST_CASE("points that are not finite are as good as absent") {
  dice random(2);
  const cloud<float> clean = random_cloud<float>(random, spread::uniform, {2000});
  cloud<float> spoiled{{}, 3, 3, {}};
  std::vector<std::int64_t> row_of;
  for (std::int64_t row = 0; row < clean.rows(); ++row) {
    if (row % 100 == 0) {
      spoiled.values.insert(spoiled.values.end(), {0.5F, random.pick({NAN, INFINITY, -INFINITY}), 0.5F});
    }
    row_of.push_back(spoiled.rows());
    spoiled.values.insert(spoiled.values.end(), &clean.values[3 * row], &clean.values[3 * row] + 3);
  }
  neighbor_lists<float> expected(spoiled.rows());
  const neighbor_lists<float> without = scene<float>(clean).knn({8});
  for (std::int64_t row = 0; row < clean.rows(); ++row) {
    for (const auto& [distance, neighbor] : without[row]) {
      expected[row_of[row]].emplace_back(distance, row_of[neighbor]);
    }
  }
  scene<float> world(spoiled);
  CHECK((world.knn({8}) == expected));
  world.check_radius(INFINITY, {}, 50);
}

TEST_CASE("a cloud with no finite point has no neighbours") {
  scene<float> world({std::vector<float>(15'000, NAN), 3, 3, {}}, {{0, 0, 0}, 3, 3, {}});
  CHECK(world.knn({4}) == neighbor_lists<float>(1));
  CHECK(world.radius_search(HUGE_VAL) == neighbor_lists<float>(1));
}

TEST_CASE("a squared distance that overflows still belongs to a real neighbour") {
  scene<float> world({{3e38F, -3e38F, 1e30F}, 1, 1, {}}, {{0}, 1, 1, {}});
  CHECK(world.knn({4}) == neighbor_lists<float>{{{INFINITY, 0}, {INFINITY, 1}, {INFINITY, 2}}});
}

TEST_CASE("denormal coordinates are searched exactly", "[denormals]") {
  dice random(3);
  cloud<float> dust = random_cloud<float>(random, spread::uniform, {400});
  for (float& value : dust.values) value *= 1e-40F;
  scene<float>(dust).check_knn({5, ragged3d::metric::l1});
}

TEST_CASE("empty inputs succeed") {
  const cloud<float> none{{}, 3, 3, {}};
  const cloud<float> two{{0, 0, 0, 1, 0, 0}, 3, 3, {}};
  const cloud<float> no_items{two.values, 3, 3, {0}};
  for (const auto& [points, queries] : {std::pair{none, none}, {none, two}, {two, none}, {no_items, no_items}}) {
    scene<float> world(points, queries);
    CHECK(world.knn({3}) == neighbor_lists<float>(queries.rows()));
    CHECK(world.radius_search(1.0) == neighbor_lists<float>(queries.rows()));
    world.build_index();
    CHECK(world.knn({3}) == neighbor_lists<float>(queries.rows()));
  }
  CHECK(scene<float>(two).knn({0}) == neighbor_lists<float>(2));

  scene<float> uneven({two.values, 3, 3, {0, 2, 2}}, {two.values, 3, 3, {0, 1, 2}});
  CHECK(uneven.knn({1}) == neighbor_lists<float>{{{0, 0}}, {}});
  CHECK(uneven.radius_search(0.5) == neighbor_lists<float>{{{0, 0}}, {}});
}

TEST_CASE("rows past the last split belong to no item") {
  scene<float> world({{0, 1, 0, 0}, 1, 1, {0, 2}});
  CHECK(world.knn({3}) == neighbor_lists<float>{{{0, 0}, {1, 1}}, {{0, 1}, {1, 0}}, {}, {}});
}

TEST_CASE("an item with fewer than k points is padded") {
  dice random(4);
  scene<float> world(random_cloud<float>(random, spread::uniform, {50, 31, 510}));
  const auto found = world.knn({32});
  CHECK(found[49].size() == 32);
  CHECK(found[50].size() == 31);
  world.require_knn(found, {32});
}

TEST_CASE("k may be as large as the cloud") {
  dice random(5);
  scene<float> world(random_cloud<float>(random, spread::uniform, {5000}),
                     random_cloud<float>(random, spread::uniform, {40}));
  world.check_knn({GENERATE(101, 1025, 2049, 5000, 5001)});
}

TEST_CASE("ties on a pixel lattice go to the lowest row") {
  cloud<float> pixels{{}, 2, 2, {}};
  for (int y = 0; y < 150; ++y) {
    for (int x = 0; x < 160; ++x) {
      pixels.values.insert(pixels.values.end(), {static_cast<float>(x), static_cast<float>(y)});
    }
  }
  scene<float> world(pixels);
  CHECK(world.knn({3})[161] == neighbor_list<float>{{0, 161}, {1, 1}, {1, 160}});
  for (const std::int64_t k : {2, 7, 16, 40}) {
    world.check_knn({k, GENERATE(ragged3d::metric::l2, ragged3d::metric::linf)}, 100);
  }
}

// The benchmark times these; here they must be right.
TEST_CASE("the inputs of the time cliffs are searched exactly") {
  dice random(6);
  cloud<float> hard = examples::cast_sweep(0);
  float radius = 0.1F;
  SECTION("a point at 1e30") { hard.values.insert(hard.values.end(), {1e30F, 1e30F, 1e30F}); }
  SECTION("a thousand coordinates of random bits") {
    for (int i = 0; i < 1000; ++i) {
      const auto bits = static_cast<std::uint32_t>(random.below(UINT32_MAX)) | 1U << 24U;  // No denormals.
      std::memcpy(&hard.values[random.below(3 * hard.rows())], &bits, sizeof(bits));
    }
  }
  SECTION("two halves 1e6 apart") {
    for (std::int64_t row = 0; row < hard.rows(); row += 2) hard.values[3 * row] += 1e6F;
  }
  SECTION("shuffled rows") {
    for (std::int64_t row = hard.rows() - 1; row > 0; --row) {
      std::swap_ranges(&hard.values[3 * row], &hard.values[3 * row] + 3, &hard.values[3 * random.below(row)]);
    }
  }
  SECTION("200,000 identical points") { hard.values.assign(600'000, 1.5F); }
  SECTION("a line") {
    hard = random_cloud<float>(random, spread::line, {100'000});
    radius = 1e-4F;
  }
  SECTION("70,000 tiny items") {
    hard = random_cloud<float>(random, spread::uniform, std::vector<std::int64_t>(70'000, 3));
  }
  scene<float> world(hard);
  world.check_knn({16}, 40);
  world.check_radius(radius, {ragged3d::metric::l2, false, /*ignore_query_point=*/true}, 40);
}
