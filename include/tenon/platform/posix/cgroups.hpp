// The limits that Linux's control groups set.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace tenon::detail {

// The start of a small system file, or nothing if it cannot be read.
inline std::string read_system_file(const std::string& path) {
  std::string content(4096, '\0');
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  content.resize(std::fread(content.data(), 1, content.size(), file));
  std::fclose(file);
  return content;
}

// Whole cores in a "QUOTA PERIOD" text, or `INT32_MAX` if it sets no quota. The result is rounded
// down, since threads that exceed the quota are throttled for the rest of each period.
inline std::int64_t cores_in_quota(const std::string& quota_and_period) {
  char* rest = nullptr;
  const std::int64_t quota = std::strtoll(quota_and_period.c_str(), &rest, 10);
  const std::int64_t period = std::strtoll(rest, nullptr, 10);
  return quota > 0 && period > 0 ? std::max<std::int64_t>(1, quota / period) : INT32_MAX;
}

// Calls `visit(folder, is version 2)` for the process's control group and each one above it.
// `membership` is the text of /proc/self/cgroup, and `root` is where the groups are mounted.
template <class Visit>
void for_each_cgroup(std::string_view membership, const std::string& root,
                     const std::string& controller, const Visit& visit) {
  const std::string wanted = "," + controller + ",";
  const std::string mounted = root + "/" + controller;
  while (!membership.empty()) {
    const std::string_view line = membership.substr(0, membership.find('\n'));
    membership.remove_prefix(std::min(membership.size(), line.size() + 1));
    const auto first = line.find(':');
    const auto second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string controllers =
        "," + std::string{line.substr(first + 1, second - first - 1)} + ",";
    const bool unified = controllers == ",,";
    if (!unified && controllers.find(wanted) == std::string::npos) continue;
    for (std::string group{line.substr(second + 1)};; group.resize(group.rfind('/'))) {
      visit((unified ? root : mounted) + group, unified);
      if (group.find('/') == std::string::npos) break;
    }
  }
}

inline std::int64_t cgroup_cores(std::string_view membership, const std::string& root) {
  std::int64_t cores = INT32_MAX;
  for_each_cgroup(membership, root, "cpu", [&](const std::string& folder, bool unified) {
    const std::string quota = unified ? read_system_file(folder + "/cpu.max")
                                      : read_system_file(folder + "/cpu.cfs_quota_us") + " " +
                                            read_system_file(folder + "/cpu.cfs_period_us");
    cores = std::min(cores, cores_in_quota(quota));
  });
  return cores;
}

inline std::int64_t cgroup_memory(std::string_view membership, const std::string& root) {
  std::int64_t least = INT64_MAX;
  for_each_cgroup(membership, root, "memory", [&](const std::string& folder, bool unified) {
    const std::string limit =
        read_system_file(folder + (unified ? "/memory.max" : "/memory.limit_in_bytes"));
    if (const std::int64_t bytes = std::strtoll(limit.c_str(), nullptr, 10); bytes > 0)
      least = std::min(least, bytes);
  });
  return least;
}

}  // namespace tenon::detail
