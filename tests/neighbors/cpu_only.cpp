#include "support/lidar_scene.hpp"
#include "support/searches.hpp"

using namespace testing;

namespace {

/// Runs its tasks last to first, and claims any number of threads.
struct backwards_executor {
  int threads;
  [[nodiscard]] int concurrency() const { return threads; }
  static void run(std::int64_t tasks, ragged3d::task_ref task) {
    while (tasks > 0) task(--tasks);
  }
};

}  // namespace

TEST_CASE("even unsorted rows are the same for every executor and instruction set") {
  const cloud<float> sweep = examples::cast_sweep(0);
  const ragged3d::points_view<float> view{sweep.values.data(), sweep.rows()};
  const auto search = [&](const ragged3d::cpu_context& ctx) {
    std::vector<std::int64_t> row_splits(sweep.rows() + 1);
    std::vector<std::int32_t> indices;
    REQUIRE_OK(ragged3d::radius_search(ctx, view, view, 0.05, {},
                                       {{row_splits.data(), view.rows + 1}, ragged3d::resizing(indices)}));
    return indices;
  };
  const std::vector<std::int32_t> serial = search({});
  ragged3d::thread_pool pool(5);
  CHECK((search(ragged3d::cpu_context{pool}) == serial));
  for (const int threads : {0, 2, 16, 1000}) {
    const backwards_executor backwards{threads};
    CHECK((search(ragged3d::cpu_context{backwards}) == serial));
  }
  for (const auto level : {ragged3d::simd_level::portable, ragged3d::simd_level::avx2}) {
    CHECK((search(ragged3d::cpu_context{}.with_simd_limit(level)) == serial));
  }
}

TEST_CASE("a build that is refused leaves the index in its block as it was") {
  dice random(2);
  scene<float> world(random_cloud<float>(random, spread::uniform, {50, 50}));
  world.build_index();
  const std::vector<char> built = world.block->read();
  world.on_points.splits.assign({0, 70, 20});
  require_error(world.ops.build_index(world.on_points.view, world.block->data(), built.size(), world.index),
                ragged3d::status_code::invalid_data, "points");
  CHECK((world.block->read() == built));
}

TEST_CASE("a limit never raises the instruction set above the processor's") {
  CHECK(ragged3d::cpu_context{}.with_simd_limit(ragged3d::simd_level::avx512).simd() == ragged3d::best_simd_level());
  CHECK(ragged3d::cpu_context{}.with_simd_limit(ragged3d::simd_level::portable).simd() ==
        ragged3d::simd_level::portable);
}

TEST_CASE("threads may search one index through one pool at once") {
  dice random(1);
  scene<float> world(random_cloud<float>(random, spread::uniform, {5000}));
  world.build_index();
  ragged3d::thread_pool pool(3);
  const knn_buffers<float> outputs[] = {{5000, 3}, {5000, 3}, {5000, 3}};
  std::vector<std::thread> callers;
  for (const auto& out : outputs) {
    callers.emplace_back([&] {
      ragged3d::knn(ragged3d::cpu_context{pool}, world.index, world.query_view, {3}, out.outputs()).throw_if_error();
    });
  }
  for (std::thread& caller : callers) caller.join();
  for (const auto& out : outputs) world.require_knn(out.read(), {3}, 100);
}
