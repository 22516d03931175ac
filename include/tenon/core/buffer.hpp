#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <tenon/core/budget.hpp>
#include <tenon/platform/memory.hpp>

namespace tenon {

// The alignment of every buffer, in bytes: one cache line, which is also the widest vector.
inline constexpr Index buffer_alignment = 64;

namespace detail {

// Whether memory that is kept for reuse is so much more than is needed that it should be given
// back.
constexpr bool is_oversized(Index held_bytes, Index needed_bytes) {
  return held_bytes / 4 - (Index{1} << 20) > needed_bytes;
}

// The number of runs for which oversized memory is kept, in case another run needs that much.
inline constexpr int runs_before_release = 8;

}  // namespace detail

// Owns aligned, uninitialised bytes, which count toward `memory.limit_bytes`.
class Buffer {
 public:
  Buffer() = default;
  // Fails with `ErrorCode::out_of_memory` if the limit or the system refuses the bytes.
  [[gnu::noinline]] explicit Buffer(Index bytes) {
    if (bytes < 0) fail("a buffer cannot have ", bytes, " bytes");
    detail::Budget::take(bytes);
    void* memory = ::operator new(bytes, alignment_for(bytes), std::nothrow);
    if (memory == nullptr) {
      detail::Budget::give_back(bytes);
      fail(ErrorCode::out_of_memory, "out of memory: cannot allocate ", bytes, " bytes");
    }
    bytes_ = {static_cast<std::byte*>(memory), Free{bytes}};
    // Weights and arenas are swept from end to end, which overwhelms the TLB on small pages.
    if (bytes >= detail::huge_page_bytes) detail::ask_for_huge_pages(memory, bytes);
  }

  std::byte* data() const { return bytes_.get(); }
  Index size() const { return bytes_ ? bytes_.get_deleter().size : 0; }

  // The bytes as an array of T.
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(bytes_.get());
  }

 private:
  static std::align_val_t alignment_for(Index bytes) {
    return std::align_val_t(bytes < detail::huge_page_bytes ? buffer_alignment
                                                            : detail::huge_page_bytes);
  }

  struct Free {
    Index size;

    [[gnu::noinline]] void operator()(std::byte* bytes) const {
      ::operator delete(bytes, alignment_for(size));
      detail::Budget::give_back(size);
    }
  };

  std::unique_ptr<std::byte, Free> bytes_;
};

}  // namespace tenon
