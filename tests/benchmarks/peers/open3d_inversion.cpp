#include "peers/open3d_inversion.hpp"

#include <open3d/ml/impl/misc/InvertNeighborsList.h>
#include <tbb/global_control.h>

namespace benchmark {

measurement open3d_cpu_invert(const examples::settings& how, const edge_lists& edges) {
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism,
                                    static_cast<std::size_t>(how.threads));
  return time_open3d_inversion<examples::cpu_device>(how, edges,
                                                     [](void* /*scratch*/, std::size_t& /*bytes*/, auto... arguments) {
                                                       open3d::ml::impl::InvertNeighborsListCPU(arguments...);
                                                     });
}

}  // namespace benchmark
