#include <numeric>

#include "reference/sampling.hpp"
#include "support/calls.hpp"
#include "support/scans.hpp"

using namespace testing;
using ragged3d::index_origin;
using ragged3d::status_code;
using longs = std::vector<std::int64_t>;

namespace {

template <class T, class Index = std::int32_t>
struct sampling {
  /// `spare` indices lie past the last split.
  sampling(const cloud<T>& source, const longs& counts, std::int64_t spare = 0)
      : points(source), on_points(source), ends(ends_of(counts)), splits(ends), indices(ends.back() + spare) {}

  ragged3d::status run(const ragged3d::farthest_options& options = {}) {
    return ops.farthest_point_sample(on_points.view, options, outputs);
  }

  longs rows(const ragged3d::farthest_options& options = {}) {
    REQUIRE_OK(run(options));
    const std::vector<Index> found = indices.read();
    return {found.begin(), found.end()};
  }

  /// `starts` are packed rows or -1, or empty for none.
  void check(index_origin origin = index_origin::packed, const longs& starts = {}) {
    const longs items = points.splits.empty() ? longs{0, points.rows()} : points.splits;
    longs expected;
    std::vector<Index> given;
    for (std::size_t item = 0; item + 1 < items.size(); ++item) {
      const auto as_index = [&](std::int64_t row) {
        return row < 0 || origin == index_origin::packed ? row : row - items[item];
      };
      const std::int64_t start = starts.empty() ? -1 : starts[item];
      if (!starts.empty()) given.push_back(static_cast<Index>(as_index(start)));
      const longs own =
          reference::farthest_rows(points, items[item], items[item + 1], ends[item + 1] - ends[item], start);
      std::transform(own.begin(), own.end(), std::back_inserter(expected), as_index);
    }
    expected.resize(indices.size(), -1);
    const buffer<Index> on_starts(given);
    const longs found = rows({origin, on_starts.view()});
    const std::int64_t agreeing = std::mismatch(found.begin(), found.end(), expected.begin()).first - found.begin();
    REQUIRE(agreeing == indices.size());
  }

  static longs ends_of(const longs& counts) {
    longs all(counts.size() + 1);
    std::partial_sum(counts.begin(), counts.end(), all.begin() + 1);
    return all;
  }

  cloud<T> points;
  resident<T> on_points;
  longs ends;
  buffer<std::int64_t> splits;
  buffer<Index> indices;
  ragged3d::sample_outputs outputs{indices.view(), backend_splits(splits.data(), splits.size() - 1)};
  checked_scratch scratch;
  library<T> ops{scratch};
};

template <class T, class Index>
void check_random_sampling(dice& random, int seed) {
  const auto kind = static_cast<spread>(random.below(static_cast<std::int64_t>(spread::count)));
  const std::int64_t items = seed % 8 == 7 ? 300 : random.pick({1, 1, 2, 5});
  const cloud<T> points = awkward_cloud<T>(random, kind, items, items > 5 ? 60 : 4000, random.pick({1, 2, 3, 3}));
  const longs splits = points.splits.empty() ? longs{0, points.rows()} : points.splits;
  longs counts;
  longs starts;
  for (std::int64_t item = 0; item < items; ++item) {
    const std::int64_t size = splits[item + 1] - splits[item];
    counts.push_back(random.below(std::min<std::int64_t>(size + 10, random.pick({3, 300, 1500}))));
    starts.push_back(size == 0 || random.one_in(4) ? -1 : splits[item] + random.below(size));
  }
  sampling<T, Index> world(points, counts, random.pick({0, 5}));
  const index_origin origin = random.pick({index_origin::packed, index_origin::item});
  world.check(origin, random.one_in(2) ? starts : longs{});
}

}  // namespace

TEST_CASE("sampling takes the farthest point, the lowest row on ties, and no row twice") {
  CHECK(sampling<float>({{0, 1, 10, 4, 6}, 1, 1, {}}, {8}).rows() == longs{0, 2, 3, 4, 1, -1, -1, -1});
  CHECK(sampling<float>({{7, 7, 9, 9}, 1, 1, {}}, {4}).rows() == longs{0, 2, 1, 3});
  CHECK(sampling<float>({{NAN, 1, INFINITY, 3e38F, -3e38F}, 1, 1, {}}, {4}).rows() == longs{1, 3, 4, -1});
}

TEST_CASE("a dense batch is sampled into a matrix, from the starts given") {
  sampling<double, std::int64_t> world({{0, 1, 5, 0, NAN, 2}, 1, 1, {}}, {2, 2});
  world.on_points.view.batch = world.outputs.batch = ragged3d::equal_items(2);
  const buffer<std::int32_t> starts(std::vector{2, 1});
  CHECK(world.rows({index_origin::item, starts.view()}) == longs{2, 0, 0, 2});
  CHECK(world.rows() == longs{0, 2, 3, 5});
}

TEST_CASE("no points, no items and no samples all succeed") {
  CHECK(sampling<float>({{}, 3, 3, {}}, {2}).rows() == longs{-1, -1});
  CHECK(sampling<float>({{}, 3, 3, {0}}, {}, 1).rows() == longs{-1});
  CHECK(sampling<float>({{1, 2, 3}, 3, 3, {}}, {0}).rows().empty());
}

TEMPLATE_TEST_CASE("large items are exact through masses of ties, and to their last point", "[kernels]", float,
                   double) {
  dice random(1);
  const spread kind = GENERATE(spread::lattice, spread::duplicates, spread::scales);
  cloud<TestType> points = random_cloud<TestType>(random, kind, {1025, 3000, 1024, 1500});
  std::fill(points.values.end() - 3 * 1500, points.values.end(), GENERATE(1.0F, NAN));
  sampling<TestType>(points, {1100, 3000, 1024, 1200}).check();
}

TEST_CASE("a long run of rows that are not finite, many copies of each point, and many empty items", "[kernels]") {
  dice random(3);
  const cloud<float> places = random_cloud<float>(random, spread::uniform, {12});
  cloud<float> points{std::vector<float>(3 * 2000, NAN), 3, 3, longs(500, 0)};
  for (int copy = 0; copy < 600; ++copy) {
    points.values.insert(points.values.end(), places.values.begin(), places.values.end());
  }
  points.splits.push_back(points.rows());
  sampling<float>(points, longs(500, 40)).check();
}

TEST_CASE("sampling equals the serial oracle on random scenes", "[property]") {
  const int seed = GENERATE(range(0, seed_count()));
  CAPTURE(seed);
  dice random(seed);
  if (random.one_in(3)) return check_random_sampling<double, std::int64_t>(random, seed);
  check_random_sampling<float, std::int32_t>(random, seed);
}

TEST_CASE("samples of real scans equal the serial oracle", "[.][scans]") {
  const char* const name = GENERATE("kitti_drive_0", "kinect_frame", "lidar_with_zero_returns");
  INFO(name);
  sampling<float>(scan<float>(name), {2000}).check();
}

TEST_CASE("sampling names a bad argument, bad splits and a start outside its item") {
  sampling<float> world({{0, 1, 2, 3}, 1, 1, {0, 2, 4}}, {1, 1});
  buffer<std::int64_t> starts(2);
  require_error(world.run({index_origin::packed, {starts.data(), 1}}), status_code::invalid_argument, "options.starts");
  require_error(world.ops.farthest_point_sample(world.on_points.view, {}, {world.indices.view()}),
                status_code::invalid_argument, "outputs.batch");
  require_error(world.ops.farthest_point_sample(world.on_points.view, {}, {{nullptr, 2}, world.outputs.batch}),
                status_code::invalid_argument, "outputs.indices");
  CHECK(world.indices.is_unwritten());

  starts.assign({0, GENERATE(as<std::int64_t>{}, 1, 4, -2, INT64_MAX, (std::int64_t{1} << 32) + 2)});
  require_error(world.run({index_origin::packed, starts.view()}), status_code::invalid_data, "options.starts");
  world.splits.assign({0, 3, 2});
  require_error(world.run(), status_code::invalid_data, "outputs.batch");
  world.splits.assign(world.ends);
  world.on_points.splits.assign({0, 9, 4});
  require_error(world.run(), status_code::invalid_data, "points");
}

TEST_CASE("sampling fits its workspace size, which grows with the points alone, and survives getting none") {
  dice random(2);
  sampling<float> world(random_cloud<float>(random, spread::uniform, {5000, 10}), {50, 5});
  world.scratch.throws = GENERATE(false, true);
  world.scratch.failing_request = 1;
  require_out_of_memory(world.scratch, "allocator", [&] { return world.run(); });
  exact_arena arena(world.ops.farthest_point_sample_workspace_size(world.on_points.view));
  world.scratch.lend_from(arena);
  world.check();

  const std::int64_t rows = GENERATE(0, 125'000, INT32_MAX);
  CHECK(world.ops.farthest_point_sample_workspace_size({nullptr, rows}) <=
        static_cast<std::size_t>(80 * rows + 65'536));
}
