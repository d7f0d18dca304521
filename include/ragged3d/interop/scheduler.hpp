#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <utility>

#include "ragged3d/core/executors.hpp"

namespace ragged3d {

/// An executor on a pool that can only be handed jobs, as XLA's and TensorFlow's can. schedule(job) must call a copy of
/// job() once, on any thread and at any time. The caller takes tasks too and waits for no job that has not begun, so it
/// may itself be one of the pool's threads.
template <class Schedule>
class scheduling_executor {
 public:
  /// `threads` counts the caller.
  scheduling_executor(int threads, Schedule schedule)
      : threads_(threads < 1 ? 1 : threads), schedule_(std::move(schedule)) {}

  [[nodiscard]] int concurrency() const { return threads_; }

  void run(std::int64_t tasks, task_ref task) const {
    const auto shared = std::make_shared<progress>();
    // A job that begins after this has returned finds no task, and so never calls `task`.
    const auto take_tasks = [shared, tasks, task] {
      for (std::int64_t i = shared->taken++; i < tasks; i = shared->taken++, ++shared->done) task(i);
    };
    const finisher<decltype(take_tasks)> whatever_happens{take_tasks, *shared, tasks};
    for (std::int64_t helper = 1; helper < threads_ && helper < tasks; ++helper) schedule_(take_tasks);
  }

 private:
  struct progress {
    std::atomic<std::int64_t> taken{0};
    std::atomic<std::int64_t> done{0};
  };

  /// No task may outlive run(), also if scheduling throws.
  template <class Job>
  struct finisher {
    const Job& take_tasks;
    const progress& shared;
    std::int64_t tasks;

    ~finisher() {
      take_tasks();
      while (shared.done < tasks) std::this_thread::yield();
    }
  };

  int threads_;
  Schedule schedule_;
};

}  // namespace ragged3d
