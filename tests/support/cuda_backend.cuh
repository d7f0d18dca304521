#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <ragged3d/core/context.cuh>
#include <vector>

#include "support/backend.hpp"
#include "support/device_array.cuh"

namespace testing {

using examples::throw_if_failed;

/// The stream and the flag word of every CUDA test.
cudaStream_t test_stream();
std::uint32_t* test_flags();

ragged3d::cuda_context make_context(scratch_source& scratch);

/// Waits for the stream, and gives what kernels flagged unless `result` is an error.
ragged3d::status finish(scratch_source& scratch, ragged3d::status result);

/// Records work on the test stream once, to be replayed.
class graph {
 public:
  template <class Work>
  explicit graph(const Work& work) {
    cudaGraph_t recorded = nullptr;
    throw_if_failed(cudaStreamBeginCapture(test_stream(), cudaStreamCaptureModeGlobal));
    work();
    throw_if_failed(cudaStreamEndCapture(test_stream(), &recorded));
    throw_if_failed(cudaGraphInstantiateWithFlags(&ready_, recorded, 0));
    cudaGraphDestroy(recorded);
  }
  ~graph() { cudaGraphExecDestroy(ready_); }
  void replay() const { throw_if_failed(cudaGraphLaunch(ready_, test_stream())); }

 private:
  cudaGraphExec_t ready_ = nullptr;
};

template <class T>
std::vector<T> read_part(const T* from, std::int64_t count) {
  std::vector<T> values(count);
  copy_bytes(values.data(), from, values.size() * sizeof(T));
  return values;
}

}  // namespace testing
