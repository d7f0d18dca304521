#include "support/scans.hpp"
#include "support/searches.hpp"

using namespace testing;
using ragged3d::ball_options;
using ragged3d::ball_padding;
using ragged3d::index_origin;
using ragged3d::status_code;
using longs = std::vector<std::int64_t>;

namespace {

template <class Index = std::int32_t>
struct ball_buffers {
  ball_buffers(std::int64_t queries, std::int64_t k)
      : indices(queries * k), counts(queries), outputs{{indices.data(), queries, k}, counts.view()} {}

  buffer<Index> indices;
  buffer<Index> counts;
  ragged3d::ball_outputs outputs;
};

template <class T>
longs balls(scene<T>& world, const ball_options& options) {
  const ball_buffers<std::int64_t> out(world.queries.rows(), options.max_samples);
  REQUIRE_OK(world.ops.ball_query(world.target(), world.query_view, options, {out.outputs.indices}));
  return out.indices.read();
}

/// The rows of the points in a query's batch item.
template <class T>
std::pair<std::int64_t, std::int64_t> item_of(const scene<T>& world, std::int64_t query) {
  const longs ends = world.queries.splits.empty() ? longs{0, world.queries.rows()} : world.queries.splits;
  const longs starts = world.points.splits.empty() ? longs{0, world.points.rows()} : world.points.splits;
  if (query >= ends.back()) return {0, 0};
  const auto next = std::upper_bound(ends.begin(), ends.end(), query) - ends.begin();
  return {starts[next - 1], starts[next]};
}

/// Compares every `step`-th query with the oracle.
template <class Index = std::int32_t, class T>
void check_balls(scene<T>& world, const ball_options& options, std::int64_t step = 1) {
  const std::int64_t k = options.max_samples;
  const ball_buffers<Index> out(world.queries.rows(), k);
  REQUIRE_OK(world.ops.ball_query(world.target(), world.query_view, options, out.outputs));
  const std::vector<Index> indices = out.indices.read();
  const std::vector<Index> counts = out.counts.read();
  for (std::int64_t query = 0; query < world.queries.rows(); query += step) {
    longs expected = reference::ball_of(world.points, world.queries, query, static_cast<T>(options.radius),
                                        static_cast<T>(options.min_radius), k);
    const auto hits = static_cast<std::int64_t>(expected.size());
    const auto [begin, end] = item_of(world, query);
    if (options.padding == ball_padding::first_hit && begin != end) {
      expected.resize(k, hits != 0 ? longs::value_type{expected[0]} : begin);
    }
    for (std::int64_t& row : expected) row -= options.origin == index_origin::item ? begin : 0;
    expected.resize(k, -1);
    const longs found(indices.begin() + query * k, indices.begin() + (query + 1) * k);
    if (found == expected && counts[query] == hits) continue;
    CAPTURE(query);
    REQUIRE(counts[query] == hits);
    REQUIRE(found == expected);
  }
}

template <class Index, class T>
void check_random_balls(dice& random, scene<T>& world) {
  ball_options options{random.pick({0.02, 0.0625, 0.125, 0.3, 2.0, 1e25}),
                       random.pick({0, 1, 5, 16, 32, 33, 100, 250})};
  options.padding = random.pick({ball_padding::none, ball_padding::first_hit});
  options.origin = random.pick({index_origin::packed, index_origin::item});
  options.min_radius = options.radius * random.pick({0.0, 0.0, 0.5, 0.9});
  if (random.one_in(2)) world.build_index();
  check_balls<Index>(world, options);
}

}  // namespace

TEST_CASE("a ball holds the lowest rows that are strictly inside it, and is padded in either way") {
  scene<float> world({{9, 9, 3, 1, 0, 2, 0.5}, 1, 1, {0, 2, 7, 7}}, {{0, 1, 50, NAN, 0, 0}, 1, 1, {0, 0, 4, 5}});
  if (GENERATE(false, true)) world.build_index();
  CHECK(balls(world, {2, 2}) == longs{3, 4, 3, 4, -1, -1, -1, -1, -1, -1, -1, -1});
  CHECK(balls(world, {1, 3, ball_padding::first_hit}) ==
        longs{4, 6, 4, 3, 6, 3, 2, 2, 2, 2, 2, 2, -1, -1, -1, -1, -1, -1});
  CHECK(balls(world, {1, 1, ball_padding::first_hit, index_origin::item}) == longs{2, 1, 0, 0, -1, -1});
}

TEST_CASE("a minimum radius keeps the points at distance 0, and those at the radius itself") {
  scene<double> world({{0.5, 0, 1, 1.5, 2}, 1, 1, {}}, {{0}, 1, 1, {}});
  if (GENERATE(false, true)) world.build_index();
  CHECK(balls(world, {2, 4, ball_padding::none, index_origin::packed, 1}) == longs{1, 2, 3, -1});
}

TEST_CASE("ball query takes no points, no queries and no items") {
  scene<float> no_points({{}, 3, 3, {}}, {{1, 2, 3}, 3, 3, {}});
  CHECK(balls(no_points, {1, 2, ball_padding::first_hit}) == longs{-1, -1});
  scene<float> no_queries({{1, 2, 3}, 3, 3, {}}, {{}, 3, 3, {}});
  CHECK(balls(no_queries, {1, 2}).empty());
  scene<float> no_items({{1}, 1, 1, {0}}, {{1}, 1, 1, {0}});
  CHECK(balls(no_items, {1, 1, ball_padding::first_hit}) == longs{-1});
}

TEST_CASE("ball query equals the serial oracle on random scenes", "[property]") {
  const int seed = GENERATE(range(0, seed_count()));
  CAPTURE(seed);
  dice random(seed);
  if (random.one_in(3)) return check_random_balls<std::int64_t>(random, *random_scene<double>(random, seed));
  check_random_balls<std::int32_t>(random, *random_scene<float>(random, seed));
}

TEMPLATE_TEST_CASE("balls of every size are exact in items too large to scan", "[kernels]", float, double) {
  dice random(4);
  const spread kind = GENERATE(spread::lattice, spread::duplicates, spread::clusters);
  scene<TestType> world(random_cloud<TestType>(random, kind, {18'000, 18'000}),
                        random_cloud<TestType>(random, kind, {401, 401}));
  if (kind == spread::lattice) world.on_points.view.batch = world.query_view.batch = ragged3d::equal_items(2);
  for (const double radius : {0.0625, 0.14, 3.0}) check_balls(world, {radius, 40, ball_padding::first_hit}, 23);
  check_balls(world, {0.2, 130, ball_padding::none, index_origin::item, 0.15}, 23);
}

TEST_CASE("a ball may hold thousands of rows") {
  dice random(5);
  scene<float> world(random_cloud<float>(random, spread::uniform, {5000}),
                     random_cloud<float>(random, spread::uniform, {5}));
  if (GENERATE(false, true)) world.build_index();
  for (const std::int64_t k : {1025, 5000}) check_balls(world, {0.8, k});
}

TEST_CASE("balls in real scans equal the serial oracle", "[.][scans]") {
  const char* const name = GENERATE("kitti_drive_0", "lidar_with_zero_returns");
  INFO(name);
  scene<float> world(scan<float>(name));
  for (const double radius : {0.5, 30.0}) check_balls(world, {radius, 32, ball_padding::first_hit}, 997);
}

TEST_CASE("ball query names a bad argument, and bad splits") {
  scene<float> world({{0, 1, 2, 3}, 1, 1, {0, 2, 4}}, {{0, 1}, 1, 1, {0, 1, 2}});
  const ball_buffers<> out(2, 3);
  const auto run = [&](const ball_options& options) {
    return world.ops.ball_query(world.target(), world.query_view, options, out.outputs);
  };
  for (const double radius : {0.0, -1.0, double{NAN}}) {
    require_error(run({radius, 3}), status_code::invalid_argument, "options.radius");
  }
  for (const double least : {-0.5, 1.0, double{NAN}}) {
    require_error(run({1, 3, ball_padding::none, index_origin::packed, least}), status_code::invalid_argument,
                  "options.min_radius");
  }
  require_error(run({1, -1}), status_code::invalid_argument, "options.max_samples");
  require_error(run({1, 4}), status_code::invalid_argument, "outputs.indices");
  CHECK(out.indices.is_unwritten());

  const bool of_points = GENERATE(false, true);
  (of_points ? world.on_points : *world.on_queries)
      .splits.assign(GENERATE(longs{0, 9, 2}, longs{1, 1, 2}, longs{0, -1, 2}));
  require_error(run({1, 3}), status_code::invalid_data, of_points ? "points" : "queries");
}

TEST_CASE("ball query fits its workspace size, which grows with the rows alone, and survives getting none") {
  dice random(2);
  scene<float> world(random_cloud<float>(random, spread::uniform, {9000}),
                     random_cloud<float>(random, spread::uniform, {300}));
  world.scratch.throws = GENERATE(false, true);
  world.scratch.failing_request = 1;
  const ball_buffers<> out(300, 8);
  require_out_of_memory(world.scratch, "allocator",
                        [&] { return world.ops.ball_query(world.target(), world.query_view, {0.05, 8}, out.outputs); });
  exact_arena arena(world.ops.ball_query_workspace_size(world.target(), world.query_view));
  world.scratch.lend_from(arena);
  check_balls(world, {0.05, 8}, 7);

  const ragged3d::points_view<float> many{nullptr, GENERATE(0, 125'000, INT32_MAX)};
  CHECK(world.ops.ball_query_workspace_size(many, many) <= static_cast<std::size_t>(160 * many.rows + 131'072));
}
