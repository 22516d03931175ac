#pragma once

#include <tenon/platform/shared_library.hpp>
#include <tenon/platform/windows/api.hpp>

namespace tenon::detail {

inline void* load_library(const std::filesystem::path& name) {
  // The program's folder and the system's, but not the working folder.
  constexpr win::DWORD_ search_default_folders = 0x1000;
  constexpr win::DWORD_ search_beside_library = 0x100;
  return win::LoadLibraryExW(
      std::filesystem::path{name}.make_preferred().c_str(), nullptr,
      search_default_folders | (name.is_absolute() ? search_beside_library : 0));
}

inline std::string why_not_loaded() {
  return std::system_category().message(static_cast<int>(win::GetLastError()));
}

// The loader checks the length itself.
inline bool is_whole_library(std::string_view bytes) { return bytes.starts_with("MZ"); }

inline void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(win::get_proc_address(static_cast<win::HMODULE_>(library), name));
}

}  // namespace tenon::detail
