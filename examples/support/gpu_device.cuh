#pragma once

#include <cstdint>
#include <ragged3d/ragged3d.cuh>
#include <vector>

#include "support/device_array.cuh"
#include "support/settings.hpp"

namespace examples {

/// The Device of timed_job.hpp for CUDA.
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

}  // namespace examples
