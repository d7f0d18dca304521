// The definitions of timed_pointnet, for any Device. `half_feature` must name the type for in_half.

#include <algorithm>
#include <numeric>

#include "support/timed_job.hpp"
#include "timed_pointnet.hpp"

namespace benchmark {
namespace {

template <class Value>
std::vector<double> sum_of(const std::vector<Value>& values) {
  return {std::accumulate(values.begin(), values.end(), 0.0,
                          [](double sum, Value value) { return sum + static_cast<float>(value); })};
}

template <class Device>
ragged3d::neighbors_view hold_neighbors(examples::timed_job<Device>& job, const dense_neighbors& neighbors) {
  const ragged3d::batch_view batch = ragged3d::equal_items(neighbors.items);
  return {job.hold(neighbors.indices), neighbors.rows(), neighbors.k, ragged3d::index_origin::item, batch, batch};
}

/// input(data, rows) and output(data, rows) make the views of one layout.
template <class F, class Device, class Input, class Output>
measurement time_mixing(const examples::settings& how, const dense_neighbors& neighbors, const mixing_case& asked,
                        const Input& input, const Output& output) {
  using namespace ragged3d;
  examples::timed_job<Device> job(how);
  const bool groups = asked.step == mixing_step::group || asked.step == mixing_step::group_gradient;
  const std::int64_t rows = groups ? neighbors.size() : neighbors.rows();
  const neighbors_view listed = hold_neighbors(job, neighbors);
  auto& of_weights = job.template make_array<float>();
  auto& of_sources = job.template make_array<F>();
  auto& of_targets = job.template make_array<F>();
  of_weights.assign(neighbors.weights);
  of_sources.assign(std::vector<F>(neighbors.sources * asked.channels, static_cast<F>(1.0F)));
  of_targets.assign(std::vector<F>(rows * asked.channels, static_cast<F>(1.0F)));
  const auto sources = input(of_sources.data(), neighbors.sources);
  const auto targets = input(of_targets.data(), rows);
  const auto new_sources = output(of_sources.data(), neighbors.sources);
  const auto new_targets = output(of_targets.data(), rows);
  const matrix_view<const float> weights{of_weights.data(), listed.rows, listed.k};

  const bool is_forward = asked.step == mixing_step::interpolate || asked.step == mixing_step::group;
  const auto workspace_size = [&](const auto& ctx) {
    if (is_forward) return three_interpolate_workspace_size(ctx, sources, listed);
    return groups ? group_backward_workspace_size(ctx, sources, listed)
                  : three_interpolate_backward_workspace_size(ctx, sources, listed);
  };
  const examples::cost spent = job.time(workspace_size, [&](const auto& ctx) {
    switch (asked.step) {
      case mixing_step::interpolate:
        return three_interpolate(ctx, sources, listed, weights, new_targets);
      case mixing_step::interpolate_gradient:
        return three_interpolate_backward(ctx, targets, listed, weights, new_sources);
      case mixing_step::weights_gradient:
        return three_interpolate_weights_backward(ctx, targets, sources, listed,
                                                  {of_weights.data(), listed.rows, listed.k});
      case mixing_step::group:
        return group(ctx, sources, listed, new_targets);
      default:
        return group_backward(ctx, targets, listed, new_sources);
    }
  });
  const std::int64_t bytes =
      (neighbors.sources + rows) * asked.channels * sizeof(F) + neighbors.size() * (groups ? 4 : 8);
  if (!how.fetches_results) return {spent, {}, bytes};
  if (asked.step == mixing_step::weights_gradient) return {spent, sum_of(of_weights.to_host()), bytes};
  return {spent, sum_of((is_forward ? of_targets : of_sources).to_host()), bytes};
}

template <class F, class Device>
measurement time_mixing(const examples::settings& how, const dense_neighbors& neighbors, const mixing_case& asked) {
  const std::int64_t channels = asked.channels;
  const auto planes = [&](F* data, std::int64_t rows) {
    return ragged3d::channels_first_view<F>{data, neighbors.items, channels, rows / neighbors.items};
  };
  if (asked.is_channels_first) return time_mixing<F, Device>(how, neighbors, asked, planes, planes);
  return time_mixing<F, Device>(
      how, neighbors, asked,
      [&](F* data, std::int64_t rows) { return ragged3d::features_view<F>{data, rows, channels}; },
      [&](F* data, std::int64_t rows) { return ragged3d::matrix_view<F>{data, rows, channels}; });
}

}  // namespace

template <class Device>
measurement timed_pointnet<Device>::ball_query(const settings& how, const cloud& points, const cloud& centres,
                                               const ragged3d::ball_options& options) {
  examples::timed_job<Device> job(how);
  const ragged3d::points_view<float> in = job.hold(points);
  const ragged3d::points_view<float> from = job.hold(centres);
  auto& indices = job.template make_array<std::int32_t>(from.rows * options.max_samples);
  const ragged3d::ball_outputs outputs{{indices.data(), from.rows, options.max_samples}};
  const examples::cost spent =
      job.time([&](const auto& ctx) { return ragged3d::ball_query_workspace_size(ctx, in, from); },
               [&](const auto& ctx) { return ragged3d::ball_query(ctx, in, from, options, outputs); });
  const std::vector<std::int32_t> found = indices.to_host();
  return {spent, {found.begin(), found.end()}};
}

template <class Device>
measurement timed_pointnet<Device>::mix(const settings& how, const dense_neighbors& neighbors, const mixing_case& job) {
  return job.in_half ? time_mixing<half_feature, Device>(how, neighbors, job)
                     : time_mixing<float, Device>(how, neighbors, job);
}

template <class Device>
measurement timed_pointnet<Device>::weights(const settings& how, const dense_neighbors& neighbors) {
  examples::timed_job<Device> job(how);
  const ragged3d::neighbors_view listed = hold_neighbors(job, neighbors);
  const ragged3d::matrix_view<float> distances{job.hold(neighbors.weights), listed.rows, listed.k};
  const ragged3d::matrix_view<float> made{job.hold(neighbors.weights), listed.rows, listed.k};
  const examples::cost spent = job.time([](const auto& /*ctx*/) { return std::size_t{0}; },
                                        [&](const auto& ctx) {
                                          return ragged3d::inverse_distance_weights(
                                              ctx, listed, distances, ragged3d::distance_form::squared, made);
                                        });
  return {spent, {}};
}

template <class Device>
measurement timed_pointnet<Device>::invert(const settings& how, const edge_lists& edges) {
  examples::timed_job<Device> job(how);
  const auto size = static_cast<std::int64_t>(edges.indices.size());
  const ragged3d::segments_view lists{
      Device::splits(job.hold(edges.splits), static_cast<std::int64_t>(edges.splits.size()) - 1),
      {job.hold(edges.indices), size}};
  const ragged3d::features_view<float> attributes{job.hold(edges.attributes), size, 1};
  auto& splits = job.template make_array<std::int64_t>(edges.points + 1);
  const ragged3d::inverted_outputs outputs{{splits.data(), edges.points + 1}, {job.hold(edges.indices), size}};
  const ragged3d::matrix_view<float> carried{job.hold(edges.attributes), size, 1};
  const examples::cost spent =
      job.time([&](const auto& ctx) { return ragged3d::invert_neighbors_workspace_size(ctx, lists, edges.points); },
               [&](const auto& ctx) { return ragged3d::invert_neighbors(ctx, lists, attributes, outputs, carried); });
  const std::vector<std::int64_t> found = splits.to_host();
  return {spent, {found.begin(), found.end()}};
}

}  // namespace benchmark
