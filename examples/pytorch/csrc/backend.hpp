#pragma once

// A ragged3d context on PyTorch's allocator, and on its threads or its current stream. The operators' sources are
// compiled once for each back end, and this is all that differs.

#include <ATen/core/Tensor.h>
#include <c10/core/CPUAllocator.h>

#ifdef __CUDACC__
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>

#include <ragged3d/ragged3d.cuh>
#define RAGGED3D_TORCH_KEY CUDA
#else
#include <ATen/Parallel.h>
#include <torch/csrc/stable/c/shim.h>

#include <atomic>
#include <ragged3d/ragged3d.hpp>
#define RAGGED3D_TORCH_KEY CPU
#endif

namespace ragged3d_torch {

/// What the Python functions call an argument of the library's.
inline std::string_view python_name(std::string_view argument) {
  constexpr std::pair<std::string_view, std::string_view> renamed[] = {
      {"grid.size", "voxel_size"}, {"grid.range", "point_range"}, {"grid", "shape"},
      {"neighbors", "indices"},    {"segments", "row_splits"},    {"outputs.batch", "sample_splits"},
      {"coordinates", "coords"}};
  for (const auto& [theirs, ours] : renamed) {
    if (argument == theirs) return ours;
  }
  return argument.substr(argument.find('.') + 1);
}

inline void throw_if_error(const ragged3d::status& outcome, const char* postscript = "") {
  TORCH_CHECK(outcome.code() != ragged3d::status_code::cuda_error, outcome.message());
  TORCH_CHECK_VALUE(outcome.ok(), python_name(outcome.argument()), ": ", outcome.reason(), postscript);
}

/// A call makes one request, and PyTorch's allocators order the release on the stream.
struct scratch_allocator {
  c10::Allocator* from;
  c10::DataPtr held = {};

  void* allocate(std::size_t bytes, std::size_t /*alignment*/) { return (held = from->allocate(bytes)).get(); }
};

#ifdef __CUDACC__

inline namespace on_cuda {

class backend {
 public:
  static constexpr c10::DeviceType device_type = c10::kCUDA;
  static constexpr auto splits = ragged3d::device_splits;

  explicit backend(c10::Device device)
      : guard_(device), ctx_(c10::cuda::getCurrentCUDAStream(), scratch_, flag_words() + device.index()) {
    if (*static_cast<volatile std::uint32_t*>(ctx_.flags()) == 0) return;
    if (c10::cuda::currentStreamCaptureStatusMayInitCtx() != c10::cuda::CaptureStatus::None) return;
    throw_if_error(ctx_.check(), " (in an earlier call on this GPU, whose results are not valid)");
  }

  [[nodiscard]] const ragged3d::cuda_context& ctx() const { return ctx_; }
  [[nodiscard]] c10::Allocator* allocator() const { return scratch_.from; }

 private:
  /// One for each GPU. They are in pinned memory, so the next call sees what a kernel has flagged without waiting.
  static std::uint32_t* flag_words() {
    static std::uint32_t* const words = [] {
      const c10::cuda::CUDAStreamCaptureModeGuard outside_any_graph(cudaStreamCaptureModeRelaxed);
      std::uint32_t* made = nullptr;
      C10_CUDA_CHECK(cudaHostAlloc(&made, c10::cuda::device_count() * sizeof(*made), cudaHostAllocPortable));
      std::fill_n(made, c10::cuda::device_count(), 0);
      return made;
    }();
    return words;
  }

  c10::cuda::CUDAGuard guard_;
  scratch_allocator scratch_{c10::cuda::CUDACachingAllocator::get()};
  ragged3d::cuda_context ctx_;
};

}  // namespace on_cuda

#else

inline namespace on_cpu {

struct torch_threads {
  static int concurrency() { return at::get_num_threads(); }

  /// at::parallel_for would need this file to be compiled with PyTorch's own OpenMP. Its C form does not.
  static void run(std::int64_t tasks, ragged3d::task_ref task) {
    std::atomic<std::int64_t> next{0};
    auto take_tasks = [&] {
      for (std::int64_t i = next++; i < tasks; i = next++) task(i);
    };
    const auto on_thread = [](std::int64_t, std::int64_t, void* work) {
      (*static_cast<decltype(take_tasks)*>(work))();
    };
    TORCH_CHECK(torch_parallel_for(0, tasks, 1, on_thread, &take_tasks) == 0, "PyTorch's threads did not run");
  }
};

class backend {
 public:
  static constexpr c10::DeviceType device_type = c10::kCPU;
  static constexpr auto splits = ragged3d::host_splits;

  explicit backend(c10::Device /*device*/) {}

  [[nodiscard]] const ragged3d::cpu_context& ctx() const { return ctx_; }
  [[nodiscard]] c10::Allocator* allocator() const { return scratch_.from; }

 private:
  torch_threads threads_;
  scratch_allocator scratch_{c10::GetCPUAllocator()};
  ragged3d::cpu_context ctx_{threads_, scratch_};
};

}  // namespace on_cpu

#endif

}  // namespace ragged3d_torch
