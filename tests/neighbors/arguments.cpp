// Bad arguments and bad data: an error that names the cause, and no harm.

#include <cmath>

#include "support/searches.hpp"

using namespace testing;
using ragged3d::status_code;

namespace {

scene<float> two_items() {
  dice random(1);
  return {random_cloud<float>(random, spread::uniform, {100, 100}),
          random_cloud<float>(random, spread::uniform, {5, 5})};
}

constexpr std::int64_t query_count = 10;

}  // namespace

TEST_CASE("a bad view of points or queries is refused before anything is written") {
  scene<float> world = two_items();
  const std::string argument = GENERATE("points", "queries");
  ragged3d::points_view<float>& view = argument == "points" ? world.on_points.view : world.query_view;
  status_code code = status_code::invalid_argument;
  SECTION("null") { view.data = nullptr; }
  SECTION("negative rows") { view.rows = -1; }
  SECTION("no dims") { view.dims = 0; }
  SECTION("four dims") { view.stride = view.dims = 4; }
  SECTION("a stride below dims") { view.stride = 2; }
  SECTION("null splits") { view.batch = backend_splits(nullptr, 2); }
  SECTION("negative items") { view.batch = backend_splits(view.batch.splits(), -1); }
  SECTION("unequal items") { view.batch = ragged3d::equal_items(3); }
  SECTION("splits in the other memory space") {
    const bool on_host = backend_space() == ragged3d::memory_space::host;
    view.batch =
        on_host ? ragged3d::device_splits(view.batch.splits(), 2) : ragged3d::host_splits(view.batch.splits(), 2);
  }
  SECTION("more rows than an int32 index can name") {
    view.rows = std::int64_t{1} << 31;
    code = status_code::limit_exceeded;
  }
  SECTION("a stride that overflows") {
    view.stride = INT64_MAX / 2;
    code = status_code::limit_exceeded;
  }
  const knn_buffers<float> nearest(query_count, 2);
  radius_buffers<float> within(query_count);
  require_error(world.ops.knn(world.target(), world.query_view, {2}, nearest.outputs()), code, argument);
  require_error(world.ops.radius_search(world.target(), world.query_view, 1.0, {}, within.outputs()), code, argument);
  CHECK(nearest.is_unwritten());
  CHECK(within.is_unwritten());
  CHECK(world.scratch.requests == 0);
}

TEST_CASE("knn names the option or output that is wrong") {
  scene<float> world = two_items();
  const knn_buffers<float> out(query_count, 2);
  ragged3d::knn_outputs<float> outputs = out.outputs();
  ragged3d::knn_options options{2};
  std::string argument;
  const auto blames = [&](const char* name) { argument = name; };
  SECTION("other dims") { world.query_view.dims = 2, blames("queries"); }
  SECTION("other items") { world.query_view.batch = {}, blames("queries"); }
  SECTION("negative k") { options.k = -1, blames("options.k"); }
  SECTION("metric") { options.metric = static_cast<ragged3d::metric>(3), blames("options.metric"); }
  SECTION("origin") { options.origin = static_cast<ragged3d::index_origin>(2), blames("options.origin"); }
  SECTION("radius") { options.max_radius = GENERATE(0.0, -1.0, std::nan(""), 1e-60), blames("options.max_radius"); }
  SECTION("exclude_self for other queries") { options.exclude_self = true, blames("options.exclude_self"); }
  SECTION("short indices") { outputs.indices.rows = 9, blames("outputs.indices"); }
  SECTION("null indices") { outputs.indices.data = nullptr, blames("outputs.indices"); }
  SECTION("wide distances") { outputs.distances.columns = 3, blames("outputs.distances"); }
  SECTION("short counts") { outputs.counts.size = 9, blames("outputs.counts"); }
  require_error(world.ops.knn(world.target(), world.query_view, options, outputs), status_code::invalid_argument,
                argument);
  CHECK(out.is_unwritten());
}

TEST_CASE("radius search names the radius or output that is wrong") {
  scene<float> world = two_items();
  const bounded_buffers<float> out(query_count, 50);
  ragged3d::bounded_radius_outputs<float> outputs = out.outputs();
  ragged3d::search_radius<float> radius = 0.1;
  const buffer<float> radii(std::vector<float>(query_count, 1));
  std::string argument = "radius";
  const auto blames = [&](const char* name) { argument = name; };
  SECTION("not above 0") { radius = GENERATE(0.0, -0.0, -1.0, std::nan(""), -HUGE_VAL, 1e-60); }
  SECTION("too few radii") { radius = {radii.data(), 9}; }
  SECTION("null radii") { radius = {nullptr, query_count}; }
  SECTION("short row splits") { outputs.row_splits.size = query_count, blames("outputs.row_splits"); }
  SECTION("negative capacity") { outputs.indices.size = -1, blames("outputs.indices"); }
  SECTION("null indices") { outputs.indices.data = nullptr, blames("outputs.indices"); }
  SECTION("short distances") { outputs.distances.size = 49, blames("outputs.distances"); }
  require_error(world.ops.radius_search_bounded(world.target(), world.query_view, radius, {}, outputs),
                status_code::invalid_argument, argument);
  CHECK((out.row_splits.is_unwritten() && out.indices.is_unwritten() && out.needed.is_unwritten()));
}

TEST_CASE("the exact form needs an allocator for the indices") {
  scene<float> world = two_items();
  const buffer<std::int64_t> row_splits(query_count + 1);
  require_error(world.ops.radius_search(world.target(), world.query_view, 1.0, {}, {row_splits.view(), nullptr}),
                status_code::invalid_argument, "outputs.indices");
}

TEST_CASE("an index needs a block that is large enough, and must be built before it is searched") {
  scene<float> world = two_items();
  const std::size_t bytes = world.ops.index_size(world.on_points.view);
  const buffer<char> block(static_cast<std::int64_t>(bytes));
  require_error(world.ops.build_index(world.on_points.view, block.data(), bytes - 1, world.index),
                status_code::invalid_argument, "block");
  require_error(world.ops.build_index(world.on_points.view, nullptr, bytes, world.index), status_code::invalid_argument,
                "block");
  CHECK(block.is_unwritten());
  const knn_buffers<float> out(query_count, 1);
  require_error(world.ops.knn(world.index, world.query_view, {1}, out.outputs()), status_code::invalid_argument,
                "index");
}

TEST_CASE("row splits that fall or overrun are reported, and the next call works") {
  scene<float> world = two_items();
  const std::string argument = GENERATE("points", "queries");
  buffer<std::int64_t>& splits = argument == "points" ? world.on_points.splits : world.on_queries->splits;
  const std::vector<std::int64_t> good = splits.read();
  using list = std::vector<std::int64_t>;
  splits.assign(GENERATE(list{0, 7, 3}, list{0, 5, 201}, list{1, 5, 10}, list{0, -4, 10}, list{0, INT64_MAX, 10},
                         list{INT64_MIN, 0, 0}, list{0, 5, (std::int64_t{1} << 32) + 10}));

  const knn_buffers<float> nearest(query_count, 2);
  radius_buffers<float> within(query_count);
  const bounded_buffers<float> bounded(query_count, 50);
  require_error(world.ops.knn(world.target(), world.query_view, {2}, nearest.outputs()), status_code::invalid_data,
                argument);
  require_error(world.ops.radius_search(world.target(), world.query_view, 1.0, {}, within.outputs()),
                status_code::invalid_data, argument);
  require_error(world.ops.radius_search_bounded(world.target(), world.query_view, 1.0, {}, bounded.outputs()),
                status_code::invalid_data, argument);
  CHECK_FALSE(within.indices.was_asked_for());
  if (backend_space() == ragged3d::memory_space::host) {
    CHECK((nearest.is_unwritten() && within.is_unwritten()));
  } else {
    CHECK(nearest.read() == neighbor_lists<float>(query_count));
    CHECK(bounded.read() == neighbor_lists<float>(query_count));
  }

  splits.assign(good);
  world.check_knn({2});
}

TEST_CASE("a bad radius in an array is reported, unless its query takes no part") {
  scene<float> world({{0, 1, NAN, 3}, 1, 1, {0, 3}});
  const float bad = GENERATE(0.0F, -1.0F, NAN);
  buffer<float> radii(std::vector<float>{1, bad, 1, 1});
  radius_buffers<float> out(4);
  require_error(world.ops.radius_search(world.target(), world.query_view, {radii.data(), 4}, {}, out.outputs()),
                status_code::invalid_data, "radius");
  radii.assign({0.5F, 0.5F, bad, bad});
  CHECK(world.radius_search({radii.data(), 4}) == neighbor_lists<float>{{{0, 0}}, {{0, 1}}, {}, {}});
}
