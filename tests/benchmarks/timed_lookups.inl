// The definition of timed_lookups, for any Device.

#include <algorithm>

#include "support/timed_job.hpp"
#include "timed_lookups.hpp"

namespace benchmark {

template <class Device>
measurement timed_lookups<Device>::run(const examples::settings& how, const cloud& points, const cloud& queries,
                                       const lookup_case& asked) {
  examples::timed_job<Device> job(how);
  const ragged3d::points_view<float> map{job.hold(points.values), points.rows()};
  auto& block = job.template make_array<std::byte>();
  ragged3d::spatial_index<float> index;
  job.prepare([&](const auto& ctx) { return ragged3d::build_index_workspace_size(ctx, map); },
              [&](const auto& ctx) {
                const std::size_t bytes = ragged3d::index_size(ctx, map);
                return ragged3d::build_index(ctx, map, block.resize(static_cast<std::int64_t>(bytes)), bytes, index);
              });

  const std::int64_t rows = queries.rows();
  const std::int64_t k = asked.k;
  const std::int64_t rows_a_call = asked.is_one_by_one ? 1 : rows;
  const float* const scan = job.hold(queries.values);
  std::int32_t* const indices = job.template make_array<std::int32_t>(rows * k).data();
  auto& distances = job.template make_array<float>(rows * k);
  const ragged3d::knn_options options{k, ragged3d::metric::l2, asked.radius};
  const auto from = [&](std::int64_t row) { return ragged3d::points_view<float>{scan + 3 * row, rows_a_call}; };
  const examples::cost spent = job.time(
      [&](const auto& ctx) { return ragged3d::knn_workspace_size(ctx, index, from(0), options); },
      [&](const auto& ctx) {
        ragged3d::status outcome;
        for (std::int64_t row = 0; row < rows && outcome.ok(); row += rows_a_call) {
          outcome = ragged3d::knn(ctx, index, from(row), options,
                                  {{indices + row * k, rows_a_call, k}, {distances.data() + row * k, rows_a_call, k}});
        }
        return outcome;
      });
  return {spent, asked.answer_of(distances.to_host())};
}

}  // namespace benchmark
