// This process and its children, for the command line.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <system_error>
#include <tenon/platform/quotas.hpp>
#include <vector>

namespace tenon::detail {

// A path to the running program, even if that has been renamed or removed.
inline constexpr const char* own_program = "/proc/self/exe";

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

struct ChildResult {
  std::error_code not_started{};
  bool succeeded = false;
};

// Runs the program that the first word names, without its standard output, and waits for it.
inline ChildResult run_quietly(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int fault =
      posix_spawn(&child, words[0].c_str(), &quiet, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&quiet);
  if (fault != 0) return {{fault, std::generic_category()}};
  int status = 0;
  return {.succeeded = waitpid(child, &status, 0) == child && status == 0};
}

// Has `CleanUp` called before a signal ends the process.
template <void (*CleanUp)() noexcept>
void clean_up_on_signals() {
  const auto handler = [](int signal) {
    CleanUp();
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  };
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ}) {
    // One that is ignored, as under nohup, stays so, and a runner keeps its own handler.
    if (const auto earlier = std::signal(signal, handler); earlier != SIG_DFL)
      std::signal(signal, earlier);
  }
}

}  // namespace tenon::detail
