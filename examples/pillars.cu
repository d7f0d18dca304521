// PointPillars' preprocessing as one CUDA graph: voxelize a LiDAR frame, then give each point the nine inputs of the
// pillar encoder. The graph is captured once, and replayed on frames of any size with no allocation.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <ragged3d/ragged3d.cuh>
#include <vector>

#include "support/device_array.cuh"
#include "support/lidar_scene.hpp"
#include "support/timing.hpp"

namespace {

using examples::device_array;
using examples::throw_if_failed;

constexpr std::int64_t most_points = 300'000;
constexpr std::int64_t most_pillars = 40'000;
constexpr int pillar_points = 32;
constexpr int columns = 4;  // x, y, z, intensity
constexpr int encoder_inputs = 9;
constexpr float pillar_size = 0.16F;
constexpr float reach = 69.12F;

/// A warp for each pillar. A point keeps its four values, and gains its offsets from the mean of the pillar's points
/// and from the pillar's axis. `inputs` is (pillars, 9, 32), with 0 for padding and for unused pillars.
__global__ void decorate(const float4* pillars, const std::int32_t* coords, const std::int32_t* counts, float* inputs) {
  const std::uint32_t pillar = blockIdx.x * blockDim.y + threadIdx.y;
  const int count = counts[pillar];
  const bool is_point = static_cast<int>(threadIdx.x) < count;
  const float4 point = is_point ? pillars[pillar * pillar_points + threadIdx.x] : float4{};
  const auto from_mean = [&](float value) {
    float sum = value;
    for (int apart = 1; apart < pillar_points; apart *= 2) sum += __shfl_xor_sync(~0U, sum, apart);
    return value - sum / static_cast<float>(count);
  };
  const auto from_axis = [](float value, int cell) {
    return value - ((static_cast<float>(cell) + 0.5F) * pillar_size - reach);
  };
  const float values[encoder_inputs] = {point.x,
                                        point.y,
                                        point.z,
                                        point.w,
                                        from_mean(point.x),
                                        from_mean(point.y),
                                        from_mean(point.z),
                                        from_axis(point.x, coords[3 * pillar + 2]),
                                        from_axis(point.y, coords[3 * pillar + 1])};
  for (int i = 0; i < encoder_inputs; ++i) {
    inputs[(pillar * encoder_inputs + i) * pillar_points + threadIdx.x] = is_point ? values[i] : 0;
  }
}

/// Whether every offset in x and y stays within a pillar, as it must.
bool offsets_fit(const std::vector<float>& inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::size_t input = i / pillar_points % encoder_inputs;
    if (input >= columns && input != 6 && !(std::abs(inputs[i]) < 1.01F * pillar_size)) return false;
  }
  return true;
}

/// The first `rows` points of three sweeps, with an intensity of 0.5.
std::vector<float> make_frame(std::int64_t rows) {
  std::vector<float> frame;
  for (const double position : {0.0, 0.5, 1.0}) {
    const std::vector<float> xyz = examples::cast_sweep(position).values;
    for (std::size_t i = 0; i < xyz.size(); i += 3) frame.insert(frame.end(), {xyz[i], xyz[i + 1], xyz[i + 2], 0.5F});
  }
  frame.resize(rows * columns);
  return frame;
}

/// Returns whether each frame's pillars equal those of the CPU, and its inputs are plausible.
bool run() {
  // All the memory, once, for the largest frame. Only `frame_splits` tells how large a frame really is.
  device_array<float> points, pillars, inputs;
  device_array<std::int32_t> coords, counts;
  device_array<std::int64_t> frame_splits({0, 0}), pillar_splits({0, 0});
  device_array<std::byte> scratch;
  const device_array<std::uint32_t> flags(std::vector<std::uint32_t>{0});
  const ragged3d::points_view<float> cloud{points.resize(most_points * columns), most_points, 3, columns,
                                           ragged3d::device_splits(frame_splits.data(), 1)};
  const ragged3d::bounded_hard_voxelize_outputs<float> outputs{
      {{pillar_splits.data(), 2},
       {coords.resize(most_pillars * 3), most_pillars, 3},
       {counts.resize(most_pillars), most_pillars}},
      {pillars.resize(most_pillars * pillar_points * columns), most_pillars, pillar_points, columns}};
  inputs.resize(most_pillars * pillar_points * encoder_inputs);

  cudaStream_t stream = nullptr;
  throw_if_failed(cudaStreamCreate(&stream));
  ragged3d::arena_allocator arena(nullptr, 0);
  const std::size_t bytes =
      ragged3d::voxelize_workspace_size(ragged3d::cuda_context{stream, arena, flags.data()}, cloud);
  ragged3d::arena_allocator fixed(scratch.resize(static_cast<std::int64_t>(bytes)), bytes);
  const ragged3d::cuda_context ctx{stream, fixed, flags.data()};

  ragged3d::voxel_options options;
  options.grid = {{pillar_size, pillar_size, 8}, ragged3d::voxel_range{{-reach, -reach, -3}, {reach, reach, 5}}};
  options.max_points = pillar_points;
  options.max_voxels = most_pillars;

  cudaGraph_t recorded = nullptr;
  cudaGraphExec_t graph = nullptr;
  throw_if_failed(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  ragged3d::hard_voxelize_bounded(ctx, cloud, ragged3d::features_view<float>{cloud.data, most_points, columns}, options,
                                  outputs)
      .throw_if_error();
  decorate<<<most_pillars / 8, dim3(pillar_points, 8), 0, stream>>>(reinterpret_cast<const float4*>(pillars.data()),
                                                                    coords.data(), counts.data(), inputs.data());
  throw_if_failed(cudaStreamEndCapture(stream, &recorded));
  throw_if_failed(cudaGraphInstantiateWithFlags(&graph, recorded, 0));

  bool all_agree = true;
  for (const std::int64_t rows : {120'000, 0, 1000, 300'000}) {
    const std::vector<float> frame = make_frame(rows);
    points.assign(frame);
    frame_splits.assign({0, rows});
    const double time = examples::median_milliseconds(21, [&] {
      throw_if_failed(cudaGraphLaunch(graph, stream));
      throw_if_failed(cudaStreamSynchronize(stream));
    });
    ctx.check().throw_if_error();

    std::int64_t on_cpu_splits[2] = {};
    std::vector<float> on_cpu;
    ragged3d::hard_voxelize(ragged3d::cpu_context{}, ragged3d::points_view<float>{frame.data(), rows, 3, columns},
                            ragged3d::features_view<float>{frame.data(), rows, columns}, options,
                            {{{on_cpu_splits, 2}}, ragged3d::resizing(on_cpu)})
        .throw_if_error();
    const std::int64_t found = pillar_splits.to_host()[1];
    const bool agrees =
        found == on_cpu_splits[1] && std::equal(on_cpu.begin(), on_cpu.end(), pillars.to_host().begin());
    std::printf("%6lld points, %5lld pillars, %.3f ms, %s\n", static_cast<long long>(rows),
                static_cast<long long>(found), time, agrees ? "as on the CPU" : "NOT as on the CPU");
    all_agree &= agrees && offsets_fit(inputs.to_host());
  }
  cudaGraphExecDestroy(graph);
  cudaGraphDestroy(recorded);
  cudaStreamDestroy(stream);
  return all_agree;
}

}  // namespace

int main() {
  if (const std::string reason = examples::why_cuda_cannot_run(); !reason.empty()) {
    std::printf("skipped: %s\n", reason.c_str());
    return 77;
  }
  try {
    return run() ? 0 : 1;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "ragged3d-pillars: %s\n", failure.what());
    return 1;
  }
}
