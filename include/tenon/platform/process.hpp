// This process and its children, for the command line.
#pragma once

#include <csignal>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

namespace tenon::detail {

// A path that opens the running program. On Linux it does so even after a rename.
inline std::filesystem::path own_program();

inline double peak_resident_megabytes();

struct ChildResult {
  std::error_code not_started{};
  bool succeeded = false;
};

// Runs a program without its standard output, and waits for it. No argument may hold a space or a
// quotation mark.
inline ChildResult run_quietly(const std::filesystem::path& program,
                               const std::vector<std::string>& arguments);

// The signals that end a process from outside, rather than because it has crashed.
inline std::vector<int> ending_signals();

// Has `CleanUp` called before a signal ends the process.
template <void (*CleanUp)() noexcept>
void clean_up_on_signals() {
  const auto handler = [](int signal) {
    CleanUp();
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  };
  for (const int signal : ending_signals()) {
    // An ignored signal, as under nohup, stays ignored, and a handler that the program has set
    // stays.
    if (const auto earlier = std::signal(signal, handler); earlier != SIG_DFL)
      std::signal(signal, earlier);
  }
}

}  // namespace tenon::detail

#ifdef _WIN32
#include <tenon/platform/windows/process.ipp>
#else
#include <tenon/platform/posix/process.ipp>
#endif
