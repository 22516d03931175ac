#pragma once

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <string_view>

namespace tenon::detail {

// Null if it cannot be loaded. It is never closed, since drivers keep threads of their own.
inline void* load_library(const char* name) { return dlopen(name, RTLD_NOW | RTLD_LOCAL); }

inline std::string_view why_not_loaded() {
  const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own
  return reason == nullptr ? "" : reason;
}

// The loader maps a file without checking its length, and then crashes on a truncated one. The
// table of sections comes last.
inline bool is_whole_library(std::string_view bytes) {
  ElfW(Ehdr) header;
  if (bytes.size() < sizeof header || !bytes.starts_with(ELFMAG)) return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  return header.e_type == ET_DYN && header.e_shoff <= bytes.size() &&
         std::size_t{header.e_shnum} * header.e_shentsize <= bytes.size() - header.e_shoff;
}

// Null if the library lacks it.
inline void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

}  // namespace tenon::detail
