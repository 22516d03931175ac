#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <tenon/core/error.hpp>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace tenon {

// A cache line, and the widest vector.
inline constexpr Index buffer_alignment = 64;

// Owns aligned, uninitialised bytes.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index bytes) : size_{bytes} {
    const Free free{std::align_val_t(bytes < huge_page ? buffer_alignment : huge_page)};
    void* memory = ::operator new(bytes, free.alignment, std::nothrow);
    if (memory == nullptr) fail("out of memory: cannot allocate ", bytes, " bytes");
    bytes_ = {static_cast<std::byte*>(memory), free};
    ask_for_huge_pages();
  }

  std::byte* data() const { return bytes_.get(); }
  Index size() const { return bytes_ ? size_ : 0; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(bytes_.get());
  }

 private:
  static constexpr Index huge_page = Index{2} << 20;

  struct Free {
    std::align_val_t alignment;
    void operator()(std::byte* bytes) const { ::operator delete(bytes, alignment); }
  };

  // Weights and arenas are swept from end to end, which overwhelms the TLB on small pages.
  void ask_for_huge_pages() const {
#ifdef MADV_HUGEPAGE
    if (size_ >= huge_page) madvise(data(), size_ / huge_page * huge_page, MADV_HUGEPAGE);
#endif
  }

  std::unique_ptr<std::byte, Free> bytes_;
  Index size_ = 0;
};

}  // namespace tenon
