#pragma once

#include <tenon/ops/quantized/quantization.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// MatMulNBits's weights as they are stored: for each column, blocks of codes along the depth.
struct BlockWeights {
  float zero(Index column, Index block) const {
    const Index blocks = scales.size() / columns;
    if (!zeros) return static_cast<float>(1 << (bits - 1));
    if (zeros->type() == type_of<float>) return zeros->as<float>()[column * blocks + block];
    return static_cast<float>(
        read_code(zeros->data(), bits, column * round_up(blocks, 8 / bits) + block));
  }

  // Dequantizes to [columns, depth]. `groups`, if given, is the block of each row of the depth.
  void unpack(Index depth, const OptionalIn<std::int32_t>& groups, float* to) const {
    const Index blocks = scales.size() / columns;
    const Index stored_depth = codes.size() / columns * (8 / bits);
    for (Index column = 0; column < columns; ++column) {
      for (Index row = 0; row < depth; ++row) {
        const Index block = groups ? (*groups)[row] : row / (stored_depth / blocks);
        if (block < 0 || block >= blocks)
          fail("g_idx must be from 0 to ", blocks - 1, ", found ", block);
        const auto code =
            static_cast<float>(read_code(codes.data(), bits, column * stored_depth + row));
        *to++ = (code - zero(column, block)) * scales[column * blocks + block];
      }
    }
  }

  int bits;
  Index columns;
  In<std::uint8_t> codes;
  In<float> scales;
  OptionalIn<Any> zeros;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
