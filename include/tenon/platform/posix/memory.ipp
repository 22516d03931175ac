#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <tenon/platform/memory.hpp>

namespace tenon::detail {

inline std::int64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

inline std::int64_t physical_memory() { return sysconf(_SC_PHYS_PAGES) * page_bytes(); }

inline void ask_for_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::int64_t bytes) {
#ifdef __linux__
  madvise(memory, bytes / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
#endif
}

inline void Mapping::operator()(const void* /*data*/) const { munmap(pages, length); }

inline std::shared_ptr<const void> map_file(std::FILE* file, std::int64_t offset,
                                            std::int64_t bytes) {
  const std::int64_t skipped = offset % page_bytes();
  if (skipped + bytes > PTRDIFF_MAX) return nullptr;
  void* pages =
      mmap(nullptr, skipped + bytes, PROT_READ, MAP_PRIVATE, fileno(file), offset - skipped);
  if (pages == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(pages) + skipped, Mapping{pages, skipped + bytes}};
}

inline void drop_mapped_pages(const std::shared_ptr<const void>& owner) {
  if (const Mapping* mapping = std::get_deleter<Mapping>(owner))
    madvise(mapping->pages, mapping->length, MADV_DONTNEED);
}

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
