#pragma once

#include <tenon/core/build.hpp>
#include <tenon/core/error.hpp>

namespace tenon::ops::inline TENON_ABI {

// Turns an index in [-size, size) into one in [0, size).
inline Index checked_index(Index index, Index size) {
  if (index < -size || index >= size)
    fail("index ", index, " is out of range for an axis of size ", size);
  return index < 0 ? index + size : index;
}

}  // namespace tenon::ops::inline TENON_ABI
