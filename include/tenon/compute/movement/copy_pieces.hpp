// Copies many pieces of one length. For short ones, a call to memcpy would cost more than the copy.
#pragma once

#include <cstring>
#include <tenon/core/build.hpp>
#include <tenon/core/text.hpp>

namespace tenon::compute::inline TENON_ABI {

// Copies `pieces` blocks of `length` bytes each. The steps between blocks are in bytes too.
[[gnu::noinline]] inline void copy_pieces(const void* from, Index from_step, void* to,
                                          Index to_step, Index pieces, Index length) {
  const auto* source = static_cast<const std::byte*>(from);
  auto* target = static_cast<std::byte*>(to);
  // The last chunk of a piece may overlap the one before.
  const auto in_chunks = [&]<Index Bytes>(std::integral_constant<Index, Bytes>) {
    if (length == Bytes) {
#pragma GCC unroll 4
      for (Index i = 0; i < pieces; ++i)
        std::memcpy(target + i * to_step, source + i * from_step, Bytes);
      return;
    }
    for (Index i = 0; i < pieces; ++i) {
      const auto copy = [&](Index at) {
        std::memcpy(target + i * to_step + at, source + i * from_step + at, Bytes);
      };
      copy(0);
      for (Index at = Bytes; Bytes == 32 && at + Bytes < length; at += Bytes) copy(at);
      copy(length - Bytes);
    }
  };
  if (length > 256) {
    for (Index i = 0; i < pieces; ++i)
      std::memcpy(target + i * to_step, source + i * from_step, length);
  } else if (length >= 32) {
    in_chunks(std::integral_constant<Index, 32>{});
  } else if (length >= 16) {
    in_chunks(std::integral_constant<Index, 16>{});
  } else if (length >= 8) {
    in_chunks(std::integral_constant<Index, 8>{});
  } else if (length >= 4) {
    in_chunks(std::integral_constant<Index, 4>{});
  } else if (length >= 2) {
    in_chunks(std::integral_constant<Index, 2>{});
  } else if (length == 1) {
    in_chunks(std::integral_constant<Index, 1>{});
  }
}

}  // namespace tenon::compute::inline TENON_ABI
