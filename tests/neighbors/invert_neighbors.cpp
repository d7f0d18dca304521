#include <algorithm>
#include <utility>

#include "support/calls.hpp"

using namespace testing;
using ragged3d::status_code;
using longs = std::vector<std::int64_t>;

namespace {

/// Entry e has the attributes 10 e, 10 e + 1 ..., in rows that are one wider.
template <class T, class Index>
struct inversion {
  inversion(longs list_splits, longs listed, std::int64_t point_count, std::int64_t attribute_count = 0)
      : ends(std::move(list_splits)),
        entries(std::move(listed)),
        channels(attribute_count),
        splits(ends),
        indices(std::vector<Index>(entries.begin(), entries.end())),
        attributes(numbered(indices.size(), channels + 1)),
        row_splits(point_count + 1),
        inverted(indices.size()),
        carried(indices.size() * channels) {}

  ragged3d::status run() {
    const ragged3d::inverted_outputs outputs{row_splits.view(), inverted.view()};
    if (channels == 0) return ops.invert_neighbors(lists, outputs);
    return ops.invert_neighbors(lists, {attributes.data(), indices.size(), channels, channels + 1}, outputs,
                                {carried.data(), indices.size(), channels});
  }

  void check() {
    std::vector<std::vector<std::pair<std::int64_t, std::int64_t>>> naming(row_splits.size() - 1);
    for (std::size_t list = 0; list + 1 < ends.size(); ++list) {
      for (std::int64_t entry = ends[list]; entry < ends[list + 1]; ++entry) {
        if (entries[entry] >= 0) naming[entries[entry]].emplace_back(list, entry);
      }
    }
    longs expected_splits{0};
    std::vector<Index> expected;
    std::vector<T> expected_attributes;
    for (const auto& of_point : naming) {
      for (const auto& [list, entry] : of_point) {
        expected.push_back(static_cast<Index>(list));
        for (std::int64_t i = 0; i < channels; ++i) expected_attributes.push_back(static_cast<T>(10 * entry + i));
      }
      expected_splits.push_back(static_cast<std::int64_t>(expected.size()));
    }
    expected.resize(entries.size(), -1);
    expected_attributes.resize(carried.size(), 0);
    REQUIRE_OK(run());
    REQUIRE((row_splits.read() == expected_splits));
    REQUIRE((inverted.read() == expected));
    REQUIRE((carried.read() == expected_attributes));
  }

  static std::vector<T> numbered(std::int64_t rows, std::int64_t columns) {
    std::vector<T> values;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t i = 0; i < columns; ++i) values.push_back(static_cast<T>(10 * row + i));
    }
    return values;
  }

  longs ends;
  longs entries;
  std::int64_t channels;
  buffer<std::int64_t> splits;
  buffer<Index> indices;
  buffer<T> attributes;
  buffer<std::int64_t> row_splits;
  buffer<Index> inverted;
  buffer<T> carried;
  ragged3d::segments_view lists{backend_splits(splits.data(), splits.size() - 1), indices.view()};
  checked_scratch scratch;
  library<T> ops{scratch};
};

using small_inversion = inversion<float, std::int32_t>;

}  // namespace

TEST_CASE("inverted lists ascend, carry their attributes, and drop -1 and what lies past the last split") {
  inversion<double, std::int64_t> world({0, 3, 3, 6}, {2, 0, 2, -1, 2, 1, 999}, 4, 1);
  REQUIRE_OK(world.run());
  CHECK(world.row_splits.read() == longs{0, 1, 2, 5, 5});
  CHECK(world.inverted.read() == longs{0, 2, 0, 0, 2, -1, -1});
  CHECK(world.carried.read() == std::vector<double>{10, 50, 0, 20, 40, 0, 0});
}

TEST_CASE("a matrix of neighbours is inverted with no row splits") {
  small_inversion world({0, 2, 4, 6}, {1, 0, 1, -1, 0, 0}, 2);
  world.lists.splits = ragged3d::equal_items(3);
  world.check();
}

TEST_CASE("inversion equals the serial oracle on random lists", "[property]") {
  const int seed = GENERATE(range(0, seed_count() / 2));
  CAPTURE(seed);
  dice random(seed);
  const std::int64_t points = random.pick({0, 1, 7, 300, 5000});
  longs ends(random.pick({1, 2, 40, 700}));
  for (std::size_t list = 1; list < ends.size(); ++list) {
    ends[list] = ends[list - 1] + random.below(random.pick({1, 5, 40, 300}));
  }
  longs entries(ends.back() + random.pick({0, 9}), INT32_MAX);
  std::generate_n(entries.begin(), ends.back(), [&] { return random.below(random.below(points + 1) + 1) - 1; });
  if (random.one_in(3)) return inversion<double, std::int64_t>(ends, entries, points, random.below(4)).check();
  small_inversion(ends, entries, points, random.below(4)).check();
}

TEST_CASE("inversion names a bad argument, an index out of range and bad splits") {
  inversion<float, std::int64_t> world({0, 1, 3}, {0, 1, 1}, 2);
  require_error(world.ops.invert_neighbors(world.lists, {{}, world.inverted.view()}), status_code::invalid_argument,
                "outputs.row_splits");
  require_error(world.ops.invert_neighbors(world.lists, {world.row_splits.view(), {}}), status_code::invalid_argument,
                "outputs.indices");
  require_error(world.ops.invert_neighbors(world.lists.splits, {world.row_splits.view(), {}}),
                status_code::invalid_argument, "neighbors");
  CHECK(world.row_splits.is_unwritten());

  world.indices.assign({0, GENERATE(as<std::int64_t>{}, 2, -2, INT64_MIN, std::int64_t{1} << 32)});
  require_error(world.run(), status_code::invalid_data, "neighbors");
  world.indices.assign(world.entries);
  world.splits.assign(GENERATE(longs{0, 4, 3}, longs{1, 1, 3}, longs{0, 1, 400}));
  require_error(world.run(), status_code::invalid_data, "neighbors");
}

TEST_CASE("inversion fits its workspace size, which grows with points and entries alone, and survives getting none") {
  small_inversion world({0, 2, 3}, {4, 0, 4}, 5, 2);
  world.scratch.throws = GENERATE(false, true);
  world.scratch.failing_request = 1;
  require_out_of_memory(world.scratch, "allocator", [&] { return world.run(); });
  exact_arena arena(world.ops.invert_neighbors_workspace_size(world.lists, 5));
  world.scratch.lend_from(arena);
  world.check();

  const std::int64_t size = GENERATE(0, 125'000, INT32_MAX);
  CHECK(world.ops.invert_neighbors_workspace_size({{}, {nullptr, size}}, size) <=
        static_cast<std::size_t>(27 * size + 65'536));
}

TEST_CASE("long lists over many points are inverted in order", "[kernels]") {
  dice random(1);
  const auto [points, size] = GENERATE(table<std::int64_t, std::int64_t>({{300'000, 20'000}, {600, 60'000}}));
  longs entries(size);
  for (std::int64_t& entry : entries) entry = random.below(points + 1) - 1;
  small_inversion({0, 7, size / 2, size}, entries, points, 1).check();
}

TEST_CASE("millions of entries are inverted in order", "[.][scans]") {
  dice random(2);
  longs ends{0};
  while (ends.back() < 2'500'000) ends.push_back(ends.back() + random.below(100));
  longs entries(ends.back());
  for (std::int64_t& entry : entries) entry = random.below(random.pick({5, 100'000}));
  inversion<double, std::int32_t>(ends, entries, 100'000, 1).check();
}
