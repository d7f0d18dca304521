// Nearest neighbours and radius search on CUDA. It prints what quickstart.cpp prints.

#include <thrust/device_vector.h>

#include <cstdint>
#include <iostream>
#include <ragged3d/interop/thrust.cuh>
#include <ragged3d/ragged3d.cuh>
#include <vector>

int main() {
  // x, y, z, intensity. The first three points are one cloud, and the last two another.
  const thrust::device_vector<float> xyzi =
      std::vector<float>{0, 0, 0, 9, 1, 0, 0, 9, 0, 3, 0, 9, 0, 0, 0, 9, 0, 0, 2, 9};
  const thrust::device_vector<std::int64_t> splits = std::vector<std::int64_t>{0, 3, 5};
  const std::int64_t n = 5;
  const auto cloud = ragged3d::points_of(xyzi, /*dims=*/3, /*stride=*/4, ragged3d::device_splits(splits));

  const cudaStream_t stream = nullptr;
  ragged3d::cuda_async_allocator allocator{stream};
  thrust::device_vector<std::uint32_t> flags(1, 0);
  const ragged3d::cuda_context ctx{stream, allocator, flags.data().get()};

  // The two nearest points of each point, which include the point itself.
  const std::int64_t k = 2;
  thrust::device_vector<std::int32_t> nearest(n * k);
  thrust::device_vector<float> squared_distances(n * k);
  ragged3d::knn(ctx, cloud, cloud, {k}, {ragged3d::as_output(nearest, k), ragged3d::as_output(squared_distances, k)})
      .throw_if_error();

  // Every point within 2.5 of each point, as ragged rows.
  thrust::device_vector<std::int64_t> row_splits(n + 1);
  thrust::device_vector<std::int32_t> within;
  ragged3d::radius_search(ctx, cloud, cloud, 2.5, {}, {ragged3d::as_output(row_splits), ragged3d::resizing(within)})
      .throw_if_error();

  // Wait for the stream, and hear of any bad data that the kernels met.
  ctx.check().throw_if_error();

  for (std::int64_t row = 0; row < n; ++row) {
    std::cout << "point " << row << ": nearest other " << nearest[row * k + 1] << " at squared distance "
              << squared_distances[row * k + 1] << ", " << row_splits[row + 1] - row_splits[row] << " within 2.5\n";
  }
}
