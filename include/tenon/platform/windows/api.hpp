// The Windows API without <windows.h>, whose macros would reach every user of tenon's headers.
// These declarations agree with that header's, so a program may include both.
#pragma once

#include <boost/winapi/access_rights.hpp>
#include <boost/winapi/dll.hpp>
#include <boost/winapi/error_codes.hpp>
#include <boost/winapi/file_management.hpp>
#include <boost/winapi/file_mapping.hpp>
#include <boost/winapi/get_current_process_id.hpp>
#include <boost/winapi/get_last_error.hpp>
#include <boost/winapi/get_proc_address.hpp>
#include <boost/winapi/handles.hpp>
#include <boost/winapi/page_protection_flags.hpp>
#include <boost/winapi/system.hpp>
#include <memory>
#include <system_error>

// What Boost.WinAPI lacks.
extern "C" {
struct _MEMORYSTATUSEX;
struct _nlsversioninfo;
struct _SYSTEM_LOGICAL_PROCESSOR_INFORMATION;
__declspec(dllimport) int GetFileSecurityW(const wchar_t*, unsigned long, void*, unsigned long,
                                           unsigned long*);
__declspec(dllimport) unsigned long GetFinalPathNameByHandleW(void*, wchar_t*, unsigned long,
                                                              unsigned long);
__declspec(dllimport) int GetLogicalProcessorInformation(_SYSTEM_LOGICAL_PROCESSOR_INFORMATION*,
                                                         unsigned long*);
__declspec(dllimport) int GlobalMemoryStatusEx(_MEMORYSTATUSEX*);
__declspec(dllimport) int IsValidLocaleName(const wchar_t*);
__declspec(dllimport) int LCMapStringEx(const wchar_t*, unsigned long, const wchar_t*, int,
                                        wchar_t*, int, _nlsversioninfo*, void*,
                                        boost::winapi::LONG_PTR_);
__declspec(dllimport) void* VirtualAlloc(void*, boost::winapi::SIZE_T_, unsigned long,
                                         unsigned long);
__declspec(dllimport) int VirtualFree(void*, boost::winapi::SIZE_T_, unsigned long);
__declspec(dllimport) int VirtualUnlock(void*, boost::winapi::SIZE_T_);
}

namespace tenon::detail {

namespace win = boost::winapi;

struct CloseWindowsHandle {
  void operator()(void* handle) const { win::CloseHandle(handle); }
};
using WindowsHandle = std::unique_ptr<void, CloseWindowsHandle>;

// `GetLastError`, as an `errno` value if one matches, so that messages read the same on every
// system.
inline std::error_code last_windows_error() {
  const std::error_code code{static_cast<int>(win::GetLastError()), std::system_category()};
  const std::error_condition portable = code.default_error_condition();
  return {portable.value(), portable.category()};
}

// The longest path, with its terminator.
inline constexpr win::DWORD_ most_path_characters = 32768;

}  // namespace tenon::detail
