#pragma once

#include <algorithm>
#include <memory>
#include <tenon/core/buffer.hpp>
#include <tenon/platform/fork.hpp>
#include <vector>

namespace tenon::detail {

// Idle workspaces, or anything else that one run at a time may use.
template <class Item>
class Pool {
 public:
  // Lends an idle item, or a new one from `make`, to `work`. The item is dropped if `work` throws.
  template <class Make, class Work>
  void borrow(const Make& make, const Work& work) {
    std::unique_ptr<Item> item;
    if (const std::lock_guard lock{Forks::mutex_for(this)}; !idle_.empty()) {
      item = std::move(idle_.back().item);
      idle_.pop_back();
    }
    if (item == nullptr) item = make();
    work(*item);
    std::unique_ptr<Item> oversized;  // destroyed after the lock
    const std::lock_guard lock{Forks::mutex_for(this)};
    oversized = take_oversized(*item);
    idle_.push_back({std::move(item), runs_++});
  }

  // For a subgraph's pool, which a run of the model may not use at all. Returns the bytes it used.
  Index end_outer_run() {
    const std::lock_guard lock{Forks::mutex_for(this)};
    const bool was_used = std::exchange(runs_seen_, runs_) != runs_;
    unused_outer_runs_ = was_used ? 0 : unused_outer_runs_ + 1;
    return was_used && !idle_.empty() ? idle_.back().item->allocated_bytes() : 0;
  }

  void release_if_unused(Index bytes_in_use) {
    std::vector<Idle> released;  // destroyed after the lock
    const std::lock_guard lock{Forks::mutex_for(this)};
    const auto is_large = [&](const Idle& idle) {
      return is_oversized(idle.item->allocated_bytes(), bytes_in_use);
    };
    if (unused_outer_runs_ >= runs_before_release &&
        std::any_of(idle_.begin(), idle_.end(), is_large))
      released.swap(idle_);
  }

 private:
  struct Idle {
    std::unique_ptr<Item> item;
    Index last_run;
  };

  // An item shrinks only when it is used, and one left over from a burst of large runs may stay
  // idle.
  std::unique_ptr<Item> take_oversized([[maybe_unused]] const Item& in_use) {
    if constexpr (requires { in_use.allocated_bytes(); }) {
      for (auto idle = idle_.begin(); idle != idle_.end(); ++idle) {
        if (runs_ - idle->last_run < runs_before_release) break;
        if (!is_oversized(idle->item->allocated_bytes(), in_use.allocated_bytes())) continue;
        std::unique_ptr<Item> found = std::move(idle->item);
        idle_.erase(idle);
        return found;
      }
    }
    return nullptr;
  }

  std::vector<Idle> idle_;  // the longest idle first
  Index runs_ = 0;
  Index runs_seen_ = 0;  // by `end_outer_run`
  Index unused_outer_runs_ = 0;
};

}  // namespace tenon::detail
