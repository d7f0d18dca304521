// Its headers use these without including them.
#include <mutex>
#include <vector>
// clang-format off
#include <open3d/ml/impl/sparse_conv/SparseConvTranspose.h>
#include <open3d/ml/impl/sparse_conv/SparseConvTransposeBackpropFilter.h>
// clang-format on
#include <tbb/global_control.h>

#include "support/timing.hpp"
#include "timed_layers.hpp"

namespace benchmark {

measurement open3d_cpu_conv(const examples::settings& how, const tap_edges& edges, const conv_case& job) {
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism,
                                    static_cast<std::size_t>(how.threads));
  const std::vector<int> shape{27, static_cast<int>(job.in_channels), static_cast<int>(job.out_channels)};
  const std::int64_t rows = edges.rows();
  const std::vector<float> in = made_up_values(rows * job.in_channels);
  std::vector<float> out = made_up_values(rows * job.out_channels, small_scale);
  std::vector<float> filters = made_up_values(27 * job.in_channels * job.out_channels, small_scale);
  const float* const none = nullptr;
  const bool is_gradient = job.step == conv_step::filter_gradient;
  const double time = examples::median_milliseconds(how.repeats, [&] {
    if (is_gradient) {
      open3d::ml::impl::SparseConvTransposeBackpropFilterCPU(filters.data(), shape, rows, none, rows, in.data(), none,
                                                             nullptr, edges.indices.data(), edges.taps.data(), none,
                                                             edges.splits.data(), out.data(), false);
    } else {
      open3d::ml::impl::SparseConvTransposeComputeFeaturesCPU(out.data(), shape, filters.data(), rows, none, rows,
                                                              in.data(), none, nullptr, edges.indices.data(),
                                                              edges.taps.data(), none, edges.splits.data(), false);
    }
  });
  return {{time}, sum_of_squares(is_gradient ? filters : out)};
}

}  // namespace benchmark
