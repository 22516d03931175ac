// The memory and time that a load, a build or a run may take. The current budget is thread-local,
// so it covers every tensor and every parallel loop, including those of custom kernels.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <tenon/core/error.hpp>
#include <utility>

namespace tenon {

// A flag that any thread may set, to stop the runs that were given it.
using CancelFlag = std::atomic<bool>;

// Ways to stop a load, a build or a run early. Either one makes it throw `Cancelled`.
struct RunOptions {
  const CancelFlag* cancel = nullptr;  // stops the work once it is true
  std::optional<std::chrono::steady_clock::time_point> deadline{};  // stops the work at this time
};

namespace detail {

class Budget {
 public:
  // Puts a budget, or none, in force on this thread.
  class Scope {
   public:
    explicit Scope(Budget* budget) : outer_{std::exchange(in_force(), budget)} {}
    ~Scope() { in_force() = outer_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Budget* outer_;
  };

  // The budget is in force on this thread until it is destroyed.
  explicit Budget(Index memory_limit, const RunOptions& options = {})
      : limit_{memory_limit},
        options_{options},
        can_stop_{options.cancel != nullptr || options.deadline} {}

  // A plug-in has its own copy of this class, which is redirected to the host's thread-local slot.
  // A plug-in can serve only one host.
  using Slot = Budget*& (*)();
  static Budget*& own_slot() { return own_; }
  static bool use_slot(Slot hosts) {
    if (hosts_slot_ == nullptr) hosts_slot_ = hosts;
    return hosts_slot_ == hosts;
  }

  static Budget* current() { return in_force(); }

  static void throw_if_stopped(const Budget* budget = in_force()) {
    if (budget != nullptr && budget->can_stop_) budget->look();
  }

  [[gnu::noinline]] static void take(Index bytes) {
    // A size has 64 bits even where a pointer has 32.
    if (bytes > PTRDIFF_MAX)
      fail(ErrorCode::out_of_memory, "out of memory: cannot address ", bytes, " bytes");
    if (in_force() == nullptr) return;
    const Index limit = in_force()->limit_;
    Index used = in_force()->used_.load(std::memory_order_relaxed);
    do {
      if (bytes > limit - used) {
        fail(ErrorCode::out_of_memory, "out of memory: cannot take ", bytes, " bytes on top of ",
             used, ", since memory.limit_bytes is ", limit);
      }
    } while (!in_force()->used_.compare_exchange_weak(used, used + bytes));
  }

  // The count stops at zero, since the memory may have been taken under an earlier budget.
  [[gnu::noinline]] static void give_back(Index bytes) {
    if (in_force() == nullptr) return;
    Index used = in_force()->used_.load(std::memory_order_relaxed);
    while (!in_force()->used_.compare_exchange_weak(used, used > bytes ? used - bytes : 0)) {
    }
  }

 private:
  [[gnu::noinline]] void look() const {
    if (options_.cancel != nullptr && options_.cancel->load(std::memory_order_relaxed))
      throw Cancelled{"the work was cancelled"};
    if (options_.deadline && std::chrono::steady_clock::now() >= *options_.deadline)
      throw Cancelled{"the work was stopped at its deadline"};
  }

  static Budget*& in_force() { return hosts_slot_ == nullptr ? own_ : hosts_slot_(); }

  static inline constinit thread_local Budget* own_ = nullptr;
  static inline constinit Slot hosts_slot_ = nullptr;

  Index limit_;
  RunOptions options_;
  bool can_stop_;
  std::atomic<Index> used_ = 0;
  Scope scope_{this};
};

}  // namespace detail

// Throws `Cancelled` if the current run's flag is set or its deadline has passed. Call it in any
// loop that can be long.
inline void throw_if_cancelled() { detail::Budget::throw_if_stopped(); }

// Counts the characters of strings that a kernel is about to write to an output toward
// `memory.limit_bytes`. The output gives them back when it is freed.
inline void charge_memory(Index bytes) { detail::Budget::take(bytes); }

// Refuses `count` items that would not fit within `memory.limit_bytes`. Tensors and buffers check
// themselves; call this before sizing anything else by a number from a model.
inline void check_memory(Index count, Index item_bytes) {
  const Index bytes = checked_multiply(count, item_bytes);
  detail::Budget::take(bytes);
  detail::Budget::give_back(bytes);
}

}  // namespace tenon
