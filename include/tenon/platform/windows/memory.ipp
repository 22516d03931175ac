#pragma once

#include <io.h>

#include <array>
#include <tenon/platform/memory.hpp>
#include <tenon/platform/windows/api.hpp>

namespace tenon::detail {

inline std::int64_t page_bytes() {
  win::SYSTEM_INFO_ system{};
  win::GetSystemInfo(&system);
  return system.dwAllocationGranularity;
}

inline std::int64_t physical_memory() {
  // Laid out as MEMORYSTATUSEX, which starts with its own size and has the total memory at byte 8.
  std::array<std::int64_t, 8> status{sizeof status};
  GlobalMemoryStatusEx(reinterpret_cast<_MEMORYSTATUSEX*>(status.data()));
  return status[1];
}

// Large pages need a privilege that programs seldom have.
inline void ask_for_huge_pages(void* /*memory*/, std::int64_t /*bytes*/) {}

inline void Mapping::operator()(const void* /*data*/) const { win::UnmapViewOfFile(pages); }

inline std::shared_ptr<const void> map_file(std::FILE* file, std::int64_t offset,
                                            std::int64_t bytes) {
  auto* handle = reinterpret_cast<void*>(_get_osfhandle(_fileno(file)));  // NOLINT(*-int-to-ptr)
  const WindowsHandle section{
      win::CreateFileMappingW(handle, nullptr, win::PAGE_READONLY_, 0, 0, nullptr)};
  if (section == nullptr) return nullptr;
  const std::int64_t skipped = offset % page_bytes();
  const std::int64_t start = offset - skipped;
  void* pages = win::MapViewOfFile(section.get(), win::FILE_MAP_READ_, start >> 32,
                                   start & UINT32_MAX, skipped + bytes);
  if (pages == nullptr) return nullptr;
  return {static_cast<std::byte*>(pages) + skipped, Mapping{pages, skipped + bytes}};
}

// Unlocking pages that are not locked removes them from the working set.
inline void drop_mapped_pages(const std::shared_ptr<const void>& owner) {
  if (const Mapping* mapping = std::get_deleter<Mapping>(owner))
    VirtualUnlock(mapping->pages, mapping->length);
}

inline std::shared_ptr<void> map_between_guards(std::int64_t bytes) {
  constexpr win::DWORD_ commit = 0x1000;
  constexpr win::DWORD_ reserve = 0x2000;
  constexpr win::DWORD_ release = 0x8000;
  void* pages = VirtualAlloc(nullptr, bytes + 2 * page_bytes(), reserve, win::PAGE_NOACCESS_);
  if (pages == nullptr) return nullptr;
  std::shared_ptr<void> usable{static_cast<std::byte*>(pages) + page_bytes(),
                               [pages](void* /*data*/) { VirtualFree(pages, 0, release); }};
  if (bytes > 0 && VirtualAlloc(usable.get(), bytes, commit, win::PAGE_READWRITE_) == nullptr)
    return nullptr;
  return usable;
}

}  // namespace tenon::detail
