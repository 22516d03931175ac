#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tenon::detail {

// Null if it cannot be loaded. It is never closed, since drivers keep threads of their own.
inline void* load_library(const std::filesystem::path& name);

// The system's reason for the failure. Call this straight after `load_library` has returned null.
inline std::string why_not_loaded();

// Whether a file's bytes are a library of this system's format, which is safe to give the loader.
inline bool is_whole_library(std::string_view bytes);

// Null if the library has no such symbol.
inline void* find_symbol(void* library, const char* name);

}  // namespace tenon::detail

#ifdef _WIN32
#include <tenon/platform/windows/shared_library.ipp>
#else
#include <tenon/platform/posix/shared_library.ipp>
#endif
