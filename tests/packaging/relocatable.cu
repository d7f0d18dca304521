// Hopper's convolution must also compile as relocatable device code.

#include <ragged3d/convolution/sparse_conv.cuh>

ragged3d::status convolve(const ragged3d::cuda_context& ctx, const ragged3d::kernel_map& map,
                          const ragged3d::features_view<__half>& features,
                          const ragged3d::filters_view<const __half>& filters,
                          const ragged3d::matrix_view<__half>& out) {
  return ragged3d::sparse_conv(ctx, map, features, filters, {}, out);
}
