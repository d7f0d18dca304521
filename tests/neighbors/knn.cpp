#include "support/searches.hpp"

using namespace testing;
using ragged3d::knn_options;

TEST_CASE("knn orders by distance, then by row") {
  scene<float> line({{0, 2, -2, 1, 5}, 1, 1, {}}, {{0, 4}, 1, 1, {}});
  CHECK(line.knn({3}) == neighbor_lists<float>{{{0, 0}, {1, 3}, {4, 1}}, {{1, 4}, {4, 1}, {9, 3}}});
}

TEST_CASE("knn measures with each metric, and squares only L2") {
  scene<double> pair({{1, -2, 3}, 3, 3, {}}, {{0, 0, 0}, 3, 3, {}});
  CHECK(pair.knn({1, ragged3d::metric::l1})[0][0].first == 6);
  CHECK(pair.knn({1, ragged3d::metric::l2})[0][0].first == 14);
  CHECK(pair.knn({1, ragged3d::metric::linf})[0][0].first == 3);
}

TEST_CASE("knn's maximum radius is inclusive and not squared") {
  scene<float> line({{1, 2, 3}, 1, 1, {}}, {{0}, 1, 1, {}});
  CHECK(line.knn({3, ragged3d::metric::l2, 2.0}) == neighbor_lists<float>{{{1, 0}, {4, 1}}});
}

TEST_CASE("knn keeps batch items apart, and counts from either origin") {
  scene<float> batch({{0, 10, 0, 1}, 1, 1, {0, 2, 4}});
  knn_options options{1};
  options.exclude_self = true;
  CHECK(batch.knn(options) == neighbor_lists<float>{{{100, 1}}, {{100, 0}}, {{1, 3}}, {{1, 2}}});
  options.origin = ragged3d::index_origin::item;
  CHECK(batch.knn(options) == neighbor_lists<float>{{{100, 1}}, {{100, 0}}, {{1, 1}}, {{1, 0}}});
}

TEST_CASE("a dense batch needs no row splits") {
  dice random(1);
  scene<float> batch(random_cloud<float>(random, spread::uniform, {100, 100, 100}),
                     random_cloud<float>(random, spread::uniform, {7, 7, 7}));
  batch.on_points.view.batch = batch.query_view.batch = ragged3d::equal_items(3);
  batch.check_knn({4});
  batch.check_radius(0.3F);
}

TEST_CASE("knn needs no counts") {
  scene<float> line({{0, 3}, 1, 1, {}});
  const knn_buffers<float> out(2, 3);
  ragged3d::knn_outputs<float> outputs = out.outputs();
  outputs.counts = {};
  REQUIRE_OK(line.ops.knn(line.target(), line.query_view, {3}, outputs));
  CHECK(out.indices.read() == std::vector<std::int32_t>{0, 1, -1, 1, 0, -1});
}

TEST_CASE("knn is right for every k around the sizes of its lists", "[kernels]") {
  dice random(2);
  scene<float> many(random_cloud<float>(random, spread::clusters, {20'000}));
  many.build_index();
  for (const std::int64_t k : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65}) {
    CAPTURE(k);
    many.check_knn({k}, 60);
  }
  scene<float> few(random_cloud<float>(random, spread::lattice, {600}));
  for (const std::int64_t k : {127, 128, 129, 255, 256, 257, 512, 513}) {
    CAPTURE(k);
    few.check_knn({k}, 60);
  }
}

TEST_CASE("knn is right for queries that lie far from each other and from the points", "[kernels]") {
  // A GPU starts these in packets, and gives up on some.
  dice random(4);
  scene<float> world(random_cloud<float>(random, spread::uniform, {30'000}),
                     random_cloud<float>(random, spread::scales, {20'000}));
  for (const std::int64_t k : {3, 16}) world.check_knn({k}, 1000);
}

TEMPLATE_TEST_CASE("knn is right where small items give way to large ones", "[kernels]", float, double) {
  // A GPU decides from the row splits whether it needs an index.
  const std::int64_t largest = GENERATE(127, 129, 1024, 1025, 2048, 2049);
  dice random(3);
  scene<TestType> batch(
      random_cloud<TestType>(random, GENERATE(spread::uniform, spread::duplicates), {5, largest, 0, 64, 0}));
  for (const std::int64_t k : {1, 20, 62, 63, 64}) {
    CAPTURE(largest, k);
    batch.check_knn({k, ragged3d::metric::l2, std::nullopt, /*exclude_self=*/k != 62}, 100);
  }
}

TEMPLATE_TEST_CASE("knn equals brute force on random scenes", "[property]", float, double) {
  const int seed = GENERATE(range(0, seed_count()));
  CAPTURE(seed);
  dice random(seed);
  const auto world = random_scene<TestType>(random, seed);
  const bool is_large = world->queries.rows() > 5000;
  knn_options options{random.below(is_large ? 20 : random.pick({6, 20, 70, 300})), random_metric(random)};
  if (random.one_in(3)) options.max_radius = random.pick({0.0625, 0.25, 0.1, 1e20});
  options.exclude_self = !world->on_queries && random.one_in(2);
  if (random.one_in(3)) options.origin = ragged3d::index_origin::item;
  CAPTURE(options.k, world->points.rows(), world->queries.rows());
  world->require_knn(random.one_in(2) ? world->template knn<std::int64_t>(options) : world->knn(options), options,
                     3000);
}

TEMPLATE_TEST_CASE("a call's only query equals brute force", "[property]", float, double) {
  const int seed = GENERATE(range(0, seed_count()));
  CAPTURE(seed);
  dice random(seed);
  const auto kind = static_cast<spread>(random.below(static_cast<std::int64_t>(spread::count)));
  const int dims = random.pick({1, 2, 3, 3});
  const std::int64_t items = random.pick({2, 3});
  // The last size is that of the rows past the last split.
  std::vector<std::int64_t> sizes(static_cast<std::size_t>(items + 1));
  sizes[static_cast<std::size_t>(random.below(random.one_in(8) ? items + 1 : items))] = 1;
  cloud<TestType> query = random_cloud<TestType>(random, kind, sizes, dims);
  query.splits.pop_back();
  if (random.one_in(16)) query.values[0] = NAN;
  scene<TestType> world(awkward_cloud<TestType>(random, kind, items, 3000, dims), query);
  world.build_index();
  for (const std::int64_t k : {0, 1, 5, 32, 33}) {
    knn_options options{k, random_metric(random)};
    if (random.one_in(3)) options.max_radius = random.pick({0.0625, 0.25, 1e20});
    if (random.one_in(3)) options.origin = ragged3d::index_origin::item;
    CAPTURE(k);
    world.check_knn(options);
  }
}

TEMPLATE_TEST_CASE("a few neighbours are exact for many queries in small items", "[kernels]", float, double) {
  const int seed = GENERATE(range(0, 7));
  CAPTURE(seed);
  dice random(seed);
  const auto kind = static_cast<spread>(seed);
  cloud<TestType> points = random_cloud<TestType>(random, kind, {0, 2, 9, 61, 130, 40});
  cloud<TestType> queries = random_cloud<TestType>(random, kind, {200, 3000, 3000, 3000, 3000, 70});
  ragged3d::knn_options options{seed % 4 + 1, random_metric(random)};
  if (seed % 3 == 1) options.max_radius = 0.25;
  options.exclude_self = seed % 4 == 2;
  options.origin = seed % 2 == 0 ? ragged3d::index_origin::packed : ragged3d::index_origin::item;
  if (options.exclude_self) points = random_cloud<TestType>(random, kind, std::vector<std::int64_t>(70, 150));
  for (cloud<TestType>* each : {&points, &queries}) {
    each->splits.pop_back();
    each->values[3 * 250 % each->values.size()] = NAN;
  }
  (options.exclude_self ? scene<TestType>(points) : scene<TestType>(points, queries)).check_knn(options);
}
