// The definition of timed_convolution, for any Device.

#include <algorithm>

#include "support/layer_mapper.hpp"

namespace examples {

template <class Device, class F>
convolved<F> timed_convolution<Device, F>::run(const settings& how, const conv_layer& layer,
                                               const std::vector<F>& features, const std::vector<F>& filters,
                                               ragged3d::filters_view<const F> shape) {
  timed_job<Device> job(how);
  layer_mapper<Device> mapper(job, layer);
  shape.data = job.hold(filters);
  const ragged3d::features_view<F> in{job.hold(features), layer.sites.rows(), shape.in_channels};
  auto& result = job.template make_array<F>(mapper.result_rows() * shape.out_channels);
  const ragged3d::matrix_view<F> out{result.data(), mapper.result_rows(), shape.out_channels};
  const cost spent = job.time(
      [&](const auto& ctx) {
        return std::max(mapper.workspace_size(ctx), ragged3d::sparse_conv_workspace_size(ctx, mapper.map(), shape, {}));
      },
      [&](const auto& ctx) {
        mapper.build(ctx).throw_if_error();
        return layer.is_transposed ? ragged3d::sparse_conv_transpose(ctx, mapper.map(), in, shape, {}, out)
                                   : ragged3d::sparse_conv(ctx, mapper.map(), in, shape, {}, out);
      });
  return {spent, mapper.fetch_result_sites(), result.to_host()};
}

}  // namespace examples
