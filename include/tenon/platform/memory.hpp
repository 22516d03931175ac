// Pages of memory: mapped files, huge pages and guard pages.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <memory>

namespace tenon::detail {

inline std::int64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

// Zero or less if the system does not say.
inline std::int64_t physical_memory() { return sysconf(_SC_PHYS_PAGES) * page_bytes(); }

inline constexpr std::int64_t huge_page_bytes = std::int64_t{2} << 20;

// Only a hint, for memory that is aligned to a huge page.
inline void ask_for_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
#endif
}

// The deleter of mapped pages.
struct Mapping {
  void* pages;
  std::int64_t length;

  void operator()(const void* /*data*/) const { munmap(pages, length); }
};

// A part of a file, for reading. Null if the system refuses.
inline std::shared_ptr<const void> map_file(std::FILE* file, std::int64_t offset,
                                            std::int64_t bytes) {
  const std::int64_t skipped = offset % page_bytes();
  void* pages =
      mmap(nullptr, skipped + bytes, PROT_READ, MAP_PRIVATE, fileno(file), offset - skipped);
  if (pages == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(pages) + skipped, Mapping{pages, skipped + bytes}};
}

// If `owner` is from `map_file`, its pages take no memory until they are read again.
inline void drop_mapped_pages(const std::shared_ptr<const void>& owner) {
  if (const Mapping* mapping = std::get_deleter<Mapping>(owner))
    madvise(mapping->pages, mapping->length, MADV_DONTNEED);
}

// Whole writable pages, between two that fault when touched. Null if the system refuses.
inline std::shared_ptr<void> map_between_guards(std::int64_t bytes) {
  const std::int64_t length = bytes + 2 * page_bytes();
  void* pages = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  std::shared_ptr<void> usable{static_cast<std::byte*>(pages) + page_bytes(),
                               [whole = Mapping{pages, length}](void* data) { whole(data); }};
  if (bytes > 0 && mprotect(usable.get(), bytes, PROT_READ | PROT_WRITE) != 0) return nullptr;
  return usable;
}

}  // namespace tenon::detail
