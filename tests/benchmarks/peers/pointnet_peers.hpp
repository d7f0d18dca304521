#pragma once

// Their answers are those of timed_pointnet.hpp.

#include "timed_pointnet.hpp"

namespace benchmark {

/// Ball query as PointNet++ has it: each centre reads its item's points in order, and stops once its row is full. It
/// pads with the first hit, and counts from the item's first row.
measurement brute_force_cpu_balls(const examples::settings& how, const cloud& points, const cloud& centres,
                                  const ragged3d::ball_options& options);
measurement brute_force_cuda_balls(const examples::settings& how, const cloud& points, const cloud& centres,
                                   const ragged3d::ball_options& options);

measurement open3d_cpu_invert(const examples::settings& how, const edge_lists& edges);
measurement open3d_cuda_invert(const examples::settings& how, const edge_lists& edges);

}  // namespace benchmark
