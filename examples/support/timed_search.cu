#include <ragged3d/ragged3d.cuh>

#include "support/device_array.cuh"
#include "support/searches_on.hpp"

namespace examples {
namespace {

class gpu_device {
 public:
  template <class T>
  using array = device_array<T>;

  explicit gpu_device(const settings& /*how*/) {}

  static ragged3d::batch_view splits(const std::int64_t* splits, std::int64_t items) {
    return ragged3d::device_splits(splits, items);
  }
  ragged3d::cuda_context context(ragged3d::arena_allocator& arena) { return {nullptr, arena, flags_.data()}; }
  static void wait() { throw_if_failed(cudaStreamSynchronize(nullptr)); }
  static void check(const ragged3d::cuda_context& ctx) { ctx.check().throw_if_error(); }

 private:
  device_array<std::uint32_t> flags_{std::vector<std::uint32_t>{0}};
};

}  // namespace

std::string why_no_gpu() {
  int devices = 0;
  const cudaError_t result = cudaGetDeviceCount(&devices);
  return result == cudaSuccess ? "" : std::string("no usable GPU (") + cudaGetErrorString(result) + ")";
}

template <class T>
neighbors<T> gpu_searches<T>::knn(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                                  const ragged3d::knn_options& options) {
  return searches_on<gpu_device, T>::knn(how, points, queries, options);
}

template <class T>
neighbors<T> gpu_searches<T>::radius_search(const settings& how, const cloud<T>& points, const cloud<T>& queries,
                                            double radius, const ragged3d::radius_options& options) {
  return searches_on<gpu_device, T>::radius_search(how, points, queries, radius, options);
}

template struct gpu_searches<float>;
template struct gpu_searches<double>;

}  // namespace examples
