#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace testing {

/// The stream and the flag word of every CUDA test.
cudaStream_t test_stream();
std::uint32_t* test_flags();

}  // namespace testing
