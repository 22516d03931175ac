#pragma once

#include <sys/mman.h>

#include <memory>

namespace tenon::detail {

// The deleter of a part of a file that is mapped for reading.
struct Mapping {
  void* pages;
  std::size_t length;

  void operator()(const void* /*data*/) const { munmap(pages, length); }
};

// If `owner` is such a mapping, its pages take no memory until they are read again.
inline void drop_mapped_pages(const std::shared_ptr<const void>& owner) {
  if (const Mapping* mapping = std::get_deleter<Mapping>(owner))
    madvise(mapping->pages, mapping->length, MADV_DONTNEED);
}

}  // namespace tenon::detail
