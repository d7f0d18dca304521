// Built for sm_75 alone, without PTX. On any other GPU, a call must say that it has no code to run.

#include <iostream>
#include <ragged3d/ragged3d.cuh>

#include "support/device_array.cuh"

int main() {
  cudaDeviceProp device = {};
  if (cudaGetDeviceProperties(&device, 0) != cudaSuccess || device.major == 7) {
    std::cout << "skipped: it needs a GPU other than sm_75\n";
    return 77;
  }
  const examples::device_array<std::uint32_t> flags(std::vector<std::uint32_t>{0});
  const examples::device_array<float> values(std::vector<float>{1, 2, 3});
  ragged3d::cuda_async_allocator allocator(nullptr);
  const ragged3d::cuda_context ctx{nullptr, allocator, flags.data()};
  const ragged3d::points_view<float> points{values.data(), 1};
  examples::device_array<std::byte> block;
  const std::size_t bytes = ragged3d::index_size(ctx, points);
  ragged3d::spatial_index<float> index;
  const ragged3d::status result =
      ragged3d::build_index(ctx, points, block.resize(static_cast<std::int64_t>(bytes)), bytes, index);
  std::cout << result.message() << '\n';
  return result.code() == ragged3d::status_code::cuda_error && result.cuda_error() == cudaErrorNoKernelImageForDevice
             ? 0
             : 1;
}
