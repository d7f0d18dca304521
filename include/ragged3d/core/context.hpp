#pragma once

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/allocators.hpp"
#include "ragged3d/core/detail/allocator_ref.hpp"
#include "ragged3d/core/executors.hpp"
#include "ragged3d/core/simd.hpp"
#include "ragged3d/core/views.hpp"

namespace ragged3d {

/// Where a CPU call gets its threads and its scratch. It refers to the executor and the allocator, which must outlive
/// it, and is cheap to copy. Only the calling thread uses the allocator.
class cpu_context {
 public:
  static constexpr memory_space space = memory_space::host;

  /// One thread, and the heap.
  cpu_context() : cpu_context(serial, heap) {}

  /// `executor`'s threads, and the heap.
  template <class Executor, class = std::enable_if_t<!std::is_base_of_v<cpu_context, Executor>>>
  explicit cpu_context(Executor& executor) : cpu_context(executor, heap) {}

  template <class Executor, class Allocator>
  cpu_context(Executor& executor, Allocator& allocator)
      : executor_(const_cast<std::remove_const_t<Executor>*>(&executor)),
        concurrency_([](void* erased) { return static_cast<int>(static_cast<Executor*>(erased)->concurrency()); }),
        run_([](void* erased, std::int64_t tasks, task_ref task) { static_cast<Executor*>(erased)->run(tasks, task); }),
        allocator_(detail::allocator_ref::to(allocator)) {}

  /// A copy that uses no instruction set wider than `widest`. Only sums across channels can differ between levels.
  [[nodiscard]] cpu_context with_simd_limit(simd_level widest) const {
    cpu_context limited = *this;
    limited.simd_ = widest < best_simd_level() ? widest : best_simd_level();
    return limited;
  }

  [[nodiscard]] simd_level simd() const { return simd_; }
  [[nodiscard]] const detail::allocator_ref& allocator() const { return allocator_; }
  [[nodiscard]] int concurrency() const { return concurrency_(executor_); }

  void run(std::int64_t tasks, task_ref task) const {
    if (tasks == 1) task(0);
    if (tasks > 1) run_(executor_, tasks, task);
  }

 private:
  static constexpr serial_executor serial{};
  static constexpr heap_allocator heap{};

  void* executor_;
  int (*concurrency_)(void*);
  void (*run_)(void*, std::int64_t, task_ref);
  detail::allocator_ref allocator_;
  simd_level simd_ = best_simd_level();
};

}  // namespace ragged3d
