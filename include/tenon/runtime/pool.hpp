#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace tenon::detail {

// Idle workspaces, or anything else that one run at a time may use.
template <class Item>
class Pool {
 public:
  // Lends an idle item, or one from `make`, to `work`. One whose work failed is dropped.
  template <class Make, class Work>
  void borrow(const Make& make, const Work& work) {
    std::unique_ptr<Item> item;
    if (const std::lock_guard lock{mutex_}; !idle_.empty()) {
      item = std::move(idle_.back());
      idle_.pop_back();
    }
    if (item == nullptr) item = make();
    work(*item);
    const std::lock_guard lock{mutex_};
    idle_.push_back(std::move(item));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Item>> idle_;
};

}  // namespace tenon::detail
