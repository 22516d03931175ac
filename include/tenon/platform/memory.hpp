// Pages of memory: mapped files, huge pages and guard pages.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>

namespace tenon::detail {

// A mapping starts at a multiple of this.
inline std::int64_t page_bytes();

// Zero or less if the system does not say.
inline std::int64_t physical_memory();

inline constexpr std::int64_t huge_page_bytes = std::int64_t{2} << 20;

// Only a hint, for memory that is aligned to a huge page.
inline void ask_for_huge_pages(void* memory, std::int64_t bytes);

// The deleter of mapped pages.
struct Mapping {
  void* pages;
  std::int64_t length;

  inline void operator()(const void* data) const;
};

// Maps a part of a file read-only. Null if the system refuses.
inline std::shared_ptr<const void> map_file(std::FILE* file, std::int64_t offset,
                                            std::int64_t bytes);

// If `owner` is from `map_file`, its pages take no memory until they are read again.
inline void drop_mapped_pages(const std::shared_ptr<const void>& owner);

// Maps writable pages between two guard pages, which fault when touched. Null if the system
// refuses. WebAssembly cannot protect pages, so there the guards do not fault.
inline std::shared_ptr<void> map_between_guards(std::int64_t bytes);

}  // namespace tenon::detail

#ifdef _WIN32
#include <tenon/platform/windows/memory.ipp>
#else
#include <tenon/platform/posix/memory.ipp>
#endif
