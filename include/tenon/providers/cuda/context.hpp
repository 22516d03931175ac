// A CUDA context, and the lifetimes of what is made in it.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <tenon/device/backend.hpp>
#include <tenon/providers/cuda/driver.hpp>

namespace tenon::cuda::detail {

using device::detail::Owned;

// Makes a context current for a scope, so that tenon leaves the caller's threads as they were. It
// also relaxes the thread's capture mode, since another thread's graph capture would otherwise
// forbid most calls.
class Current {
 public:
  explicit Current(const Owned& context)
      : is_pushed_{driver().push_context.status(context.get()) == 0} {
    driver().exchange_capture_mode.status(&capture_mode_);
  }
  ~Current() {
    driver().exchange_capture_mode.status(&capture_mode_);
    void* popped = nullptr;
    if (is_pushed_) driver().pop_context.status(&popped);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  bool is_pushed_;  // if not, the next call reports why
  int capture_mode_ = capture_relaxed;
};

// The context that CUDA's runtime uses, and so PyTorch and most applications.
inline Owned primary_context(int device) {
  return {get(driver().retain_primary_context, device),
          [device](void*) { driver().release_primary_context.status(device); }};
}

// For what the driver can destroy at any time without waiting: streams, events and graphs.
inline Owned own(const Owned& context, void* handle, const Driver::Call<void*>& destroy) {
  return {handle, [context, &destroy](void* done) {
            const Current current{context};
            destroy.status(done);
          }};
}

// In CUDA, enqueued work does not keep its memory alive. So a released object is held here until
// the runs that were enqueued before its release have finished. Any thread may call it.
class Releases {
 public:
  explicit Releases(Owned context) : context_{std::move(context)} {}
  Releases(const Releases&) = delete;
  Releases& operator=(const Releases&) = delete;

  ~Releases() {
    const Current current{context_};
    for (; !runs_.empty(); runs_.pop_front())
      driver().wait_for_event.status(runs_.front().end.get());
  }

  void add_run(Owned end) {
    const std::lock_guard lock{mutex_};
    forget_finished();
    runs_.push_back({std::move(end)});
  }

  // The same object, with its release deferred until the runs enqueued by then have finished.
  static Owned defer(const std::shared_ptr<Releases>& releases, Owned object) {
    void* handle = object.get();
    return {handle, [releases, object = std::move(object)](void*) mutable {
              const std::lock_guard lock{releases->mutex_};
              releases->forget_finished();
              if (!releases->runs_.empty())
                releases->runs_.back().held.push_back(std::move(object));
            }};
  }

 private:
  struct Run {
    Owned end;
    std::vector<Owned> held{};
  };

  void forget_finished() {
    const Current current{context_};
    while (!runs_.empty() && driver().query_event.status(runs_.front().end.get()) == 0)
      runs_.pop_front();
  }

  Owned context_;
  std::mutex mutex_;
  std::deque<Run> runs_;
};

}  // namespace tenon::cuda::detail
