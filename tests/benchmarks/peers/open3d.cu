#include <open3d/core/nns/FixedRadiusSearchImpl.cuh>

#include "peers/open3d_tables.hpp"
#include "peers/search_peers.hpp"
#include "support/device_array.cuh"
#include "support/timing.hpp"

namespace benchmark {

measurement open3d_cuda_radius(const examples::settings& how, const cloud& points, const cloud& queries, float radius) {
  namespace nns = open3d::core::nns;
  using examples::device_array;
  constexpr int alignment = 512;
  const cudaStream_t stream = nullptr;
  const device_array<float> point_values(points.values);
  const device_array<float> query_values(queries.values);
  device_array<std::int64_t> row_splits;
  device_array<std::uint32_t> table;
  device_array<std::uint32_t> cell_splits;
  device_array<std::byte> scratch;
  open3d_outputs<device_array<std::int32_t>, device_array<float>> outputs;
  row_splits.resize(queries.rows() + 1);
  table.resize(points.rows());

  return at_best_table_size(points, [&](const std::vector<std::uint32_t>& table_splits) {
    const std::size_t cells = table_splits.back() + 1;
    cell_splits.resize(static_cast<std::int64_t>(cells));
    const auto build = [&](void* temp, std::size_t& bytes) {
      nns::impl::BuildSpatialHashTableCUDA(stream, temp, bytes, alignment, points.rows(), point_values.data(), radius,
                                           points.splits.size(), points.splits.data(), table_splits.data(), cells,
                                           cell_splits.data(), table.data());
    };
    const auto search = [&](void* temp, std::size_t& bytes) {
      nns::impl::FixedRadiusSearchCUDA<float, std::int32_t>(
          stream, temp, bytes, alignment, row_splits.data(), points.rows(), point_values.data(), queries.rows(),
          query_values.data(), radius, points.splits.size(), points.splits.data(), queries.splits.size(),
          queries.splits.data(), table_splits.data(), cells, cell_splits.data(), table.data(), nns::L2, false, true,
          outputs);
    };
    std::size_t build_bytes = 0;
    std::size_t search_bytes = 0;
    build(nullptr, build_bytes);
    search(nullptr, search_bytes);
    scratch.resize(static_cast<std::int64_t>(std::max(build_bytes, search_bytes)));
    const double time = examples::median_milliseconds(how.repeats, [&] {
      build(scratch.data(), build_bytes);
      search(scratch.data(), search_bytes);
      examples::throw_if_failed(cudaStreamSynchronize(stream));
    });
    return measurement{{time}, row_lengths(row_splits.to_host())};
  });
}

}  // namespace benchmark
