#pragma once

#include <algorithm>
#include <memory>
#include <tenon/core/text.hpp>
#include <tenon/platform/fork.hpp>
#include <vector>

namespace tenon::detail {

// The shapes of a segment's inputs, and the values of those that decide shapes.
using PlanKey = std::vector<Index>;

// The most recently used plans of one segment.
template <class Item>
class PlanCache {
 public:
  static constexpr std::size_t capacity = 16;

  std::shared_ptr<const Item> find(const PlanKey& key) {
    const std::lock_guard lock{Forks::mutex_for(this)};
    const auto found = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const auto& entry) { return entry.first == key; });
    if (found == entries_.end()) return nullptr;
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().second;
  }

  void add(const PlanKey& key, std::shared_ptr<const Item> plan) {
    std::shared_ptr<const Item> evicted;  // destroyed after the lock
    const std::lock_guard lock{Forks::mutex_for(this)};
    if (entries_.size() == capacity) {
      evicted = std::move(entries_.back().second);
      entries_.pop_back();
    }
    entries_.emplace(entries_.begin(), key, std::move(plan));
  }

 private:
  std::vector<std::pair<PlanKey, std::shared_ptr<const Item>>> entries_;
};

}  // namespace tenon::detail
