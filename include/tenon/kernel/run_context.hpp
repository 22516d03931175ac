// What a kernel's `run` is given besides its arguments.
#pragma once

#include <atomic>
#include <tenon/core/threads.hpp>
#include <tenon/kernel/plan_context.hpp>

namespace tenon {

// Any thread may set it, to stop the runs that were given it. They throw `Cancelled`.
using CancelFlag = std::atomic<bool>;

class RunContext {
 public:
  RunContext(const Threads& threads, detail::Slots slots, std::byte* scratch,
             const CancelFlag* cancel = nullptr)
      : threads_{&threads}, slots_{slots}, scratch_{scratch}, cancel_{cancel} {}

  const Threads& threads() const { return *threads_; }

  template <class T>
  T* scratch(Scratch<T> piece) const {
    return reinterpret_cast<T*>(scratch_ + piece.offset);
  }

  // The session calls this between nodes. A kernel that can run for long calls it too.
  void throw_if_cancelled() const {
    if (cancel_ != nullptr && cancel_->load(std::memory_order_relaxed)) throw Cancelled{};
  }

  const CancelFlag* cancel_flag() const { return cancel_; }
  const detail::Slots& slots() const { return slots_; }

 private:
  const Threads* threads_;
  detail::Slots slots_;
  std::byte* scratch_;
  const CancelFlag* cancel_;
};

}  // namespace tenon
