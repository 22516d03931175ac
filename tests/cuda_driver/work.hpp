// Work on streams. None runs until the host waits for it, and then only what that needs. So a
// dependency that is missing gives a wrong result.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace test_driver {

struct Work {
  std::function<void()> action;
  std::vector<std::shared_ptr<Work>> after;
  bool is_done = false;
};

inline void finish(const std::shared_ptr<Work>& last) {
  for (std::vector stack{last}; !stack.empty();) {
    const std::shared_ptr<Work> work = stack.back();
    if (work != nullptr && !work->after.empty()) {
      stack.push_back(std::move(work->after.back()));
      work->after.pop_back();
      continue;
    }
    stack.pop_back();
    if (work == nullptr || std::exchange(work->is_done, true)) continue;
    if (work->action) std::exchange(work->action, nullptr)();
  }
}

}  // namespace test_driver
