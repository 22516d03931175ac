#pragma once

#include <tenon/core/threads.hpp>
#include <tenon/kernel/plan_context.hpp>

namespace tenon {

// What a kernel's `run` is given besides its arguments: threads, scratch memory and cancellation.
class RunContext {
 public:
  RunContext(const Threads& threads, detail::Slots slots, std::byte* scratch)
      : threads_{&threads}, slots_{slots}, scratch_{scratch} {}

  // The threads that this node may use.
  const Threads& threads() const { return *threads_; }

  // The memory that `PlanContext::scratch` reserved.
  template <class T>
  T* scratch(Scratch<T> piece) const {
    return reinterpret_cast<T*>(scratch_ + piece.offset);
  }

  // Throws `Cancelled` if the run has been stopped. The session checks between nodes, and
  // `threads()` between tasks; call this in any other loop that can be long.
  void throw_if_cancelled() const { detail::Budget::throw_if_stopped(budget_); }

  const detail::Slots& slots() const { return slots_; }

 private:
  const Threads* threads_;
  detail::Slots slots_;
  std::byte* scratch_;
  const detail::Budget* budget_ = detail::Budget::current();
};

}  // namespace tenon
