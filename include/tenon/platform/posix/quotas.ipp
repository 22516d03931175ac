#pragma once

#include <algorithm>
#include <set>
#include <tenon/platform/memory.hpp>
#include <tenon/platform/processor.hpp>
#include <tenon/platform/quotas.hpp>
#include <thread>

#ifdef __linux__
#include <sched.h>

#include <tenon/platform/posix/cgroups.hpp>
#endif

namespace tenon::detail {

inline std::int64_t allowed_cores() {
#if defined(__linux__)
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    std::set<std::string> cores;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (!CPU_ISSET(cpu, &allowed)) continue;
      const std::string siblings = read_system_file(
          "/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list");
      cores.insert(siblings.empty() ? "cpu" + std::to_string(cpu) : siblings);
    }
    return std::ssize(cores);
  }
#elif defined(__APPLE__)
  // The performance cores, since each node would otherwise wait for an efficiency core.
  if (const int cores = system_number("hw.perflevel0.physicalcpu"); cores > 0) return cores;
#endif
  // Emscripten gives 1 to a program that is built without threads.
  return std::max(1U, std::thread::hardware_concurrency());
}

inline int usable_cores() {
  std::int64_t cores = allowed_cores();
#ifdef __linux__
  cores = std::min(cores, cgroup_cores(read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup"));
#endif
  return static_cast<int>(cores);
}

inline std::int64_t usable_memory() {
  std::int64_t bytes = physical_memory();
  if (bytes <= 0) bytes = INT64_MAX;
#ifdef __linux__
  bytes = std::min(bytes, cgroup_memory(read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup"));
#endif
  return bytes;
}

}  // namespace tenon::detail
