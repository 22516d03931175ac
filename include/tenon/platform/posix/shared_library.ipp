#pragma once

#include <dlfcn.h>

#include <cstring>
#include <tenon/platform/shared_library.hpp>

#ifndef __APPLE__
#include <link.h>
#endif

namespace tenon::detail {

inline void* load_library(const std::filesystem::path& name) {
  return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
}

inline std::string why_not_loaded() {
  const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own
  return reason == nullptr ? "" : reason;
}

inline bool is_whole_library(std::string_view bytes) {
#ifdef __APPLE__
  // The magic numbers of a Mach-O file and of a universal binary. dyld checks the length itself.
  return bytes.starts_with("\xcf\xfa\xed\xfe") || bytes.starts_with("\xca\xfe\xba\xbe");
#else
  // The loader maps a file without checking its length, and then crashes on a truncated one. The
  // table of sections comes last.
  ElfW(Ehdr) header;
  if (bytes.size() < sizeof header || !bytes.starts_with(ELFMAG)) return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  return header.e_type == ET_DYN && header.e_shoff <= bytes.size() &&
         std::size_t{header.e_shnum} * header.e_shentsize <= bytes.size() - header.e_shoff;
#endif
}

inline void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

}  // namespace tenon::detail
