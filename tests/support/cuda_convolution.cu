#include <ragged3d/convolution/conv_sites.cuh>
#include <ragged3d/convolution/sparse_conv.cuh>

#include "support/cuda_backend.cuh"
// It needs the back end first.
#include "support/conv_library.inl"

template struct testing::conv_library<ragged3d::kernel_map, __half>;
template struct testing::conv_library<ragged3d::kernel_map, __nv_bfloat16, float>;
template struct testing::conv_library<ragged3d::conv_edges<float>, __half>;
