#include "support/gpu_device.cuh"
#include "timed_layers.hpp"

namespace benchmark {
namespace {

using examples::throw_if_failed;

/// The default stream cannot be captured.
class layer_device {
 public:
  template <class T>
  using array = examples::device_array<T>;

  explicit layer_device(const examples::settings& how) : plain_(how) {}

  static constexpr auto splits = examples::gpu_device::splits;
  static constexpr auto check = examples::gpu_device::check;
  ragged3d::cuda_context context(ragged3d::arena_allocator& arena) {
    return {cudaStreamPerThread, arena, plain_.context(arena).flags()};
  }
  static void wait() { throw_if_failed(cudaStreamSynchronize(cudaStreamPerThread)); }

 private:
  examples::gpu_device plain_;
};

template <class Run>
measurement with_feature_type(conv_type type, const Run& run) {
  return type == conv_type::fp16 ? run(__half{}) : type == conv_type::bf16 ? run(__nv_bfloat16{}) : run(float{});
}

/// Records a graph of several calls the first time, so that a time holds the GPU's work and not the host's.
class replayer {
 public:
  static constexpr int calls = 20;

  ~replayer() {
    if (ready_ != nullptr) cudaGraphExecDestroy(ready_);
  }

  template <class Call>
  ragged3d::status run(const Call& call) {
    if (ready_ == nullptr) {
      cudaGraph_t recorded = nullptr;
      throw_if_failed(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
      for (int i = 0; i < calls; ++i) call().throw_if_error();
      throw_if_failed(cudaStreamEndCapture(cudaStreamPerThread, &recorded));
      throw_if_failed(cudaGraphInstantiateWithFlags(&ready_, recorded, 0));
      cudaGraphDestroy(recorded);
    }
    throw_if_failed(cudaGraphLaunch(ready_, cudaStreamPerThread));
    return {};
  }

 private:
  cudaGraphExec_t ready_ = nullptr;
};

}  // namespace
}  // namespace benchmark

#include "timed_layers.inl"

template struct benchmark::timed_layers<examples::gpu_device>;
