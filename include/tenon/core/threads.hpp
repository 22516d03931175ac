// Parallel loops over whichever executor the session has.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <tenon/core/budget.hpp>
#include <tenon/core/function_ref.hpp>
#include <tenon/platform/denormals.hpp>

namespace tenon {

// A source of threads. Implement it to run tenon on your own.
class Executor {
 public:
  virtual ~Executor() = default;

  // The most lanes worth running at once, the caller's thread included. It must not change.
  virtual int concurrency() const = 0;

  // Calls `job(lane)` once for each lane in [0, lanes) and returns when all are done. Lanes never
  // throw or wait for each other, so any order is right, even one after another. Several threads
  // may call this at once, and so may a job.
  virtual void run(int lanes, FunctionRef<void(int)> job) = 0;
};

// Runs parallel loops on an `Executor`. It is cheap to copy, and the default one runs everything on
// the caller's thread.
class Threads {
 public:
  Threads() = default;
  // Borrows `executor`, which may be null. With `flush_denormals`, loops that run on the executor
  // treat denormal floats as zero.
  explicit Threads(Executor* executor, bool flush_denormals = false)
      : executor_{executor},
        count_{executor == nullptr ? 1 : std::max(1, executor->concurrency())},
        flush_denormals_{flush_denormals} {}

  // The most threads that a loop uses, including the caller's.
  int count() const { return count_; }

  // A copy that uses no more than `count` threads.
  Threads at_most(int count) const {
    Threads fewer = *this;
    fewer.count_ = std::clamp(count, 1, count_);
    return fewer;
  }

  // Calls `body(task, lane)` for each task in [0, tasks). The lane is below `count()`, and calls
  // with the same lane never overlap, so it can index per-thread scratch. If a task throws, the
  // first exception reaches the caller. A run that is cancelled stops between tasks.
  void for_each(Index tasks, FunctionRef<void(Index, int)> body) const {
    if (count_ > 1 && tasks > 1) return share(tasks, body);
    for (Index task = 0; task < tasks; ++task) {
      throw_if_cancelled();
      body(task, 0);
    }
  }

  // Calls `body(begin, end)` on ranges that cover [0, items). Each item costs about `cost` simple
  // operations; work that is too small to be worth sharing stays on the caller's thread.
  void for_ranges(Index items, Index cost, FunctionRef<void(Index, Index)> body) const {
    if (items == 0) return;
    Index total = 0;
    const bool is_short = !__builtin_mul_overflow(items, cost, &total) && total <= most_cost;
    if (count_ == 1 && is_short) return body(0, items);
    const Index least_items = std::max<Index>(1, least_cost / std::max<Index>(1, cost));
    if (items < 2 * least_items) return body(0, items);
    const Index most_items = std::max<Index>(1, most_cost / std::max<Index>(1, cost));
    const Index length = std::clamp(divide_up(items, Index{4} * count_), least_items, most_items);
    for_each(divide_up(items, length),
             [&](Index task, int) { body(task * length, std::min(items, (task + 1) * length)); });
  }

 private:
  static constexpr Index least_cost = 16384;
  // Limits the cost of one range, so that even one thread soon notices that its run is cancelled.
  static constexpr Index most_cost = Index{1} << 28;

  // Each lane starts on its own stretch of tasks, so that it tends to read what it wrote for the
  // previous node, and then helps with the others'.
  [[gnu::noinline]] void share(Index tasks, FunctionRef<void(Index, int)> body) const {
    struct alignas(64) Stretch {
      std::atomic<Index> next;
      Index end = 0;
    };
    std::array<Stretch, 16> stretches;
    const int lanes = static_cast<int>(std::min<Index>(count_, tasks));
    const int used = std::min(lanes, static_cast<int>(stretches.size()));
    for (int i = 0; i < used; ++i) {
      stretches[i].next.store(tasks * i / used, std::memory_order_relaxed);
      stretches[i].end = tasks * (i + 1) / used;
    }
    std::atomic<bool> failed = false;
    std::exception_ptr fault;
    detail::Budget* budget = detail::Budget::current();
    executor_->run(lanes, [&](int lane) {
      const detail::Budget::Scope scope{budget};
      const detail::DenormalFlush flush{flush_denormals_};
      try {
        for (int i = 0; i < used; ++i) {
          Stretch& stretch = stretches[(lane + i) % used];
          while (!failed.load(std::memory_order_relaxed)) {
            const Index task = stretch.next.fetch_add(1, std::memory_order_relaxed);
            if (task >= stretch.end) break;
            detail::Budget::throw_if_stopped(budget);
            body(task, lane);
          }
        }
      } catch (...) {
        if (!failed.exchange(true)) fault = std::current_exception();
      }
    });
    if (fault) std::rethrow_exception(fault);
  }

  Executor* executor_ = nullptr;
  int count_ = 1;
  bool flush_denormals_ = false;
};

}  // namespace tenon
