#include <atomic>
#include <chrono>
#include <functional>
#include <ragged3d/interop/scheduler.hpp>
#include <stdexcept>
#include <thread>
#include <vector>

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

TEST_CASE("a scheduling executor runs each task once, however late its jobs begin") {
  std::vector<std::thread> threads;
  std::vector<std::function<void()>> postponed;
  int jobs = 0;
  const ragged3d::scheduling_executor executor(GENERATE(0, 3), [&](const auto& job) {
    if (++jobs % 2 == 0) return postponed.push_back(job);
    threads.emplace_back(job);
  });
  testing::require_runs_each_task_once(executor);
  for (const auto& job : postponed) job();
  for (std::thread& thread : threads) thread.join();
}

TEST_CASE("a scheduling executor finishes its tasks before a scheduler's exception leaves it") {
  const ragged3d::scheduling_executor executor(2, [](const auto& /*job*/) { throw std::runtime_error("full"); });
  int runs = 0;
  CHECK_THROWS_AS(executor.run(5, [&](std::int64_t /*task*/) { ++runs; }), std::runtime_error);
  CHECK(runs == 5);
}
