#pragma once

// The CUDA runtime's calls, with errors as statuses.

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "ragged3d/core/detail/config.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/status.hpp"

namespace ragged3d::detail::gpu {

inline status status_of(cudaError_t result, const char* step) {
  if (result == cudaSuccess) return {};
  cudaGetLastError();  // It is reported here, and must not be blamed on the caller's next launch too.
  return {status_code::cuda_error, step, cudaGetErrorString(result), static_cast<int>(result)};
}

inline status current_device(int& device) { return status_of(cudaGetDevice(&device), "finding the CUDA device"); }

inline status device_attribute(cudaDeviceAttr attribute, int& value) {
  int device = 0;
  RAGGED3D_TRY(current_device(device));
  return status_of(cudaDeviceGetAttribute(&value, attribute, device), "querying the CUDA device");
}

/// Refuses memory that the current device cannot reach: a kernel that touched it would end the process's use
/// of the GPU.
inline status check_reachable(const void* pointer, const char* argument) {
  cudaPointerAttributes attributes = {};
  RAGGED3D_TRY(status_of(cudaPointerGetAttributes(&attributes, pointer), argument));
  if (attributes.type == cudaMemoryTypeDevice && attributes.devicePointer == nullptr) {
    int device = 0;
    RAGGED3D_TRY(current_device(device));
    if (device != attributes.device) {
      return {status_code::invalid_argument, argument, "it is on another GPU than the current one"};
    }
  }
  if (attributes.type != cudaMemoryTypeUnregistered) return {};
  int reaches_pageable_memory = 0;
  RAGGED3D_TRY(device_attribute(cudaDevAttrPageableMemoryAccess, reaches_pageable_memory));
  if (reaches_pageable_memory != 0) return {};
  return {status_code::invalid_argument, argument, "a CUDA call needs device memory, but this is host memory"};
}

inline status check_flag_word(const std::uint32_t* flags) {
  if (flags == nullptr) return {status_code::invalid_argument, "flags", "a CUDA context needs a flag word"};
  return check_reachable(flags, "flags");
}

template <class T>
status read_and_wait(cudaStream_t stream, const T* on_device, T& value) {
  RAGGED3D_TRY(status_of(cudaMemcpyAsync(&value, on_device, sizeof(T), cudaMemcpyDefault, stream), "reading a result"));
  return status_of(cudaStreamSynchronize(stream), "waiting for the stream");
}

/// Sets every byte of `count` elements.
template <class T>
status fill_bytes(cudaStream_t stream, T* elements, std::size_t count, int byte) {
  return count == 0 ? status{}
                    : status_of(cudaMemsetAsync(elements, byte, count * sizeof(T), stream), "filling memory");
}

inline status clear_word(cudaStream_t stream, std::uint32_t* word) { return fill_bytes(stream, word, 1, 0); }

/// Turns `faults`, as read from the word at `flags`, into a status, and clears the word.
inline status report_and_clear(cudaStream_t stream, std::uint32_t* flags, std::uint32_t faults) {
  if (faults != 0) RAGGED3D_TRY(clear_word(stream, flags));
  return status_of_faults(faults);
}

}  // namespace ragged3d::detail::gpu
