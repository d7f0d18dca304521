#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "ragged3d/core/detail/allocator_ref.hpp"
#include "ragged3d/core/detail/faults.hpp"
#include "ragged3d/core/detail/gpu/runtime.cuh"
#include "ragged3d/core/status.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d {

/// Where a CUDA call runs, gets its scratch and reports bad data. Calls use the current device, which must be the
/// stream's. It refers to the allocator, which must outlive it, and is cheap to copy.
class cuda_context {
 public:
  static constexpr memory_space space = memory_space::device;

  /// `flags` is one word of device or pinned memory, zero before its first use. Kernels record bad data in it, such as
  /// row splits that fall or an output that overflows, and the bits stay set until check() reports them.
  template <class Allocator>
  cuda_context(cudaStream_t stream, Allocator& allocator, std::uint32_t* flags)
      : stream_(stream), allocator_(detail::allocator_ref::to(allocator)), flags_(flags) {}

  /// Waits for the stream, then reports and clears what kernels have flagged.
  status check() const {
    RAGGED3D_TRY(detail::gpu::check_flag_word(flags_));
    std::uint32_t faults = 0;
    RAGGED3D_TRY(detail::gpu::read_and_wait(stream_, flags_, faults));
    return detail::gpu::report_and_clear(stream_, flags_, faults);
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] const detail::allocator_ref& allocator() const { return allocator_; }
  [[nodiscard]] std::uint32_t* flags() const { return flags_; }

 private:
  cudaStream_t stream_;
  detail::allocator_ref allocator_;
  std::uint32_t* flags_;
};

}  // namespace ragged3d
