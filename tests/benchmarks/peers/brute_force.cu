#include "peers/brute_force.hpp"
#include "support/gpu_device.cuh"

namespace benchmark {
namespace {

__global__ void find_balls(const brute_force_balls work, const int count) {
  const auto centre = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (centre < count) work(centre);
}

}  // namespace

measurement brute_force_cuda_balls(const examples::settings& how, const cloud& points, const cloud& centres,
                                   const ragged3d::ball_options& options) {
  constexpr int threads = 128;
  return time_brute_force<examples::gpu_device>(how, points, centres, options,
                                                [](const auto& /*ctx*/, const brute_force_balls& work, int count) {
                                                  find_balls<<<(count + threads - 1) / threads, threads>>>(work, count);
                                                });
}

}  // namespace benchmark
