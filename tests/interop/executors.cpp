// These run on their own, because the thread sanitizer cannot see inside OpenMP's or TBB's runtime.

#include "support/executor_contract.hpp"

#ifdef _OPENMP
#include <ragged3d/interop/openmp.hpp>

TEST_CASE("the OpenMP executor runs each task once", "[.][adapters]") {
  const ragged3d::openmp_executor openmp;
  testing::require_runs_each_task_once(openmp);
}
#endif

#ifdef RAGGED3D_WITH_TBB
#include <ragged3d/interop/tbb.hpp>

TEST_CASE("the TBB executor runs each task once, even in a cancelled group", "[.][adapters]") {
  const ragged3d::tbb_executor executor;
  testing::require_runs_each_task_once(executor);

  std::atomic<int> runs{0};
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    ragged3d::tbb_executor::run(100, [&](std::int64_t /*task*/) { ++runs; });
  });
  CHECK(runs == 100);
}
#endif
