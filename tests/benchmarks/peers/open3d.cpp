#include <open3d/core/nns/FixedRadiusSearchImpl.h>
#include <tbb/global_control.h>

#include "peers/open3d_tables.hpp"
#include "peers/search_peers.hpp"
#include "support/timing.hpp"

namespace benchmark {

measurement open3d_cpu_radius(const examples::settings& how, const cloud& points, const cloud& queries, float radius) {
  namespace nns = open3d::core::nns;
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism,
                                    static_cast<std::size_t>(how.threads));
  const auto point_count = static_cast<std::size_t>(points.rows());
  const auto query_count = static_cast<std::size_t>(queries.rows());
  std::vector<std::int64_t> row_splits(query_count + 1);
  std::vector<std::uint32_t> table(point_count);
  open3d_outputs<std::vector<std::int32_t>, std::vector<float>> outputs;

  return at_best_table_size(points, [&](const std::vector<std::uint32_t>& table_splits) {
    std::vector<std::uint32_t> cell_splits(table_splits.back() + 1);
    const double time = examples::median_milliseconds(how.repeats, [&] {
      nns::impl::BuildSpatialHashTableCPU(point_count, points.values.data(), radius, points.splits.size(),
                                          points.splits.data(), table_splits.data(), cell_splits.size(),
                                          cell_splits.data(), table.data());
      nns::impl::FixedRadiusSearchCPU<float, std::int32_t>(
          row_splits.data(), point_count, points.values.data(), query_count, queries.values.data(), radius,
          points.splits.size(), points.splits.data(), queries.splits.size(), queries.splits.data(), table_splits.data(),
          cell_splits.size(), cell_splits.data(), table.data(), nns::L2, false, true, outputs);
    });
    return measurement{{time}, row_lengths(row_splits)};
  });
}

}  // namespace benchmark
