// The definitions of timed_operators, for any Device.

#include <algorithm>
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

template <class Device, class T, class F>
interpolated<F> timed_interpolation(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                                    const std::vector<F>& features, std::int64_t channels) {
  timed_job<Device> job(how);
  const ragged3d::points_view<T> known = job.hold(points);
  const ragged3d::points_view<T> unknown = &queries == &points ? known : job.hold(queries);
  const ragged3d::features_view<F> of_known{job.hold(features), known.rows, channels};
  const std::int64_t rows = unknown.rows;
  const ragged3d::knn_outputs<T> nearest{{job.template make_array<std::int32_t>(3 * rows).data(), rows, 3},
                                         {job.template make_array<T>(3 * rows).data(), rows, 3}};
  const ragged3d::neighbors_view listed{nearest.indices.data, rows, 3};
  const ragged3d::matrix_view<F> weights{job.template make_array<F>(3 * rows).data(), rows, 3};
  auto& of_unknown = job.template make_array<F>(rows * channels);
  const cost spent = job.time(
      [&](const auto& ctx) {
        return std::max(ragged3d::three_nn_workspace_size(ctx, known, unknown),
                        ragged3d::three_interpolate_workspace_size(ctx, of_known, listed));
      },
      [&](const auto& ctx) {
        ragged3d::three_nn(ctx, known, unknown, ragged3d::index_origin::packed, nearest).throw_if_error();
        ragged3d::inverse_distance_weights(ctx, listed, nearest.distances, ragged3d::distance_form::squared, weights)
            .throw_if_error();
        return ragged3d::three_interpolate(ctx, of_known, listed, {weights.data, rows, 3},
                                           {of_unknown.data(), rows, channels});
      });
  return {spent, of_unknown.to_host()};
}

template <class Device, class T>
interpolated<float> timed_operators<Device, T>::interpolate(const settings& how, const cloud<T>& points,
                                                            const cloud<T>& queries, const std::vector<float>& features,
                                                            std::int64_t channels) {
  return timed_interpolation<Device>(how, points, queries, features, channels);
}

template <class Device, class T>
interpolated<double> timed_operators<Device, T>::interpolate(const settings& how, const cloud<T>& points,
                                                             const cloud<T>& queries,
                                                             const std::vector<double>& features,
                                                             std::int64_t channels) {
  return timed_interpolation<Device>(how, points, queries, features, channels);
}

}  // namespace examples
