#include "support/pooling.hpp"

#include <numeric>

using namespace testing;
using ragged3d::reduction;
TEST_CASE("pooling gives 0 for an empty voxel, and the gradient of max goes to the lowest tied row") {
  pooling_scene<float> world({{1, -5, 3, -2, 3, -2, 9, 9}, 2, 1, {}}, 2, {{0, 1, 2}, {}});
  const bool by_owners = GENERATE(false, true);
  struct answer {
    reduction kind;
    std::vector<float> reduced;
    std::vector<float> gradient;
  };
  const answer expected = GENERATE(answer{reduction::sum, {7, -9, 0, 0}, {3, 6, 3, 6, 3, 6, 0, 0}},
                                   answer{reduction::mean, {7.0F / 3, -3, 0, 0}, {1, 2, 1, 2, 1, 2, 0, 0}},
                                   answer{reduction::max, {3, -2, 0, 0}, {0, 0, 3, 6, 0, 0, 0, 0}});
  pooling_scene<float>::results out(world, expected.kind);
  REQUIRE_OK(world.forward(expected.kind, by_owners, out));
  CHECK(out.reduced.read() == expected.reduced);
  out.reduced.assign({3, 6, 100, 100});
  const buffer<float> gradient(8);
  REQUIRE_OK(world.backward(expected.kind, by_owners, out, gradient));
  CHECK(gradient.read() == expected.gradient);
}

TEST_CASE("a NaN feature gives NaN, and infinities and signed zeros behave as numbers") {
  const std::vector<float> values{1,         NAN,      2,         -NAN,  INFINITY, 1,      -INFINITY,
                                  -INFINITY, INFINITY, -INFINITY, -0.0F, 0.0F,     -3e38F, -1e-30F};
  pooling_scene<float> world({values, 1, 1, {}}, 1, {{0, 1, 2, 3}, {4, 5}, {6, 7}, {8, 9}, {10, 11}, {12, 13}});
  world.check(GENERATE(reduction::sum, reduction::mean, reduction::max), GENERATE(false, true));
}

TEST_CASE("segments may be consecutive rows, equal shares, or everything") {
  dice random(1);
  const std::int64_t count = GENERATE(1, 6);
  std::vector<row_list> lists(count, row_list(600 / count));
  for (std::int64_t i = 0; i < count; ++i) std::iota(lists[i].begin(), lists[i].end(), i * 600 / count);
  pooling_scene<float> world(random_values<float>(random, 600, 8), 8, lists);
  world.segments = {GENERATE(false, true) ? world.segments.splits
                    : count == 1          ? ragged3d::batch_view{}
                                          : ragged3d::equal_items(count)};
  world.check(GENERATE(reduction::sum, reduction::mean, reduction::max), false);
  world.check_dense(120);
}

TEST_CASE("neighbour lists can be reduced: rows in any order, repeated, or missing") {
  pooling_scene<float> world({{5, 1, 5, 2}, 1, 1, {}}, 1, {{2, 0, -1}, {-1, -1, -1}, {3, 3, 0}});
  world.segments.splits = ragged3d::equal_items(3);
  world.check(GENERATE(reduction::sum, reduction::mean, reduction::max), false, /*with_gradient=*/false);
  world.check_dense(GENERATE(0, 2, 4));
}

TEST_CASE("neighbour lists with k = 0 are empty, and not the rows themselves") {
  pooling_scene<float> world({{1, 2, 3, 4}, 1, 1, {}}, 1, std::vector<row_list>(GENERATE(0, 2)));
  world.segments = {ragged3d::equal_items(world.count()), {nullptr, 0}};
  world.check(reduction::sum, false);
  world.check_dense(2);
}

TEST_CASE("no rows, no lists and no channels all succeed") {
  dice random(2);
  const std::int64_t rows = GENERATE(0, 3);
  pooling_scene<float> world(random_values<float>(random, rows, 2), GENERATE(0, 2),
                             std::vector<row_list>(GENERATE(0, 2)));
  world.check(GENERATE(reduction::sum, reduction::mean, reduction::max), GENERATE(false, true));
  world.check_dense(3);
}

TEST_CASE("very long lists are merged from pieces", "[kernels]") {
  dice random(3);
  const auto [rows, channels] = GENERATE(std::pair{40'000, 3}, std::pair{9000, 64}, std::pair{1000, 300});
  pooling_scene<float> world(random_values<float>(random, rows, channels), channels, random_lists(random, rows, 4));
  world.check(GENERATE(reduction::sum, reduction::mean, reduction::max), true);
}

TEST_CASE("sums repeat bit for bit, from lists and from each point's voxel alike") {
  dice random(4);
  cloud<float> values = random_values<float>(random, 30'000, 4);
  for (float& value : values.values) value *= random.pick({1e8F, 1.0F, -1e8F});
  pooling_scene<float> world(values, 4, random_lists(random, 30'000, 500));
  const reduction kind = GENERATE(reduction::sum, reduction::mean);
  const pooling_scene<float>::results first(world, kind);
  REQUIRE_OK(world.forward(kind, false, first));
  for (int run = 0; run < 20; ++run) {
    const pooling_scene<float>::results again(world, kind);
    REQUIRE_OK(world.forward(kind, true, again));
    REQUIRE(same_bits(again.reduced.read(), first.reduced.read()));
  }
}

TEST_CASE("gradients pass finite differences in double") {
  dice random(5);
  pooling_scene<double> world(random_values<double>(random, 24, 2), 2, random_lists(random, 24, 5));
  const reduction kind = GENERATE(reduction::sum, reduction::mean, reduction::max);
  const std::vector<double> weights = random_values<double>(random, 5, 2).values;
  pooling_scene<double>::results out(world, kind);
  const auto loss_with = [&](std::size_t element, double change) {
    std::vector<double> changed = world.values.values;
    changed[element] += change;
    world.on_values.assign(changed);
    REQUIRE_OK(world.forward(kind, true, out));
    return std::inner_product(weights.begin(), weights.end(), out.reduced.read().begin(), 0.0);
  };
  loss_with(0, 0);
  out.reduced.assign(weights);
  const buffer<double> gradient(48);
  REQUIRE_OK(world.backward(kind, true, out, gradient));
  const std::vector<double> found = gradient.read();
  for (std::size_t i = 0; i < found.size(); ++i) {
    CHECK(std::abs((loss_with(i, 1e-6) - loss_with(i, -1e-6)) / 2e-6 - found[i]) < 1e-8);
  }
}

namespace {

template <class T, class Index>
void check_random_pooling(dice& random) {
  const std::int64_t channels = random.pick({1, 3, 4, 5, 16, 24, 33, 64, 132});
  const std::int64_t rows = random.below(random.pick<std::int64_t>({40, 1500, 60'000 / channels}));
  const std::int64_t columns = channels + random.pick({0, 0, 1, 4});
  cloud<T> values = random_values<T>(random, rows, columns, random.one_in(2));
  if (rows > 0 && random.one_in(4)) values.values[random.below(rows * columns)] = NAN;
  const std::vector<row_list> lists =
      random_lists(random, rows, random.below(random.pick<std::int64_t>({4, 100, 2 * rows + 1})));
  pooling_scene<T, Index> world(values, channels, lists, aligned_guard + (random.one_in(3) ? sizeof(T) : 0));
  const reduction kind = random_reduction(random);
  world.check(kind, false);
  world.check(kind, true);
  world.check_dense(random.below(5));
}

}  // namespace

TEST_CASE("pooling, its gradient and padding equal the oracle on random lists", "[property]") {
  const int seed = GENERATE(range(0, seed_count()));
  CAPTURE(seed);
  dice random(seed);
  if (random.one_in(3)) return check_random_pooling<double, std::int64_t>(random);
  check_random_pooling<float, std::int32_t>(random);
}
