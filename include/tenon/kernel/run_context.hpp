// What a kernel's `run` is given besides its arguments.
#pragma once

#include <tenon/core/threads.hpp>
#include <tenon/kernel/plan_context.hpp>

namespace tenon {

class RunContext {
 public:
  RunContext(const Threads& threads, detail::Slots slots, std::byte* scratch)
      : threads_{&threads}, slots_{slots}, scratch_{scratch} {}

  const Threads& threads() const { return *threads_; }

  template <class T>
  T* scratch(Scratch<T> piece) const {
    return reinterpret_cast<T*>(scratch_ + piece.offset);
  }

  // The session calls this between nodes, and `threads()` between tasks. A kernel calls it in any
  // other loop that can be long.
  void throw_if_cancelled() const { detail::Budget::throw_if_stopped(budget_); }

  const detail::Slots& slots() const { return slots_; }

 private:
  const Threads* threads_;
  detail::Slots slots_;
  std::byte* scratch_;
  const detail::Budget* budget_ = detail::Budget::current();
};

}  // namespace tenon
