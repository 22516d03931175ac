// What a child process needs in order to go on using its parent's sessions.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace tenon::detail {

class Forks {
 public:
  // How many forks have led to this process.
  static unsigned count() {
    watch();
    return count_;
  }

  // A mutex that is locked around each `fork`, so a child finds it free and the data that it guards
  // consistent. Different owners may get the same mutex: hold one briefly, and never two at once.
  static std::mutex& mutex_for(const void* owner) {
    watch();
    return stripes_[reinterpret_cast<std::uintptr_t>(owner) / alignof(Stripe) % stripes_.size()];
  }

 private:
  struct alignas(64) Stripe : std::mutex {};

  static void watch() {
#ifndef _WIN32
    [[maybe_unused]] static const int once = pthread_atfork(lock_all, unlock_all, [] {
      ++count_;
      unlock_all();
    });
#endif
  }

  static void lock_all() {
    for (Stripe& stripe : stripes_) stripe.lock();
  }
  static void unlock_all() {
    for (Stripe& stripe : stripes_) stripe.unlock();
  }

  static inline unsigned count_ = 0;
  static inline std::array<Stripe, 13> stripes_;
};

}  // namespace tenon::detail
