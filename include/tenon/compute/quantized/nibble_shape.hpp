// The sizes of a matrix of 4-bit weights.
#pragma once

#include <tenon/core/build.hpp>
#include <tenon/core/error.hpp>

namespace tenon::compute::inline TENON_ABI {

struct NibbleShape {
  Index depth;
  Index columns;
  Index block;     // a power of two, at least 16
  bool has_zeros;  // or else each is 8

  Index blocks() const { return divide_up(depth, block); }
  // In a panel, a block is rows of one word per column: scales, zero points if any, and weights.
  Index header_rows() const { return has_zeros ? 2 : 1; }
  Index block_rows() const { return header_rows() + block / 8; }
};

}  // namespace tenon::compute::inline TENON_ABI
