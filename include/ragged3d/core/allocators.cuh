#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "ragged3d/core/allocators.hpp"

namespace ragged3d {

/// Stream-ordered device memory (cudaMallocAsync) on the current device. Give it the context's stream.
///
/// It draws on a pool of its own, which keeps its memory until the allocator is destroyed. The device's default pool
/// returns memory to the driver at every synchronisation, which costs more than a search of one scan.
class cuda_async_allocator {
 public:
  explicit cuda_async_allocator(cudaStream_t stream) : stream_(stream) {
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    std::uint64_t keep_everything = UINT64_MAX;
    if (succeeded(cudaGetDevice(&properties.location.id)) && succeeded(cudaMemPoolCreate(&pool_, &properties))) {
      succeeded(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep_everything));
    }
  }
  cuda_async_allocator(const cuda_async_allocator&) = delete;
  cuda_async_allocator& operator=(const cuda_async_allocator&) = delete;
  ~cuda_async_allocator() {
    if (pool_ != nullptr) succeeded(cudaMemPoolDestroy(pool_));
  }

  [[nodiscard]] void* allocate(std::size_t bytes, std::size_t /*alignment*/) {
    void* block = nullptr;
    return pool_ != nullptr && succeeded(cudaMallocFromPoolAsync(&block, bytes, pool_, stream_)) ? block : nullptr;
  }

  void deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) {
    succeeded(cudaFreeAsync(block, stream_));
  }

 private:
  /// Takes a failure off the runtime's last-error slot, where it would be blamed on the caller's next launch.
  static bool succeeded(cudaError_t result) {
    if (result != cudaSuccess) cudaGetLastError();
    return result == cudaSuccess;
  }

  cudaStream_t stream_;
  cudaMemPool_t pool_ = nullptr;
};

}  // namespace ragged3d
