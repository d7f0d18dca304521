// The definitions of timed_layers. The file that includes it has defined layer_device, with_feature_type() and
// replayer.

#include <algorithm>

#include "support/layer_mapper.hpp"
#include "timed_layers.hpp"

namespace benchmark {
namespace {

using layer_job = examples::timed_job<layer_device>;

/// A layer's arrays, and the calls of a step on them.
template <class F>
class layer_arrays {
 public:
  layer_arrays(layer_job& job, const conv_case& asked, std::int64_t inputs, std::int64_t outputs)
      : asked_(asked),
        options_{asked.type == conv_type::tf32},
        filters_{nullptr, {asked.kernel, asked.kernel, asked.kernel}, asked.in_channels, asked.out_channels},
        in_{job.hold(made_up_values<F>(inputs * asked.in_channels)), inputs, asked.in_channels},
        grad_out_{nullptr, outputs, asked.out_channels},
        out_(job.make_array<F>(outputs * asked.out_channels)),
        grad_in_(job.make_array<F>(asked.step == conv_step::training ? inputs * asked.in_channels : 0)),
        grad_filters_(job.make_array<ragged3d::weight_t<F>>(filter_size())) {
    filters_.data = job.hold(made_up_values<F>(filter_size(), small_scale));
    if (has_gradients()) grad_out_.data = job.hold(made_up_values<F>(outputs * asked.out_channels, small_scale));
  }

  template <class Context, class Links>
  [[nodiscard]] std::size_t workspace_size(const Context& ctx, const Links& links) const {
    return std::max(sparse_conv_workspace_size(ctx, links, filters_, options_),
                    has_gradients() ? sparse_conv_backward_workspace_size(ctx, links, filters_, options_) : 0);
  }

  template <class Context>
  ragged3d::status run(const Context& ctx, const ragged3d::kernel_map& map) {
    if (asked_.step == conv_step::transposed) return sparse_conv_transpose(ctx, map, in_, filters_, options_, out());
    if (!has_gradients()) return sparse_conv(ctx, map, in_, filters_, options_, out());
    if (asked_.step == conv_step::training) {
      sparse_conv(ctx, map, in_, filters_, options_, out()).throw_if_error();
      sparse_conv_backward(ctx, map, grad_out_, filters_, options_, {grad_in_.data(), in_.rows, in_.channels})
          .throw_if_error();
    }
    return sparse_conv_filters_backward(ctx, map, in_, grad_out_, options_, grad_filters());
  }

  template <class Context>
  ragged3d::status run(const Context& ctx, const ragged3d::transpose_edges<F>& edges) {
    return has_gradients()
               ? sparse_conv_transpose_filters_backward(ctx, edges, in_, grad_out_, options_, grad_filters())
               : sparse_conv_transpose(ctx, edges, in_, filters_, options_, out());
  }

  measurement measured(const examples::settings& how, const examples::cost& spent) {
    if (!how.fetches_results) return {spent, {}};
    return {spent, has_gradients() ? sum_of_squares(grad_filters_.to_host()) : sum_of_squares(out_.to_host())};
  }

 private:
  [[nodiscard]] bool has_gradients() const {
    return asked_.step == conv_step::training || asked_.step == conv_step::filter_gradient;
  }
  [[nodiscard]] std::int64_t filter_size() const {
    return asked_.in_channels * asked_.out_channels * asked_.kernel * asked_.kernel * asked_.kernel;
  }
  ragged3d::matrix_view<F> out() { return {out_.data(), grad_out_.rows, grad_out_.channels}; }
  ragged3d::filters_view<ragged3d::weight_t<F>> grad_filters() {
    return {grad_filters_.data(), filters_.kernel, filters_.in_channels, filters_.out_channels};
  }

  conv_case asked_;
  ragged3d::conv_options options_;
  ragged3d::filters_view<const F> filters_;
  ragged3d::features_view<F> in_;
  ragged3d::features_view<F> grad_out_;
  layer_job::array<F>& out_;
  layer_job::array<F>& grad_in_;
  layer_job::array<ragged3d::weight_t<F>>& grad_filters_;
};

}  // namespace

template <class Device>
measurement timed_layers<Device>::on_sites(const examples::settings& how, const examples::cloud<std::int32_t>& sites,
                                           const conv_case& asked) {
  layer_job job(how);
  const examples::conv_layer layer{
      sites, std::nullopt, {asked.kernel, asked.stride, asked.padding()}, asked.stride == 1, false};
  examples::layer_mapper<layer_device> mapper(job, layer);
  const ragged3d::kernel_map& map = mapper.map();
  const bool is_transposed = asked.step == conv_step::transposed;
  const bool builds = asked.step == conv_step::with_map;
  return with_feature_type(asked.type, [&](auto feature) {
    layer_arrays<decltype(feature)> arrays(job, asked, is_transposed ? map.outputs() : map.inputs(),
                                           is_transposed ? map.inputs() : map.outputs());
    replayer replayed;
    examples::cost spent = job.time(
        [&](const auto& ctx) {
          return std::max(arrays.workspace_size(ctx, map), builds ? mapper.workspace_size(ctx) : 0);
        },
        [&](const auto& ctx) {
          if (asked.step == conv_step::forward) return replayed.run([&] { return arrays.run(ctx, map); });
          if (builds) mapper.build(ctx).throw_if_error();
          return arrays.run(ctx, map);
        });
    if (asked.step == conv_step::forward) spent.milliseconds /= replayer::calls;
    return arrays.measured(how, spent);
  });
}

template <class Device>
measurement timed_layers<Device>::on_edges(const examples::settings& how, const tap_edges& edges,
                                           const conv_case& asked) {
  layer_job job(how);
  const ragged3d::transpose_edges<float> links{
      {layer_device::splits(job.hold(edges.splits), edges.rows()), {job.hold(edges.indices), edges.size()}},
      {job.hold(edges.taps), edges.size()},
      edges.rows()};
  layer_arrays<float> arrays(job, asked, edges.rows(), edges.rows());
  return arrays.measured(how, job.time([&](const auto& ctx) { return arrays.workspace_size(ctx, links); },
                                       [&](const auto& ctx) { return arrays.run(ctx, links); }));
}

}  // namespace benchmark
