#include <tuple>

#include "support/mixing.hpp"

using namespace testing;

TEMPLATE_TEST_CASE("interpolation and the gradients have the same bits on any number of threads", "",
                   channels_last<float>, channels_first<float>) {
  dice random(1);
  const mixing_scene<TestType> world(random_case(random, {40, 40}, {20'000, 20'000}, 3, 19));
  laid_out<TestType> features(world.given, 80);
  features.assign(random_numbers(random, 80 * 19));
  const longs samples = random_case(random, {40, 40}, {20'000, 20'000}, 1, 19).packed;
  const auto results = [&](int threads) {
    ragged3d::thread_pool pool(threads);
    const ragged3d::cpu_context ctx{pool};
    const laid_out<TestType> mixed(world.given, 40'000);
    const laid_out<TestType> gradient(world.given, 80);
    std::vector<float> of_weights(3 * 40'000);
    REQUIRE_OK(
        ragged3d::three_interpolate(ctx, features.input(), world.neighbors, world.weight_matrix(), mixed.output()));
    REQUIRE_OK(ragged3d::three_interpolate_backward(ctx, mixed.input(), world.neighbors, world.weight_matrix(),
                                                    gradient.output()));
    REQUIRE_OK(ragged3d::three_interpolate_weights_backward(ctx, mixed.input(), features.input(), world.neighbors,
                                                            {of_weights.data(), 40'000, 3}));
    ragged3d::neighbors_view one_each = world.neighbors;
    one_each.k = 1;
    one_each.origin = ragged3d::index_origin::packed;
    one_each.data = samples.data();
    const laid_out<TestType> of_gathered(world.given, 80);
    REQUIRE_OK(ragged3d::gather_backward(ctx, mixed.input(), one_each, of_gathered.output()));
    return std::tuple{gradient.read(), of_weights, of_gathered.read()};
  };
  const auto serial = results(1);
  CHECK((results(2) == serial));
  CHECK((results(7) == serial));
}
