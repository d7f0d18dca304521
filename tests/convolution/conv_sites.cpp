#include "support/sites.hpp"

using namespace testing;
using ragged3d::conv_geometry;
using ragged3d::conv_grid;
using ragged3d::status_code;

TEST_CASE("a shape keeps the outputs inside the dense result, and an unbounded grid does not") {
  const resident<std::int32_t> coords(coords_of({{{0, 3}}}, 2));
  const conv_geometry geometry{{3, 3}, 2, 1};
  CHECK(made_sites({coords.view, geometry}) == site_batch{{{0, 1}, {0, 2}}});
  CHECK(made_sites({coords.view, geometry, conv_grid::of_shape({4, 4})}) == site_batch{{{0, 1}}});

  constexpr auto after = conv_grid::of_shape({41, 1440, 1}).after({3, 2, 1}).shape().value_or(0);
  CHECK(std::vector<int>(after.at, after.at + 3) == std::vector<int>{21, 720, 1});
}

TEST_CASE("new sites are those that the given ones reach, in the documented order", "[property]") {
  const int seed = GENERATE(range(0, seed_count()));
  dice random(seed);
  const int dims = random.pick({1, 2, 3, 3});
  const conv_geometry geometry = random_geometry(random, dims, false);
  const bool transposed = seed % 2 == 1;
  const bool has_shape = seed % 4 >= 2;
  CAPTURE(seed, dims, geometry.kernel.at, geometry.stride.at, geometry.padding.at, geometry.dilation.at);

  constexpr int side = 27;
  reference::cell fine{1, 1, 1};
  reference::cell coarse{1, 1, 1};
  for (int axis = 0; axis < dims; ++axis) {
    fine[axis] = side;
    const int span = (geometry.kernel.at[axis] - 1) * geometry.dilation.at[axis] + 1;
    coarse[axis] = (side + 2 * geometry.padding.at[axis] - span) / geometry.stride.at[axis] + 1;
  }
  site_batch given(random.pick({1, 2, 6}));
  site_batch expected;
  for (auto& item : given) {
    item = random_sites(random, random.pick({0, 1, 70}), has_shape ? 0 : -side / 2, side, dims);
    for (reference::cell& site : item) {
      for (int axis = 0; axis < dims && has_shape && transposed; ++axis) site[axis] %= coarse[axis];
    }
    expected.push_back(reference::reached_sites(item, geometry, transposed,
                                                !has_shape   ? nullptr
                                                : transposed ? &fine
                                                             : &coarse));
  }
  const resident<std::int32_t> coords(coords_of(given, dims, random.pick({0, 5}), random.pick({0, 1})));
  const site_request asked{coords.view, geometry, has_shape ? conv_grid::of_shape(side) : conv_grid::unbounded(),
                           transposed};
  REQUIRE((made_sites(asked) == expected));

  cloud<std::int32_t> clamped = coords_of(expected, dims);
  const std::int64_t total = clamped.rows();
  const auto capacity = random.pick<std::int64_t>({0, total / 2, total, total + 9});
  clamped.values.resize(capacity * dims, -1);
  for (std::int64_t& split : clamped.splits) split = std::min(split, capacity);
  checked_scratch scratch;
  const buffer<std::int64_t> splits(coords.splits.size());
  const buffer<std::int32_t> made(capacity * dims);
  const buffer<std::int64_t> needed(1);
  const ragged3d::status result =
      map_library{scratch}.sites_bounded(asked, {splits.view(), {made.data(), capacity, dims}, needed.data()});
  CHECK(result.code() == (capacity < total ? status_code::capacity_exceeded : status_code::ok));
  CHECK(needed.read()[0] == total);
  CHECK(splits.read() == clamped.splits);
  CHECK((made.read() == clamped.values));
}

TEST_CASE("many sites that meet in one output make one", "[kernels]") {
  dice random(1);
  const resident<std::int32_t> coords(coords_of({random_sites(random, 20'000, 0, 32)}));
  CHECK(made_sites({coords.view, {32, 32}}) == site_batch{{{0, 0, 0}}});
}

TEST_CASE("sites outside the shape, or whose reach leaves int32, are bad data") {
  checked_scratch scratch;
  const buffer<std::int64_t> splits(2);
  const auto refused = [&](const reference::cell& site, const conv_geometry& geometry, const conv_grid& grid,
                           bool transposed) {
    const resident<std::int32_t> coords(coords_of({{site}}));
    lazy_buffer<std::int32_t> made;
    require_error(
        map_library{scratch}.sites({coords.view, geometry, grid, transposed}, {splits.view(), made.allocator()}),
        status_code::invalid_data, "coordinates");
    CHECK(!made.was_asked_for());
  };
  refused({0, -1, 0}, {2, 2}, conv_grid::of_shape(8), false);
  refused({0, 0, 8}, {2, 2}, conv_grid::of_shape(8), false);
  refused({4, 0, 0}, {2, 2}, conv_grid::of_shape(8), true);
  refused({INT32_MAX, 0, 0}, {3, 1, 1}, conv_grid::unbounded(), false);
  refused({0, INT32_MIN / 2 - 1, 0}, {2, 2}, conv_grid::unbounded(), true);

  const resident<std::int32_t> ends(coords_of({{{INT32_MAX, INT32_MIN, 0}}}));
  CHECK(made_sites({ends.view, {1}}) == site_batch{{{INT32_MAX, INT32_MIN, 0}}});
}
