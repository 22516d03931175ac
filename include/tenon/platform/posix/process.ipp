#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tenon/platform/process.hpp>

#ifdef __APPLE__
#include <crt_externs.h>
#include <mach-o/dyld.h>
#else
#include <tenon/platform/posix/cgroups.hpp>
#endif

namespace tenon::detail {

#ifdef __APPLE__

inline std::filesystem::path own_program() {
  std::uint32_t bytes = 0;
  _NSGetExecutablePath(nullptr, &bytes);
  std::vector<char> path(bytes);
  _NSGetExecutablePath(path.data(), &bytes);
  return path.data();
}

inline double peak_resident_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / (1 << 20);
}

inline char** environment() { return *_NSGetEnviron(); }

#else

inline std::filesystem::path own_program() { return "/proc/self/exe"; }

inline double peak_resident_megabytes() {
  // Linux's rusage starts from the peak of the process that launched this one.
  const std::string status = read_system_file("/proc/self/status");
  constexpr std::string_view key = "VmHWM:";
  if (const auto at = status.find(key); at != std::string::npos)
    return std::strtod(&status[at + key.size()], nullptr) / 1024;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

inline char** environment() { return environ; }

#endif

inline ChildResult run_quietly(const std::filesystem::path& program,
                               const std::vector<std::string>& arguments) {
  std::vector<char*> words{const_cast<char*>(program.c_str())};
  for (const std::string& argument : arguments)
    words.push_back(const_cast<char*>(argument.c_str()));
  words.push_back(nullptr);
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int fault =
      posix_spawn(&child, program.c_str(), &quiet, nullptr, words.data(), environment());
  posix_spawn_file_actions_destroy(&quiet);
  if (fault != 0) return {{fault, std::generic_category()}};
  int status = 0;
  return {.succeeded = waitpid(child, &status, 0) == child && status == 0};
}

inline std::vector<int> ending_signals() { return {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ}; }

}  // namespace tenon::detail
