#pragma once

#include <atomic>
#include <cstdint>
#include <numeric>

#include "ragged3d/core/detail/chunks.hpp"
#include "ragged3d/core/detail/faults.hpp"

namespace ragged3d::detail::cpu {

/// The Team of bricks.hpp on the CPU, where one thread runs the steps and each step is parallel. On CUDA every thread
/// runs them.
class team {
 public:
  explicit team(const cpu_context& ctx) : ctx_(ctx) {}

  /// Calls work(i) for every i below `size`. What it writes may be read only after sync().
  template <class Work>
  void for_each(std::uint32_t size, const Work& work) const {
    for_each_chunk(ctx_, {{0, size}, 2048}, [&](std::uint32_t /*chunk*/, range part) RAGGED3D_FLATTEN {
      for (std::uint32_t i = part.begin; i < part.end; ++i) work(i);
    });
  }

  static void sync() {}

  /// Stores where each item starts, and synchronises. It flags splits that are not valid, and returns false.
  bool copy_starts(const batch_view& batch, std::int64_t rows, std::uint32_t* starts, fault if_invalid) {
    return detail::copy_starts(batch, rows, starts) || go_on_despite(if_invalid);
  }

  struct prefix_sums {
    const std::uint32_t* sums;
    std::uint32_t total;

    std::uint32_t operator[](std::uint32_t i) const { return sums[i]; }
  };

  /// The sums of value_of() before each i, in `storage`. It synchronises.
  template <class ValueOf>
  prefix_sums scan(std::uint32_t size, std::uint32_t* storage, const ValueOf& value_of) const {
    for_each(size, [&](std::uint32_t i) { storage[i] = value_of(i); });
    if (size == 0) return {storage, 0};
    const std::uint32_t last = storage[size - 1];
    std::exclusive_scan(storage, storage + size, storage, 0U);
    return {storage, storage[size - 1] + last};
  }

  /// From any thread.
  void flag(fault found) { faults_ |= found; }

  /// Flags a fault that the whole team has seen. CUDA goes on, since the kernels that follow cannot be called off.
  bool go_on_despite(fault found) {
    flag(found);
    return false;
  }

  /// Whether outputs are to be left alone, which on CUDA they never are.
  [[nodiscard]] bool has_failed() const { return faults_ != no_fault; }

  status result() const { return status_of_faults(faults_); }

 private:
  const cpu_context& ctx_;
  std::atomic<std::uint32_t> faults_{no_fault};
};

}  // namespace ragged3d::detail::cpu
