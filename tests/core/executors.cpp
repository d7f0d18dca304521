#include <atomic>
#include <chrono>
#include <thread>

#include "support/executor_contract.hpp"

TEST_CASE("the serial executor runs each task once") {
  const ragged3d::serial_executor serial;
  testing::require_runs_each_task_once(serial);
}

TEST_CASE("a pool of any size runs each task once") {
  const int threads = GENERATE(0, 1, 2, 7);
  ragged3d::thread_pool pool(threads);
  CHECK(pool.concurrency() == std::max(threads, 1));
  testing::require_runs_each_task_once(pool);
}

TEST_CASE("a pool wakes all its threads after they have gone to sleep") {
  ragged3d::thread_pool pool(4);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::atomic<int> arrived{0};
  pool.run(4, [&](std::int64_t /*task*/) {
    for (++arrived; arrived < 4;) std::this_thread::yield();
  });
  CHECK(arrived == 4);
}

TEST_CASE("a task may use its own pool") {
  ragged3d::thread_pool pool(3);
  std::atomic<int> runs{0};
  pool.run(10, [&](std::int64_t /*outer*/) { pool.run(10, [&](std::int64_t /*inner*/) { ++runs; }); });
  CHECK(runs == 100);
}
