// Interpolation, grouping and their gradients.

#include "support/mixing.hpp"

#include <utility>

using namespace testing;
using ragged3d::index_origin;

TEMPLATE_TEST_CASE("a source that is named twice gets both gradients, and one that is not named gets 0", "",
                   channels_last<double>, channels_first<double>) {
  mixing_scene<TestType> world({{0, 4}, {0, 1}, 1, 3, 1, {0, 0, 2}, {0.5, 0.3, 0.2}});
  CHECK(world.interpolate_backward({1}) == doubles{0.8, 0, 0.2, 0});
  CHECK(world.interpolate({10, 20, 40, 80}) == doubles{16});
  CHECK(world.weights_backward({2}, {10, 20, 40, 80}) == doubles{20, 20, 80});
  CHECK(world.group({10, 20, 40, 80}) == doubles{10, 10, 40});
  CHECK(world.group_backward({1, 2, 4}) == doubles{3, 0, 4, 0});
}

TEST_CASE("channels-first features are (items, channels, rows)") {
  const buffer<float> features(std::vector<float>{1, 2, 10, 20, 3, 4, 30, 40});
  const buffer<std::int32_t> indices(std::vector{1, -1, 0, 0, 0, 1});
  const buffer<float> out(12);
  checked_scratch scratch;
  REQUIRE_OK(mixing_library<channels_first<float>>{scratch}.group(
      {features.data(), 2, 2, 2}, {indices.data(), 6, 1, index_origin::item}, {out.data(), 2, 2, 3}));
  CHECK(out.read() == std::vector<float>{2, 0, 1, 20, 0, 10, 3, 3, 4, 30, 30, 40});
}

TEMPLATE_TEST_CASE("grouping keeps every bit, and what is not finite stays in its own rows", "", channels_last<float>,
                   channels_first<float>) {
  mixing_scene<TestType> world({{0, 4}, {0, 4}, 4, 1, 1, {3, 0, 1, 2}, {1, 1, 1, 1}});
  const doubles features{-0.0, INFINITY, NAN, 5};
  const doubles grouped = world.group(features);
  CHECK((grouped[0] == 5 && std::signbit(grouped[1]) && std::isinf(grouped[2]) && std::isnan(grouped[3])));
  const doubles mixed = world.interpolate(features);
  CHECK((mixed[0] == 5 && mixed[1] == 0 && std::isinf(mixed[2]) && std::isnan(mixed[3])));
}

TEST_CASE("interpolation, grouping and their gradients equal the oracle on random cases", "[property]") {
  const int seed = GENERATE(range(0, seed_count()));
  CAPTURE(seed);
  dice random(seed);
  if (seed % 6 == 0) return check_random_mixing<channels_last<double>, std::int64_t>(random);
  if (seed % 6 == 1) return check_random_mixing<channels_first<double>, std::int64_t>(random);
  if (seed % 2 == 0) return check_random_mixing<channels_last<float>, std::int32_t>(random);
  check_random_mixing<channels_first<float>, std::int32_t>(random);
}

TEMPLATE_TEST_CASE("many sources, read often or seldom, and few sources that are named very often", "[kernels]",
                   channels_last<float>, channels_first<float>, channels_first<double>) {
  dice random(1);
  const auto [sources, rows] = GENERATE(
      table<std::int64_t, std::int64_t>({{15'000, 4000}, {15'000, 100}, {5000, 1500}, {6144, 2048}, {2, 6000}}));
  mixing_scene<TestType> world(random_case(random, {sources, sources}, {rows, rows}, 3, 11));
  world.check_interpolation(random);
  world.check_grouping(random);
}

TEST_CASE("channels that do not fit the scratch at once, if only by their padding, go through it in turns") {
  dice random(2);
  constexpr std::int64_t channels = 33;
  const std::int64_t budget = backend_space() == ragged3d::memory_space::device ? 128 << 20 : 4 << 20;
  const std::int64_t just_fitting = budget / sizeof(double) / channels;
  const std::int64_t rows = just_fitting / 4;
  // The gradients transpose the rows too.
  const std::int64_t sources = GENERATE_COPY(just_fitting, just_fitting - rows);
  mixing_scene<channels_first<double>>(random_case(random, {sources}, {rows}, 3, channels)).check_interpolation(random);
}

TEMPLATE_TEST_CASE("the gradients are those of finite differences", "", channels_last<double>, channels_first<double>) {
  dice random(3);
  mixing_case given = random_case(random, {4, 4}, {5, 5}, 3, 2);
  std::replace_if(given.weights.begin(), given.weights.end(), [](double weight) { return std::isnan(weight); }, 1);
  mixing_scene<TestType> world(given);
  doubles features = random_numbers(random, 8 * 2);
  const doubles upstream = random_numbers(random, 30 * 2);
  const auto loss = [&](const doubles& out) {
    return std::inner_product(out.begin(), out.end(), upstream.begin(), 0.0);
  };
  const auto check = [](const doubles& gradient, doubles& inputs, const auto& loss_now) {
    constexpr double step = 1e-4;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const double before = std::exchange(inputs[i], inputs[i] + step);
      const double above = loss_now();
      inputs[i] = before - step;
      const double below = loss_now();
      inputs[i] = before;
      CHECK(std::abs((above - below) / (2 * step) - gradient[i]) < 1e-8);
    }
  };
  check(world.group_backward(upstream), features, [&] { return loss(world.group(features)); });
  check(world.interpolate_backward(upstream), features, [&] { return loss(world.interpolate(features)); });
  check(world.weights_backward(upstream, features), given.weights, [&] {
    world.weights.assign(given.weights);
    return loss(world.interpolate(features));
  });
}

TEMPLATE_TEST_CASE("gradients of 1e8, 1 and -1e8 into one row have the same bits each time", "", channels_last<float>,
                   channels_first<float>) {
  dice random(4);
  mixing_scene<TestType> world(random_case(random, {GENERATE(1, 300)}, {9000}, 3, 4));
  doubles upstream(27'000 * 4);
  for (double& value : upstream) value = random.pick({1e8, 1.0, -1e8});
  const doubles of_interpolation = world.interpolate_backward(upstream);
  const doubles of_grouping = world.group_backward(upstream);
  for (int run = 0; run < 5; ++run) {
    REQUIRE((world.interpolate_backward(upstream) == of_interpolation));
    REQUIRE((world.group_backward(upstream) == of_grouping));
  }
}
