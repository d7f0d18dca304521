// The definitions of timed_operators, for any Device.

#include <stdexcept>

#include "support/timed_job.hpp"
#include "support/timed_operators.hpp"

namespace examples {

template <class Device, class T>
neighbors<T> timed_operators<Device, T>::knn(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                                             const ragged3d::knn_options& options) {
  timed_job<Device> job(how);
  const ragged3d::points_view<T> in = job.hold(points);
  const ragged3d::points_view<T> from = &queries == &points ? in : job.hold(queries);
  if (from.rows != 0 && options.k > PTRDIFF_MAX / 8 / from.rows) {
    throw std::length_error("queries times k is more than memory can hold");
  }
  auto& indices = job.template make_array<std::int32_t>(from.rows * options.k);
  auto& distances = job.template make_array<T>(from.rows * options.k);
  const ragged3d::knn_outputs<T> outputs{{indices.data(), from.rows, options.k},
                                         {distances.data(), from.rows, options.k}};
  const cost spent = job.time([&](const auto& ctx) { return ragged3d::knn_workspace_size(ctx, in, from, options); },
                              [&](const auto& ctx) { return ragged3d::knn(ctx, in, from, options, outputs); });
  if (!how.fetches_results) return {spent, {}, {}, {}};
  return {spent, indices.to_host(), distances.to_host(), {}};
}

template <class Device, class T>
neighbors<T> timed_operators<Device, T>::radius_search(const settings& how, const cloud<T>& points,
                                                       const cloud<T>& queries, double radius,
                                                       const ragged3d::radius_options& options) {
  timed_job<Device> job(how);
  const ragged3d::points_view<T> in = job.hold(points);
  const ragged3d::points_view<T> from = &queries == &points ? in : job.hold(queries);
  auto& row_splits = job.template make_array<std::int64_t>(from.rows + 1);
  auto& indices = job.template make_array<std::int32_t>();
  auto& distances = job.template make_array<T>();
  const ragged3d::radius_outputs<T> outputs{{row_splits.data(), from.rows + 1}, growing(indices), growing(distances)};
  const cost spent =
      job.time([&](const auto& ctx) { return ragged3d::radius_search_workspace_size(ctx, in, from, options); },
               [&](const auto& ctx) { return ragged3d::radius_search(ctx, in, from, radius, options, outputs); });
  if (!how.fetches_results) return {spent, {}, {}, row_splits.to_host()};
  return {spent, indices.to_host(), distances.to_host(), row_splits.to_host()};
}

template <class Device, class T>
hard_voxels<T> timed_operators<Device, T>::hard_voxelize(const settings& how, const cloud<T>& points,
                                                         const ragged3d::voxel_options& options) {
  timed_job<Device> job(how);
  const ragged3d::points_view<T> in = job.hold(points);
  const ragged3d::features_view<T> columns{in.data, in.rows, in.stride};
  auto& row_splits = job.template make_array<std::int64_t>(in.batch.items() + 1);
  auto& coords = job.template make_array<std::int32_t>();
  auto& counts = job.template make_array<std::int32_t>();
  auto& features = job.template make_array<T>();
  const ragged3d::hard_voxelize_outputs<T> outputs{
      {{row_splits.data(), in.batch.items() + 1}, growing(coords), growing(counts)}, growing(features)};
  const cost spent =
      job.time([&](const auto& ctx) { return ragged3d::voxelize_workspace_size(ctx, in); },
               [&](const auto& ctx) { return ragged3d::hard_voxelize(ctx, in, columns, options, outputs); });
  return {spent, how.fetches_results ? features.to_host() : std::vector<T>{}, coords.to_host(), counts.to_host(),
          row_splits.to_host()};
}

template <class Device, class T>
samples timed_operators<Device, T>::farthest_point_sample(const settings& how, const cloud<T>& points,
                                                          std::int64_t per_item) {
  timed_job<Device> job(how);
  const ragged3d::points_view<T> in = job.hold(points);
  const std::int64_t count = in.batch.items() * per_item;
  if (count > INT32_MAX) throw std::length_error("items times samples must be at most 2^31 - 1");
  auto& indices = job.template make_array<std::int32_t>(count);
  const ragged3d::sample_outputs outputs{{indices.data(), count}, ragged3d::equal_items(in.batch.items())};
  const cost spent = job.time([&](const auto& ctx) { return ragged3d::farthest_point_sample_workspace_size(ctx, in); },
                              [&](const auto& ctx) { return ragged3d::farthest_point_sample(ctx, in, {}, outputs); });
  return {spent, indices.to_host()};
}

}  // namespace examples
