#include <thrust/execution_policy.h>

#include <open3d/ml/impl/misc/Voxelize.cuh>

#include "peers/open3d_voxels.hpp"
#include "peers/voxel_peers.hpp"
#include "support/gpu_device.cuh"
#include "support/timing.hpp"

namespace benchmark {

measurement open3d_cuda_voxelize(const examples::settings& how, const cloud& points,
                                 const ragged3d::voxel_options& options) {
  constexpr int alignment = 512;
  const examples::device_array<float> values(points.values);
  const examples::device_array<std::int64_t> splits(points.splits);
  open3d_voxel_job<examples::gpu_device> job(options);
  std::size_t bytes = 0;
  const auto voxelize = [&](void* scratch) {
    open3d::ml::impl::VoxelizeCUDA<float, 3>(nullptr, scratch, bytes, alignment, points.rows(), values.data(),
                                             points.splits.size() - 1, splits.data(), job.size, job.low, job.high,
                                             job.max_points, job.max_voxels, job);
    examples::gpu_device::wait();
  };
  voxelize(nullptr);
  examples::device_array<std::byte> scratch;
  scratch.resize(static_cast<std::int64_t>(bytes));
  const double time = examples::median_milliseconds(how.repeats, [&] { voxelize(scratch.data()); });
  return {{time}, voxel_answer(job.voxels, job.listed)};
}

}  // namespace benchmark
