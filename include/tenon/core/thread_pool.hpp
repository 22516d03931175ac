#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <tenon/core/threads.hpp>
#include <tenon/platform/fork.hpp>
#include <tenon/platform/processor.hpp>
#include <thread>
#include <vector>

namespace tenon {
namespace detail {

// Worker threads that spin briefly for the next job and then sleep. The caller works too, and runs
// any lane that no worker has claimed yet. While one job runs, any other caller runs all of its own
// lanes itself.
class Workers {
 public:
  Workers(int threads, std::chrono::microseconds spin) : spin_{spin} {
    try {
      for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { serve(); });
    } catch (...) {
      stop();
      rethrow_in(text("cannot start ", threads, " threads"));
    }
  }
  ~Workers() { stop(); }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  // Whether this process was forked after the threads started, so that they exist only in the
  // parent.
  bool are_inherited() const { return forks_ != Forks::count(); }

  void run(int lanes, FunctionRef<void(int)> job) {
    if (busy_.exchange(true, std::memory_order_acquire)) {
      for (int lane = 0; lane < lanes; ++lane) job(lane);
      return;
    }
    if (lanes > 0) {
      job_ = &job;
      unfinished_.store(lanes - 1, std::memory_order_relaxed);
      unclaimed_.store(lanes - 1);
      if (sleepers_.load() > 0) wake_all();
      job(0);
      take_lanes();
      await_workers();
    }
    busy_.store(false, std::memory_order_release);
  }

 private:
  void take_lanes() {
    for (int lane = unclaimed_.load(); lane > 0; lane = unclaimed_.load()) {
      if (!unclaimed_.compare_exchange_weak(lane, lane - 1)) continue;
      (*job_)(lane);
      unfinished_.fetch_sub(1, std::memory_order_release);
    }
  }

  void await_workers() const {
    // A long wait means that a worker has lost its core, perhaps to this thread.
    constexpr Index patience = 4096;
    for (Index turn = 0; unfinished_.load(std::memory_order_acquire) != 0; ++turn) {
      if (turn < patience) {
        spin_pause();
      } else {
        std::this_thread::yield();
      }
    }
  }

  bool called() const { return unclaimed_.load() > 0 || stopping_.load(); }

  void serve() {
    while (!stopping_.load()) {
      take_lanes();
      const auto deadline = std::chrono::steady_clock::now() + spin_;
      while (!called() && std::chrono::steady_clock::now() < deadline) spin_pause();
      if (called()) continue;
      std::unique_lock lock{mutex_};
      ++sleepers_;
      // A worker that wakes too late for its job spins again, since more jobs usually follow.
      if (!called()) wake_.wait(lock);
      --sleepers_;
    }
  }

  void wake_all() {
    // Taking the lock waits for any worker that has checked for work but is not yet asleep.
    { const std::lock_guard lock{mutex_}; }
    wake_.notify_all();
  }

  void stop() {
    stopping_.store(true);
    wake_all();
    for (std::thread& worker : workers_) worker.join();
  }

  unsigned forks_ = Forks::count();
  std::chrono::microseconds spin_;
  const FunctionRef<void(int)>* job_ = nullptr;
  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace detail

// An `Executor` with its own worker threads, which sessions and compiled models can share. After
// `fork`, the child starts new workers when it first needs them. It abandons its copy of the
// parent's workers, whose locks may be held and whose threads cannot be joined.
class ThreadPool final : public Executor {
 public:
  // `threads` includes the calling thread. An idle worker spins for `spin` before it sleeps.
  explicit ThreadPool(int threads, std::chrono::microseconds spin = std::chrono::microseconds{200})
      : threads_{std::max(threads, 1)}, spin_{spin}, workers_{new detail::Workers{threads, spin}} {}
  ~ThreadPool() override {
    if (!workers_.load()->are_inherited()) delete workers_.load();
  }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int concurrency() const override { return threads_; }

  void run(int lanes, FunctionRef<void(int)> job) override {
    if (workers_.load()->are_inherited()) [[unlikely]] {
      const std::lock_guard lock{detail::Forks::mutex_for(this)};
      if (workers_.load()->are_inherited()) workers_ = new detail::Workers{threads_, spin_};
    }
    workers_.load()->run(lanes, job);
  }

 private:
  int threads_;
  std::chrono::microseconds spin_;
  std::atomic<detail::Workers*> workers_;
};

}  // namespace tenon
