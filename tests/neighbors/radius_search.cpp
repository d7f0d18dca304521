#include "support/searches.hpp"

using namespace testing;
using ragged3d::radius_options;

namespace {

radius_options sorted() { return {ragged3d::metric::l2, /*sorted=*/true}; }

template <class T>
std::int64_t total_of(const neighbor_lists<T>& lists) {
  std::int64_t total = 0;
  for (const auto& list : lists) total += static_cast<std::int64_t>(list.size());
  return total;
}

template <class T>
neighbor_lists<T> first_elements(neighbor_lists<T> lists, std::int64_t count) {
  for (auto& list : lists) {
    list.resize(std::min(list.size(), static_cast<std::size_t>(count)));
    count -= static_cast<std::int64_t>(list.size());
  }
  return lists;
}

}  // namespace

TEST_CASE("the radius is inclusive and not squared") {
  scene<float> line({{3, 2, -1}, 1, 1, {}}, {{0, 10}, 1, 1, {}});
  CHECK(line.radius_search(2.0, sorted()) == neighbor_lists<float>{{{1, 2}, {4, 1}}, {}});
}

TEST_CASE("the radius is rounded to the points' type before it is squared") {
  // 0.1F is above 0.1, and its square in float is above the float nearest to 0.01.
  scene<float> line({{0.1F}, 1, 1, {}}, {{0}, 1, 1, {}});
  CHECK(line.radius_search(0.1)[0].size() == 1);
}

TEST_CASE("ignore_query_point drops equal coordinates, and exclude_self only the own row") {
  scene<float> twins({{0.0F, -0.0F, 1}, 1, 1, {}});
  radius_options options = sorted();
  options.ignore_query_point = true;
  CHECK(twins.radius_search(1.0, options)[0] == neighbor_list<float>{{1, 2}});
  options = sorted();
  options.exclude_self = true;
  CHECK(twins.radius_search(1.0, options)[0] == neighbor_list<float>{{0, 1}, {1, 2}});
}

TEST_CASE("ignore_query_point keeps another point whose squared distance underflows to 0") {
  scene<float> close({{0, 1e-30F}, 1, 1, {}});
  radius_options options{ragged3d::metric::l2, GENERATE(false, true), /*ignore_query_point=*/true};
  CHECK(close.radius_search(1.0, options) == neighbor_lists<float>{{{0, 1}}, {{0, 0}}});
}

TEST_CASE("each query may have its own radius") {
  scene<double> line({{0, 1, 2}, 1, 1, {}});
  const buffer<double> radii(std::vector<double>{0.5, 1, HUGE_VAL});
  CHECK(line.radius_search({radii.data(), 3}, sorted()) ==
        neighbor_lists<double>{{{0, 0}}, {{0, 1}, {1, 0}, {1, 2}}, {{0, 2}, {1, 1}, {4, 0}}});
}

TEST_CASE("distances are optional, and change no index") {
  dice random(3);
  scene<float> world(random_cloud<float>(random, spread::lattice, {700}));
  const radius_options options{ragged3d::metric::l2, GENERATE(false, true)};
  radius_buffers<float> with(700);
  radius_buffers<float> without(700);
  REQUIRE_OK(world.ops.radius_search(world.target(), world.query_view, 0.7, options, with.outputs()));
  REQUIRE_OK(world.ops.radius_search(world.target(), world.query_view, 0.7, options,
                                     {without.row_splits.view(), without.indices.allocator()}));
  CHECK(with.indices.read() == without.indices.read());

  const bounded_buffers<float> bounded(700, with.row_splits.read().back());
  REQUIRE_OK(world.ops.radius_search_bounded(world.target(), world.query_view, 0.7, options,
                                             {bounded.row_splits.view(), bounded.indices.view()}));
  CHECK(with.indices.read() == bounded.indices.read());
}

TEMPLATE_TEST_CASE("radius search equals brute force on random scenes, in both forms", "[property]", float, double) {
  using T = TestType;
  const int seed = GENERATE(range(0, seed_count()));
  CAPTURE(seed);
  dice random(seed);
  const auto world = random_scene<T>(random, seed);
  const std::int64_t queries = world->queries.rows();
  radius_options options{random_metric(random), random.one_in(2), random.one_in(3)};
  options.exclude_self = !world->on_queries && random.one_in(3);
  if (random.one_in(3)) options.origin = ragged3d::index_origin::item;

  const bool has_many_radii = queries != 1 && random.one_in(3);
  std::vector<T> radii(has_many_radii ? queries : 1);
  for (T& radius : radii) {
    radius =
        static_cast<T>(queries > 5000 ? random.pick({0.01, 0.0625}) : random.pick({0.01, 0.0625, 0.1, 0.25, 1e30}));
  }
  const buffer<T> held_radii(radii);
  const auto radius = has_many_radii ? ragged3d::search_radius<T>(held_radii.data(), queries) : radii[0];
  CAPTURE(options.sorted, world->points.rows(), queries);

  const neighbor_lists<T> found = random.one_in(2) ? world->template radius_search<std::int64_t>(radius, options)
                                                   : world->radius_search(radius, options);
  world->require_radius(found, radii, options, 3000);

  // The bounded form gives a prefix of the same elements in the same order.
  const std::int64_t total = total_of(found);
  const auto capacity = random.pick<std::int64_t>({0, random.below(total + 1), total, total + 9});
  const bounded_buffers<T> out(queries, capacity);
  auto outputs = out.outputs();
  outputs.clears_unused = random.one_in(2);
  const ragged3d::status result =
      world->ops.radius_search_bounded(world->target(), world->query_view, radius, options, outputs);
  CHECK(result.code() == (total > capacity ? ragged3d::status_code::capacity_exceeded : ragged3d::status_code::ok));
  CHECK(out.needed.read()[0] == total);
  CHECK((out.read() == first_elements(found, capacity)));
  const std::int64_t used = std::min(total, capacity);
  CHECK((outputs.clears_unused ? out.indices.holds_only(-1, used) : out.indices.is_unwritten(used)));
  CHECK((outputs.clears_unused ? out.distances.holds_only(std::numeric_limits<T>::infinity(), used)
                               : out.distances.is_unwritten(used)));
}
