#include <ragged3d/interop/thrust.cuh>
#include <ragged3d/ragged3d.cuh>

#include "support/cuda_backend.cuh"
#include "support/searches.hpp"

namespace {

template <class T>
std::vector<T> to_host(const thrust::device_vector<T>& values) {
  std::vector<T> copy(values.size());
  thrust::copy(values.begin(), values.end(), copy.begin());
  return copy;
}

}  // namespace

TEST_CASE("Thrust's vectors serve as inputs and outputs") {
  const thrust::device_vector<float> values = std::vector<float>{0, 9, 1, 9, 0, 9, 5, 9};
  const thrust::device_vector<std::int64_t> splits = std::vector<std::int64_t>{0, 2, 4};
  const auto view = ragged3d::points_of(values, 1, 2, ragged3d::device_splits(splits));
  thrust::device_vector<std::int64_t> indices(8);
  thrust::device_vector<std::int32_t> counts(4);
  thrust::device_vector<float> distances(8);
  thrust::device_vector<std::int64_t> row_splits(5);
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);  // The tests' stream does not wait for Thrust's.
  testing::checked_scratch scratch;
  const testing::library<float> ops{scratch};

  REQUIRE_OK(
      ops.knn(view, view, {2},
              {ragged3d::as_output(indices, 2), ragged3d::as_output(distances, 2), ragged3d::as_output(counts)}));
  CHECK(to_host(indices) == std::vector<std::int64_t>{0, 1, 1, 0, 2, 3, 3, 2});
  CHECK(to_host(counts) == std::vector<std::int32_t>{2, 2, 2, 2});

  thrust::device_vector<std::int32_t> within;
  REQUIRE_OK(ops.radius_search(view, view, 1.0, {ragged3d::metric::l2, true},
                               {ragged3d::as_output(row_splits), ragged3d::resizing(within)}));
  CHECK(to_host(within) == std::vector<std::int32_t>{0, 1, 1, 0, 2, 3});

  const auto misfit = ragged3d::points_of(values, 3, 3);
  testing::require_error(ops.knn(misfit, misfit, {2}, {}), ragged3d::status_code::invalid_argument, "points");
}
