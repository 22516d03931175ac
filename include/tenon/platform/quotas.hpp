// The cores and memory that this process may use.
#pragma once

#include <cstdint>

namespace tenon::detail {

// The number of physical cores. Hyperthreads share a core's vector units, so they count as one.
inline int usable_cores();

inline std::int64_t usable_memory();

}  // namespace tenon::detail

#ifdef _WIN32
#include <tenon/platform/windows/quotas.ipp>
#else
#include <tenon/platform/posix/quotas.ipp>
#endif
