#pragma once

#include <cstdint>
#include <ragged3d/core/context.hpp>
#include <vector>

#include "support/catch.hpp"

namespace testing {

template <class Executor>
void require_runs_each_task_once(Executor& executor) {
  const ragged3d::cpu_context ctx{executor};
  REQUIRE(ctx.concurrency() >= 1);
  for (std::int64_t tasks = 0; tasks < 300; ++tasks) {
    std::vector<int> runs(tasks);
    ctx.run(tasks, [&](std::int64_t task) { ++runs[task]; });
    REQUIRE(runs == std::vector<int>(tasks, 1));
  }
}

}  // namespace testing
