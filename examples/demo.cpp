// Searches a ray-cast LiDAR sweep on the CPU, and on the GPU where there is one.

#include <cmath>
#include <cstdio>
#include <exception>

#include "support/lidar_scene.hpp"
#include "support/timed_operators.hpp"

namespace {

constexpr std::int64_t k = 16;
constexpr double radius = 0.3;

struct answers {
  examples::neighbors<float> nearest;
  examples::neighbors<float> within;
};

answers search_and_report(const char* name, const examples::settings& how, const examples::cloud<float>& sweep) {
  answers found = examples::with_operators<float>(how, [&](auto operators) {
    return answers{operators.knn(how, sweep, sweep, {k}), operators.radius_search(how, sweep, sweep, radius, {})};
  });
  const auto points = static_cast<double>(sweep.rows());
  double reach = 0;
  for (std::int64_t row = 0; row < sweep.rows(); ++row) reach += std::sqrt(found.nearest.distances[row * k + k - 1]);
  std::printf("%s\n", name);
  std::printf("  knn, k = 16      %8.3f ms   the 16th neighbour is %.3f m away on average\n",
              found.nearest.spent.milliseconds, reach / points);
  std::printf("  radius 0.3 m     %8.3f ms   %.1f neighbours a point\n", found.within.spent.milliseconds,
              static_cast<double>(found.within.row_splits.back()) / points);
  return found;
}

bool run_demo() {
  const examples::cloud<float> sweep = examples::cast_sweep(0);
  std::printf("A 64-beam LiDAR sweep of a street: %lld points. Times include building the index.\n\n",
              static_cast<long long>(sweep.rows()));

  examples::settings how;
  how.repeats = 11;
  const answers on_cpu = search_and_report(("CPU, " + std::to_string(how.threads) + " threads").c_str(), how, sweep);
  if (const std::string reason = examples::why_no_gpu(); !reason.empty()) {
    std::printf("GPU\n  skipped: %s\n", reason.c_str());
    return true;
  }
  how.on_gpu = true;
  const answers on_gpu = search_and_report("GPU", how, sweep);
  const bool agree = on_cpu.nearest.indices == on_gpu.nearest.indices &&
                     on_cpu.nearest.distances == on_gpu.nearest.distances &&
                     on_cpu.within.row_splits == on_gpu.within.row_splits;
  std::printf("\nThe CPU and the GPU %s.\n", agree ? "agree bit for bit" : "DISAGREE");
  return agree;
}

}  // namespace

int main() {
  try {
    return run_demo() ? 0 : 1;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "ragged3d-demo: %s\n", failure.what());
    return 1;
  }
}
