#pragma once

// An executor is any type with
//   int concurrency() const;                       how many tasks can run at once
//   void run(std::int64_t tasks, task_ref task);   calls task(0) ... task(tasks - 1), in any order, and waits
// The library's tasks never throw and never wait for each other. Results do not depend on the executor.

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace ragged3d {

/// A reference to a callable that takes a task number. It must not outlive the callable.
class task_ref {
 public:
  template <class Function>
  task_ref(const Function& function)
      : function_(&function),
        call_([](const void* erased, std::int64_t task) { (*static_cast<const Function*>(erased))(task); }) {}

  void operator()(std::int64_t task) const { call_(function_, task); }

 private:
  const void* function_;
  void (*call_)(const void*, std::int64_t);
};

/// Runs every task on the calling thread.
struct serial_executor {
  [[nodiscard]] static int concurrency() { return 1; }
  static void run(std::int64_t tasks, task_ref task) {
    for (std::int64_t i = 0; i < tasks; ++i) task(i);
  }
};

/// A fixed set of threads, the caller among them. Threads may share a pool: while it is busy, another run() does its
/// tasks on its own thread. Tasks must not throw.
class thread_pool {
 public:
  explicit thread_pool(int threads = static_cast<int>(std::thread::hardware_concurrency()))
      : thread_pool(empty{}, threads) {
    for (int i = 1; i < threads; ++i) workers_.emplace_back([this, i] { serve(i); });
  }
  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;
  ~thread_pool() {
    announce([this] { stopping_ = true; });
    for (std::thread& worker : workers_) worker.join();
  }

  [[nodiscard]] int concurrency() const { return static_cast<int>(workers_.size()) + 1; }

  void run(std::int64_t tasks, task_ref task) {
    if (tasks <= 1 || workers_.empty() || busy_.exchange(true)) return serial_executor::run(tasks, task);
    const std::int64_t threads = concurrency();
    for (std::int64_t thread = 0; thread < threads; ++thread) {
      shares_[thread].next = tasks * thread / threads;
      shares_[thread].end = tasks * (thread + 1) / threads;
    }
    announce([&] { job_ = &task; });
    drain(task, 0);
    // A worker counts itself in before it reads job_, so after this store none can reach `task` unseen.
    job_ = nullptr;
    while (working_ != 0) std::this_thread::yield();
    busy_ = false;
  }

 private:
  /// The tasks that are left of one thread's share.
  struct alignas(64) share {
    std::atomic<std::int64_t> next{0};
    std::int64_t end = 0;
  };

  /// Each thread begins with its own consecutive share, and then helps with the others. The steps of an operator thus
  /// find most of their data in the cache that the step before left it in.
  void drain(const task_ref& task, std::size_t thread) {
    for (std::size_t turn = 0; turn < shares_.size(); ++turn) {
      share& left = shares_[(thread + turn) % shares_.size()];
      if (left.next >= left.end) continue;
      for (std::int64_t i = left.next++; i < left.end; i = left.next++) task(i);
    }
  }

  /// Delegating to this constructor makes the destructor join the started threads if a later one cannot start.
  struct empty {};
  thread_pool(empty /*tag*/, int threads) : shares_(threads > 1 ? threads : 1) {}

  template <class Change>
  void announce(const Change& change) {
    {
      const std::scoped_lock lock(mutex_);
      change();
      ++announcements_;
    }
    wake_.notify_all();
  }

  /// An operator is a chain of short parallel steps, so a worker polls for a moment before it sleeps.
  void await_announcement(std::uint64_t seen) {
    const auto sleep_at = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    while (std::chrono::steady_clock::now() < sleep_at) {
      if (announcements_ != seen) return;
      std::this_thread::yield();
    }
    std::unique_lock<std::mutex> lock(mutex_);
    wake_.wait(lock, [&] { return announcements_ != seen; });
  }

  void serve(std::size_t thread) {
    for (std::uint64_t seen = 0;;) {
      await_announcement(seen);
      seen = announcements_;
      if (stopping_) return;
      ++working_;
      if (const task_ref* task = job_) drain(*task, thread);
      --working_;
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<std::uint64_t> announcements_{0};
  std::atomic<const task_ref*> job_{nullptr};
  std::atomic<int> working_{0};
  std::atomic<bool> busy_{false};
  std::atomic<bool> stopping_{false};
  std::vector<share> shares_;
  std::vector<std::thread> workers_;
};

}  // namespace ragged3d
