#pragma once

#include <cstdint>
#include <ragged3d/core/detail/config.hpp>

#include "peers/pointnet_peers.hpp"
#include "support/timed_job.hpp"

namespace benchmark {

/// The work for each centre of a dense batch.
struct brute_force_balls {
  const float* points;
  const float* centres;
  std::int32_t* indices;
  int item_points;
  int item_centres;
  int k;
  float squared_radius;

  RAGGED3D_HOST_DEVICE void operator()(int centre) const {
    const float* const own = points + std::int64_t{3} * (centre / item_centres) * item_points;
    const float at[3] = {centres[3 * centre], centres[3 * centre + 1], centres[3 * centre + 2]};
    std::int32_t* const row = indices + std::int64_t{centre} * k;
    int found = 0;
    for (int i = 0; i < item_points && found < k; ++i) {
      const float apart[3] = {own[3 * i] - at[0], own[3 * i + 1] - at[1], own[3 * i + 2] - at[2]};
      if (apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2] < squared_radius) row[found++] = i;
    }
    for (int i = found; i < k; ++i) row[i] = found != 0 ? row[0] : 0;
  }
};

/// Times run(context, work, centres).
template <class Device, class Run>
measurement time_brute_force(const examples::settings& how, const cloud& points, const cloud& centres,
                             const ragged3d::ball_options& options, const Run& run) {
  examples::timed_job<Device> job(how);
  auto& indices = job.template make_array<std::int32_t>(centres.rows() * options.max_samples);
  const auto radius = static_cast<float>(options.radius);
  const brute_force_balls work{job.hold(points.values),
                               job.hold(centres.values),
                               indices.data(),
                               static_cast<int>(points.splits[1]),
                               static_cast<int>(centres.splits[1]),
                               static_cast<int>(options.max_samples),
                               radius * radius};
  const examples::cost spent = job.time([](const auto& /*ctx*/) { return std::size_t{0}; },
                                        [&](const auto& ctx) {
                                          run(ctx, work, static_cast<int>(centres.rows()));
                                          return ragged3d::status{};
                                        });
  const std::vector<std::int32_t> found = indices.to_host();
  return {spent, {found.begin(), found.end()}};
}

}  // namespace benchmark
