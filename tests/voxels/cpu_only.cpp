#include "support/pooling.hpp"

using namespace testing;

TEST_CASE("pooled sums have the same bits on any number of threads, and at every instruction set") {
  dice random(1);
  const pooling_scene<float> world(random_values<float>(random, 60'000, 19), 19, random_lists(random, 60'000, 300));
  const auto pooled = [&](int threads, ragged3d::simd_level simd) {
    ragged3d::thread_pool pool(threads);
    std::vector<float> sums(300 * 19);
    REQUIRE_OK(ragged3d::voxel_pool(ragged3d::cpu_context{pool}.with_simd_limit(simd), world.features(),
                                    world.owners.view(), ragged3d::reduction::sum, {{sums.data(), 300, 19}}));
    return sums;
  };
  const std::vector<float> serial = pooled(1, ragged3d::simd_level::portable);
  CHECK(same_bits(serial, pooled(2, ragged3d::simd_level::avx2)));
  CHECK(same_bits(serial, pooled(7, ragged3d::simd_level::avx512)));
}

TEST_CASE("ragged_to_dense pads lists of indices") {
  const std::vector<std::int64_t> splits{0, 1, 4};
  const std::vector<std::int32_t> neighbors{7, 8, 9, 10};
  std::vector<std::int32_t> dense(4);
  REQUIRE_OK(ragged3d::ragged_to_dense(ragged3d::cpu_context{},
                                       ragged3d::features_view<std::int32_t>{neighbors.data(), 4, 1},
                                       {ragged3d::host_splits(splits.data(), 2)}, -1, {dense.data(), 2, 2, 1}));
  CHECK(dense == std::vector<std::int32_t>{7, -1, 8, 9});
}
