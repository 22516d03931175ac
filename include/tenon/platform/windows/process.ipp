// Only the command line's own sources read this file, so it may include <windows.h>.
#pragma once

// libstdc++ defines this itself, but libc++ does not.
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
// <psapi.h> must come after <windows.h>.
#include <psapi.h>

#include <tenon/platform/files.hpp>
#include <tenon/platform/process.hpp>

namespace tenon::detail {

inline std::filesystem::path own_program() {
  std::wstring name(most_path_characters, L'\0');
  name.resize(GetModuleFileNameW(nullptr, name.data(), most_path_characters));
  return name;
}

inline double peak_resident_megabytes() {
  PROCESS_MEMORY_COUNTERS counters{};
  GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return static_cast<double>(counters.PeakWorkingSetSize) / (1 << 20);
}

inline ChildResult run_quietly(const std::filesystem::path& program,
                               const std::vector<std::string>& arguments) {
  std::wstring line = L'"' + program.native() + L'"';
  for (const std::string& argument : arguments) line += L' ' + path_from_utf8(argument).native();
  std::error_code fault;
  win::SECURITY_ATTRIBUTES_ inherited{sizeof inherited, nullptr, TRUE};
  const WindowsHandle nowhere = open_handle("NUL", GENERIC_WRITE, OPEN_EXISTING, fault, &inherited);
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdOutput = nowhere.get();
  start.hStdError = GetStdHandle(STD_ERROR_HANDLE);
  PROCESS_INFORMATION child{};
  if (CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr,
                     &start, &child) == 0)
    return {last_windows_error()};
  const WindowsHandle process{child.hProcess};
  const WindowsHandle thread{child.hThread};
  DWORD status = 1;
  WaitForSingleObject(process.get(), INFINITE);
  GetExitCodeProcess(process.get(), &status);
  return {.succeeded = status == 0};
}

inline std::vector<int> ending_signals() { return {SIGINT, SIGTERM, SIGBREAK}; }

}  // namespace tenon::detail
