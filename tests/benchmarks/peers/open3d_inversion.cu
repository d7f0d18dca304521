#include <open3d/ml/impl/misc/InvertNeighborsList.cuh>

#include "peers/open3d_inversion.hpp"
#include "support/gpu_device.cuh"

namespace benchmark {

measurement open3d_cuda_invert(const examples::settings& how, const edge_lists& edges) {
  constexpr int alignment = 512;
  return time_open3d_inversion<examples::gpu_device>(
      how, edges, [](void* scratch, std::size_t& bytes, auto... arguments) {
        open3d::ml::impl::InvertNeighborsListCUDA(nullptr, scratch, bytes, alignment, arguments...);
      });
}

}  // namespace benchmark
