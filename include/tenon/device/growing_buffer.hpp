#pragma once

#include <tenon/core/buffer.hpp>
#include <tenon/device/backend.hpp>

namespace tenon::device::detail {

// A buffer that is replaced when it is too small, or has been far too large for several runs.
class GrowingBuffer {
 public:
  const Owned& buffer() const { return buffer_; }

  const Owned& reserve(const Backend& backend, Index bytes) {
    small_runs_ = tenon::detail::is_oversized(bytes_, bytes) ? small_runs_ + 1 : 0;
    if (bytes <= bytes_ && small_runs_ <= tenon::detail::runs_before_release) return buffer_;
    *this = {};
    buffer_ = backend.allocate(bytes, nullptr);
    bytes_ = bytes;
    return buffer_;
  }

 private:
  Owned buffer_;
  Index bytes_ = 0;
  int small_runs_ = 0;
};

}  // namespace tenon::device::detail
