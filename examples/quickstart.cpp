// Nearest neighbours and radius search on the CPU.

#include <cstdint>
#include <iostream>
#include <ragged3d/ragged3d.hpp>
#include <vector>

int main() {
  // x, y, z, intensity. The first three points are one cloud, and the last two another.
  const std::vector<float> xyzi = {0, 0, 0, 9, 1, 0, 0, 9, 0, 3, 0, 9, 0, 0, 0, 9, 0, 0, 2, 9};
  const std::vector<std::int64_t> splits = {0, 3, 5};
  const std::int64_t n = 5;
  const ragged3d::points_view<float> cloud{xyzi.data(), n, /*dims=*/3, /*stride=*/4,
                                           ragged3d::host_splits(splits.data(), 2)};

  ragged3d::thread_pool threads;
  const ragged3d::cpu_context ctx{threads};

  // The two nearest points of each point, which include the point itself.
  const std::int64_t k = 2;
  std::vector<std::int32_t> nearest(n * k);
  std::vector<float> squared_distances(n * k);
  ragged3d::knn(ctx, cloud, cloud, {k}, {{nearest.data(), n, k}, {squared_distances.data(), n, k}}).throw_if_error();

  // Every point within 2.5 of each point, as ragged rows.
  std::vector<std::int64_t> row_splits(n + 1);
  std::vector<std::int32_t> within;
  ragged3d::radius_search(ctx, cloud, cloud, 2.5, {}, {{row_splits.data(), n + 1}, ragged3d::resizing(within)})
      .throw_if_error();

  for (std::int64_t row = 0; row < n; ++row) {
    std::cout << "point " << row << ": nearest other " << nearest[row * k + 1] << " at squared distance "
              << squared_distances[row * k + 1] << ", " << row_splits[row + 1] - row_splits[row] << " within 2.5\n";
  }
}
