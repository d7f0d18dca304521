#include "peers/brute_force.hpp"

#include <algorithm>

namespace benchmark {

measurement brute_force_cpu_balls(const examples::settings& how, const cloud& points, const cloud& centres,
                                  const ragged3d::ball_options& options) {
  constexpr int chunk = 64;
  return time_brute_force<examples::cpu_device>(
      how, points, centres, options, [](const auto& ctx, const brute_force_balls& work, int count) {
        ctx.run((count + chunk - 1) / chunk, [&](std::int64_t task) {
          const brute_force_balls own = work;
          const int first = static_cast<int>(task) * chunk;
          for (int centre = first; centre < std::min(first + chunk, count); ++centre) own(centre);
        });
      });
}

}  // namespace benchmark
