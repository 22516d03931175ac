#pragma once

#include <algorithm>
#include <tenon/platform/memory.hpp>
#include <tenon/platform/quotas.hpp>
#include <tenon/platform/windows/api.hpp>
#include <vector>

namespace tenon::detail {

// The cores of this thread's processor group.
inline int usable_cores() {
  // SYSTEM_LOGICAL_PROCESSOR_INFORMATION
  struct Relation {
    std::uintptr_t processors;
    int kind;  // 0 for a core
    std::array<std::uint64_t, 2> details;
  };
  win::DWORD_ bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<Relation> all(bytes / sizeof(Relation));
  if (GetLogicalProcessorInformation(
          reinterpret_cast<_SYSTEM_LOGICAL_PROCESSOR_INFORMATION*>(all.data()), &bytes) == 0)
    return 1;
  const auto is_core = [](const Relation& relation) { return relation.kind == 0; };
  return std::max(1, static_cast<int>(std::count_if(all.begin(), all.end(), is_core)));
}

inline std::int64_t usable_memory() {
  const std::int64_t bytes = physical_memory();
  return bytes > 0 ? bytes : INT64_MAX;
}

}  // namespace tenon::detail
