// three_nn and inverse-distance weights, alone and on the way to interpolated features.

#include "support/mixing.hpp"
#include "support/searches.hpp"

using namespace testing;
using ragged3d::distance_form;
using ragged3d::index_origin;
using ragged3d::status_code;

namespace {

template <class T>
std::vector<T> weights_of(const longs& indices, const std::vector<T>& distances, std::int64_t k, distance_form form) {
  const buffer<std::int64_t> listed(indices);
  const buffer<T> in_place(distances);
  const ragged3d::matrix_view<T> matrix{in_place.data(), listed.size() / k, k};
  checked_scratch scratch;
  REQUIRE_OK(library<T>{scratch}.inverse_distance_weights({listed.data(), matrix.rows, k}, matrix, form, matrix));
  return in_place.read();
}

/// With each point's packed row as its one feature.
template <class T>
std::vector<T> interpolated_rows(scene<T>& world) {
  const std::int64_t rows = world.queries.rows();
  std::vector<T> numbers(world.points.rows());
  std::iota(numbers.begin(), numbers.end(), T{0});
  const buffer<T> features(numbers);
  const knn_buffers<T> nearest(rows, 3);
  const buffer<T> weights(3 * rows);
  const buffer<T> out(rows);
  const auto stated = [](ragged3d::batch_view batch) { return batch.is_default() ? ragged3d::equal_items(1) : batch; };
  const ragged3d::neighbors_view listed{nearest.indices.data(),
                                        rows,
                                        3,
                                        index_origin::item,
                                        stated(world.query_view.batch),
                                        stated(world.on_points.view.batch)};
  REQUIRE_OK(world.ops.three_nn(world.target(), world.query_view, index_origin::item, nearest.outputs()));
  REQUIRE_OK(world.ops.inverse_distance_weights(listed, nearest.outputs().distances, distance_form::squared,
                                                {weights.data(), rows, 3}));
  REQUIRE_OK(mixing_library<channels_last<T>>{world.scratch}.three_interpolate(
      {features.data(), features.size(), 1}, listed, {weights.data(), rows, 3}, {out.data(), rows, 1}));
  return out.read();
}

template <class T>
void check_random_interpolation(scene<T>& world) {
  const knn_buffers<T> nearest(world.queries.rows(), 3);
  REQUIRE_OK(world.ops.three_nn(world.target(), world.query_view, index_origin::packed, nearest.outputs()));
  const neighbor_lists<T> found = nearest.read();
  const std::vector<T> mixed = interpolated_rows(world);
  reference::rule<T> three;
  three.most = 3;
  for (std::int64_t query = 0; query < world.queries.rows(); ++query) {
    const neighbor_list<T> expected = reference::neighbors_of(world.points, world.queries, query, three);
    double total = 0;
    double weighted = 0;
    for (const auto& [distance, row] : expected) {
      const double weight = 1 / (std::sqrt(double{distance}) + 1e-8);
      total += weight;
      weighted += weight * static_cast<double>(row);
    }
    const double mean = total == 0 ? 0 : weighted / total;
    if (found[query] == expected && std::abs(mixed[query] - mean) <= 1e-6 * (mean + 1)) continue;
    CAPTURE(query, mixed[query], mean);
    FAIL("the neighbours or their weighted mean differ");
  }
}

}  // namespace

TEST_CASE("inverse-distance weights sum to 1 over the neighbours that exist, or are all 0") {
  using floats = std::vector<float>;
  CHECK(weights_of<float>({4, 2, 7}, {1, 4, 4}, 3, distance_form::squared) == floats{0.5, 0.25, 0.25});
  CHECK(weights_of<float>({4, 2, 7}, {1, 2, 2}, 3, distance_form::plain) == floats{0.5, 0.25, 0.25});
  CHECK(weights_of<float>({0, 1, 0, -1, -1, -1, 0, 1, 0, 1}, {0, 0, 9, 0, NAN, 0, INFINITY, INFINITY, 1, INFINITY}, 2,
                          distance_form::squared) == floats{0.5, 0.5, 1, 0, 0, 0, 0, 0, 1, 0});
  CHECK(std::abs(weights_of<double>({0, 1}, {0, 1}, 2, distance_form::plain)[1] - 1e-8) < 1e-15);
}

TEST_CASE("inverse-distance weights name a bad argument, and bad splits") {
  const buffer<std::int32_t> indices(std::vector{0, 1});
  const buffer<float> values(std::vector<float>{1, 2});
  const buffer<std::int64_t> splits(longs{0, 3});
  const ragged3d::matrix_view<float> good{values.data(), 1, 2};
  checked_scratch scratch;
  const library<float> ops{scratch};
  ragged3d::neighbors_view listed{indices.data(), 1, 2};
  require_error(ops.inverse_distance_weights(listed, {}, distance_form::plain, good), status_code::invalid_argument,
                "distances");
  require_error(ops.inverse_distance_weights(listed, good, distance_form::plain, {nullptr, 1, 2}),
                status_code::invalid_argument, "weights");
  listed.batch = backend_splits(splits.data(), 1);
  require_error(ops.inverse_distance_weights(listed, good, distance_form::plain, good), status_code::invalid_data,
                "neighbors");
}

TEST_CASE("items of 0, 1 and 2 known points, and a query that is not finite, give finite features") {
  scene<float> world({{5, 0, 4}, 1, 1, {0, 0, 1, 3}}, {{1, 1, 2, NAN, 4, 1}, 1, 1, {0, 1, 2, 5}});
  CHECK(interpolated_rows(world) == std::vector<float>{0, 0, 1.5, 0, 2, 0});
}

TEST_CASE("three_nn fits its workspace size") {
  dice random(1);
  scene<float> world(random_cloud<float>(random, spread::lattice, {3000}),
                     random_cloud<float>(random, spread::uniform, {200}));
  exact_arena arena(world.ops.three_nn_workspace_size(world.target(), world.query_view));
  world.scratch.lend_from(arena);
  check_random_interpolation(world);
}

TEST_CASE("three_nn, its weights and interpolation equal the oracle on random scenes", "[property]") {
  const int seed = GENERATE(range(0, seed_count() / 2));
  CAPTURE(seed);
  dice random(seed);
  if (random.one_in(3)) return check_random_interpolation(*random_scene<double>(random, seed));
  check_random_interpolation(*random_scene<float>(random, seed));
}
