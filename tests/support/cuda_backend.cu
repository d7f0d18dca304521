// The CUDA back end, on a non-blocking stream.

#include <ragged3d/ragged3d.cuh>

#include "support/backend.hpp"
#include "support/cuda_backend.cuh"
#include "support/device_array.cuh"

namespace testing {

cudaStream_t test_stream() {
  static const cudaStream_t stream = [] {
    cudaStream_t made = nullptr;
    throw_if_failed(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
    return made;
  }();
  return stream;
}

std::uint32_t* test_flags() {
  static std::uint32_t* const flags = [] {
    const std::uint32_t zero = 0;
    void* const word = allocate_bytes(sizeof(zero));
    copy_bytes(word, &zero, sizeof(zero));
    return static_cast<std::uint32_t*>(word);
  }();
  return flags;
}

std::string why_backend_cannot_run() { return examples::why_cuda_cannot_run(); }

ragged3d::memory_space backend_space() { return ragged3d::memory_space::device; }

void* allocate_bytes(std::size_t bytes) {
  void* block = nullptr;
  throw_if_failed(cudaMalloc(&block, bytes));
  return block;
}

void free_bytes(void* block) { cudaFree(block); }

void copy_bytes(void* to, const void* from, std::size_t bytes) {
  throw_if_failed(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, test_stream()));
  throw_if_failed(cudaStreamSynchronize(test_stream()));
}

ragged3d::cuda_context make_context(scratch_source& scratch) { return {test_stream(), scratch, test_flags()}; }

ragged3d::status finish(scratch_source& scratch, ragged3d::status result) {
  const ragged3d::status flagged = make_context(scratch).check();
  return result.ok() ? flagged : result;
}

}  // namespace testing

#include "support/library.inl"
#include "support/mixing_library.inl"
#include "support/voxel_library.inl"

#ifdef RAGGED3D_TEST_HALVES
template struct testing::mixing_library<ragged3d::features_view<__half>>;
template struct testing::mixing_library<ragged3d::channels_first_view<const __nv_bfloat16>>;
#endif
