// A workspace's memory. It grows to the largest run, and shrinks once runs stay far smaller.
#pragma once

#include <tenon/core/buffer.hpp>

namespace tenon::detail {

// After a large run, the first small run gets a buffer of its own, and the large buffer is kept as
// a spare for a while. So neither steady nor alternating shapes allocate.
class Arena {
 public:
  std::byte* data() const { return current_.data(); }
  Index size() const { return current_.size(); }
  Index allocated_bytes() const { return current_.size() + spare_.size(); }

  // Makes room for `bytes`. The content is lost, and `data()` may change.
  void fit(Index bytes) {
    needed_ = std::max(needed_, bytes);
    if (current_.size() >= bytes) return;
    if (spare_.size() >= bytes) return swap();
    current_ = {};
    spare_ = {};
    current_ = Buffer{bytes};
  }

  void end_run() {
    const Index needed = std::exchange(needed_, 0);
    if (is_oversized(current_.size(), needed)) {
      if (spare_.size() < current_.size()) swap();
      if (current_.size() < needed || is_oversized(current_.size(), needed))
        current_ = Buffer{needed};
    } else if (spare_.size() > current_.size() && ++idle_runs_ == runs_before_release) {
      spare_ = {};
    }
  }

 private:
  void swap() {
    std::swap(current_, spare_);
    idle_runs_ = 0;
  }

  Buffer current_;
  Buffer spare_;
  Index needed_ = 0;   // by this run so far
  int idle_runs_ = 0;  // runs since the spare was last used
};

}  // namespace tenon::detail
