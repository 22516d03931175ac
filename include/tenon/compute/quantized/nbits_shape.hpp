// The sizes of a matrix of 2-, 4- or 8-bit weights.
#pragma once

#include <tenon/core/build.hpp>
#include <tenon/core/data_type.hpp>
#include <tenon/core/error.hpp>

namespace tenon::compute::inline TENON_ABI {

// The sizes of a matrix of 2-, 4- or 8-bit weights, with a scale per `block` rows of each column.
struct NBitsShape {
  Index depth;
  Index columns;
  Index block;     // a multiple of 16
  bool has_zeros;  // otherwise every zero point is `middle()`
  int bits = 4;
  ElementType scale_type = ElementType::float32;  // as packed; or one of the 16-bit floats

  Index blocks() const { return (depth + block - 1) / block; }
  int middle() const { return 1 << (bits - 1); }

  // In a panel, a block is its scales, its zero points if any, and then rows with one word of codes
  // per column. These functions give the bytes of one column.
  Index scale_bytes() const { return scale_type == ElementType::float32 ? 4 : 2; }
  Index header_bytes() const { return scale_bytes() + (has_zeros ? 4 : 0); }
  Index block_bytes() const { return header_bytes() + block / 8 * bits; }
};

}  // namespace tenon::compute::inline TENON_ABI
