#pragma once

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <cstdint>

#include "ragged3d/core/executors.hpp"

namespace ragged3d {

/// Runs tasks in the calling thread's TBB arena.
struct tbb_executor {
  [[nodiscard]] static int concurrency() { return tbb::this_task_arena::max_concurrency(); }

  static void run(std::int64_t tasks, task_ref task) {
    // Every task must run, even if the caller's task group is cancelled: later steps index by what earlier ones wrote.
    tbb::task_group_context uncancellable(tbb::task_group_context::isolated);
    tbb::parallel_for(std::int64_t{0}, tasks, task, uncancellable);
  }
};

}  // namespace ragged3d
