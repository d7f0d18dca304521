#include "support/mixing.hpp"

using namespace testing;

TEMPLATE_TEST_CASE("interpolation and its gradients have the same bits on any number of threads", "",
                   channels_last<float>, channels_first<float>) {
  dice random(1);
  const mixing_scene<TestType> world(random_case(random, {40, 40}, {20'000, 20'000}, 3, 19));
  laid_out<TestType> features(world.given, 80);
  features.assign(random_numbers(random, 80 * 19));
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
    return std::pair{gradient.read(), of_weights};
  };
  const auto serial = results(1);
  CHECK((results(2) == serial));
  CHECK((results(7) == serial));
}
