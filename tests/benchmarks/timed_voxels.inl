// The definitions of timed_voxels, for any Device. `half_feature` must name the type for in_half.

#include <algorithm>
#include <random>

#include "support/timed_job.hpp"
#include "timed_voxels.hpp"

namespace benchmark {
namespace {

using examples::growing;

template <class Device>
struct voxel_job : examples::timed_job<Device> {
  template <class T>
  using array = typename Device::template array<T>;

  voxel_job(const examples::settings& how, const cloud& source, const ragged3d::voxel_options& asked)
      : examples::timed_job<Device>(how), points(this->hold(source)), options(asked) {
    row_splits.resize(items + 1);
  }

  template <class T>
  T* room(std::int64_t size) {
    return this->template make_array<T>(size).data();
  }

  ragged3d::voxel_outputs exact() { return {{row_splits.data(), items + 1}, growing(coords), growing(counts)}; }

  ragged3d::bounded_voxel_outputs bounded() {
    const std::int64_t capacity = items * options.max_voxels.value_or(0);
    return {{row_splits.data(), items + 1},
            {coords.resize(capacity * 3), capacity, 3},
            {counts.resize(capacity), capacity}};
  }

  template <class Call>
  measurement measure(const Call& call) {
    const examples::cost spent = this->time(
        [&](const auto& ctx) { return ragged3d::grid_subsample_workspace_size(ctx, points, columns); }, call);
    voxels = row_splits.to_host().back();
    return {spent, voxel_answer(voxels, counts.to_host())};
  }

  measurement list(const ragged3d::index_array_view& point_voxels = {}) {
    ragged3d::voxelize_outputs outputs{exact(), growing(point_splits),
                                       [&](std::int64_t count) { return point_rows.resize(listed = count); }};
    outputs.voxels.point_voxels = point_voxels;
    return measure([&](const auto& ctx) { return ragged3d::voxelize(ctx, points, options, outputs); });
  }

  ragged3d::segments_view lists() { return {Device::splits(point_splits.data(), voxels), {point_rows.data(), listed}}; }

  ragged3d::points_view<float> points;
  ragged3d::voxel_options options;
  ragged3d::features_view<float> columns{points.data, points.rows, points.stride};
  std::int64_t items = points.batch.items();
  std::int64_t voxels = 0;
  std::int64_t listed = 0;
  array<std::int64_t> row_splits;
  array<std::int32_t> coords;
  array<std::int32_t> counts;
  array<std::int64_t> point_splits;
  array<std::int32_t> point_rows;
};

inline constexpr auto no_scratch = [](const auto& /*ctx*/) { return std::size_t{0}; };

template <class F, class Device>
measurement time_pooling(voxel_job<Device>& job, const pooling_case& asked) {
  const std::int64_t rows = job.points.rows;
  const std::int64_t channels = asked.channels;
  auto* const point_voxels = job.template room<std::int32_t>(rows);
  job.list({point_voxels, rows});

  std::vector<F> values(rows * channels);
  std::minstd_rand random(1);
  std::generate(values.begin(), values.end(), [&] { return F(static_cast<float>(random() % 2001) / 1000 - 1); });
  F* const features = job.hold(values);
  const std::int64_t pooled = job.voxels * channels;
  const bool is_max = asked.kind == ragged3d::reduction::max;
  ragged3d::reduction_outputs<F> outputs{{job.template room<F>(pooled), job.voxels, channels}};
  if (is_max) outputs.winners = {job.template room<std::int32_t>(pooled), job.voxels, channels};

  const ragged3d::features_view<F> in{features, rows, channels};
  const auto workspace_size = [&](const auto& ctx) { return ragged3d::voxel_pool_workspace_size(ctx, in, job.voxels); };
  examples::cost spent = job.time(workspace_size, [&](const auto& ctx) {
    return asked.step == pooling_step::from_lists
               ? ragged3d::segment_reduce(ctx, in, job.lists(), asked.kind, outputs)
               : ragged3d::voxel_pool(ctx, in, {point_voxels, rows}, asked.kind, outputs);
  });
  if (asked.step == pooling_step::gradient) {
    const ragged3d::features_view<F> gradient{outputs.reduced.data, job.voxels, channels};
    const ragged3d::matrix_view<const std::int32_t> winners{outputs.winners.data, outputs.winners.rows,
                                                            outputs.winners.columns};
    spent = job.time(workspace_size, [&](const auto& ctx) {
      return ragged3d::voxel_pool_backward(ctx, gradient, winners, {point_voxels, rows}, asked.kind,
                                           {features, rows, channels});
    });
  }
  constexpr std::int64_t element = sizeof(F);
  return {spent, {}, rows * (channels * element + 4) + pooled * (element + (is_max ? 4 : 0))};
}

}  // namespace

template <class Device>
measurement timed_voxels<Device>::dynamic(const settings& how, const cloud& points, const options& asked) {
  voxel_job<Device> job(how, points, asked);
  const ragged3d::matrix_view<std::int32_t> coords{job.coords.resize(points.rows() * 3), points.rows(), 3};
  return {job.time(no_scratch,
                   [&](const auto& ctx) { return ragged3d::dynamic_voxelize(ctx, job.points, asked.grid, coords); }),
          {}};
}

template <class Device>
measurement timed_voxels<Device>::hard_bounded(const settings& how, const cloud& points, const options& asked) {
  voxel_job<Device> job(how, points, asked);
  ragged3d::bounded_hard_voxelize_outputs<float> outputs{job.bounded(), {}};
  ragged3d::padded_view<float>& padded = outputs.features;
  padded = {nullptr, outputs.voxels.coords.rows, asked.max_points.value_or(0), points.columns};
  padded.data = job.template room<float>(padded.lists * padded.length * padded.channels);
  return job.measure(
      [&](const auto& ctx) { return ragged3d::hard_voxelize_bounded(ctx, job.points, job.columns, asked, outputs); });
}

template <class Device>
measurement timed_voxels<Device>::mean_bounded(const settings& how, const cloud& points, const options& asked) {
  voxel_job<Device> job(how, points, asked);
  ragged3d::bounded_voxelize_mean_outputs<float> outputs{job.bounded(), {}};
  const std::int64_t capacity = outputs.voxels.coords.rows;
  outputs.features = {job.template room<float>(capacity * points.columns), capacity, points.columns};
  return job.measure(
      [&](const auto& ctx) { return ragged3d::voxelize_mean_bounded(ctx, job.points, job.columns, asked, outputs); });
}

template <class Device>
measurement timed_voxels<Device>::ragged(const settings& how, const cloud& points, const options& asked) {
  return voxel_job<Device>(how, points, asked).list();
}

template <class Device>
measurement timed_voxels<Device>::subsample(const settings& how, const cloud& points, const options& asked) {
  voxel_job<Device> job(how, points, asked);
  const ragged3d::grid_subsample_outputs<float, float> outputs{job.exact(), growing(job.template make_array<float>()),
                                                               growing(job.template make_array<float>())};
  return job.measure(
      [&](const auto& ctx) { return ragged3d::grid_subsample(ctx, job.points, job.columns, {asked}, outputs); });
}

template <class Device>
measurement timed_voxels<Device>::to_dense(const settings& how, const cloud& points, const options& asked) {
  voxel_job<Device> job(how, points, asked);
  job.list();
  const std::int64_t length = asked.max_points.value_or(0);
  const std::int64_t elements = job.voxels * length * points.columns;
  const ragged3d::padded_view<float> dense{job.template room<float>(elements), job.voxels, length, points.columns};
  return {job.time(no_scratch,
                   [&](const auto& ctx) { return ragged3d::ragged_to_dense(ctx, job.columns, job.lists(), 0, dense); }),
          {},
          4 * (elements + job.listed * (points.columns + 1))};
}

template <class Device>
measurement timed_voxels<Device>::pool(const settings& how, const cloud& points, const options& asked,
                                       const pooling_case& job, bool in_half) {
  voxel_job<Device> voxels(how, points, asked);
  return in_half ? time_pooling<half_feature>(voxels, job) : time_pooling<float>(voxels, job);
}

}  // namespace benchmark
