#pragma once

// Where and how often a timed job runs.

#include <algorithm>
#include <cstddef>
#include <ragged3d/ragged3d.hpp>
#include <stdexcept>
#include <string>
#include <thread>

namespace examples {

struct settings {
  bool on_gpu = false;
  int threads = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  ragged3d::simd_level simd_limit = ragged3d::simd_level::avx512;
  int repeats = 1;
  bool fetches_results = true;  ///< If false, the large outputs do not come back.
};

struct cost {
  double milliseconds = 0;
  std::size_t scratch_bytes = 0;
};

class cpu_device;
class gpu_device;

#ifdef RAGGED3D_EXAMPLES_WITH_CUDA
/// Empty if a GPU can be used.
std::string why_no_gpu();
#else
inline std::string why_no_gpu() { return "this program was built without CUDA"; }
#endif

/// Calls run(Jobs<the device that `how` names, Arguments...>{}). A .cpp and a .cu file each instantiate Jobs for one.
template <template <class...> class Jobs, class... Arguments, class Run>
auto on_device(const settings& how, const Run& run) {
  if (!how.on_gpu) return run(Jobs<cpu_device, Arguments...>{});
#ifdef RAGGED3D_EXAMPLES_WITH_CUDA
  if (why_no_gpu().empty()) return run(Jobs<gpu_device, Arguments...>{});
#endif
  throw std::runtime_error("cannot use CUDA: " + why_no_gpu());
}

}  // namespace examples
