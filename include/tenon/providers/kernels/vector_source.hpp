// The kernels of products for a processor, in the vectors of OpenCL C. See product_source.hpp.
#pragma once

#include <string_view>

namespace tenon::device::detail {

inline constexpr std::string_view vector_epilogue_source = R"(
float16 load_some(global const float* from, int count) {
  if (count >= 16) return vload16(0, from);
  float part[16] = {0};
  for (int i = 0; i < count; ++i) part[i] = from[i];
  return vload16(0, part);
}

// Stores one row's sums, from `column` on.
#define FINISH(sums, at, row, column) \
  finish(sums, bias, bias_at + at.w + column, z, z_at, y + y_at, at.z + (row) * p.y_step + column, \
         p.columns - column, p.alpha, p.low, p.high)

void finish(float16 a, global const float* bias, long bias_at, global const float* z, long z_at,
            global float* y, int at, int count, float alpha, float low, float high) {
  a *= alpha;
  if (bias) a += load_some(bias + bias_at, count);
  if (z) a += load_some(z + z_at + at, count);
  a = a < low ? (float16)low : a;
  a = a > high ? (float16)high : a;
#if HAS_STEPS
  float each[16];
  vstore16(a, 0, each);
  for (int i = 0; i < 16; ++i) each[i] = steps_of_epilogue(each[i]);
  a = vload16(0, each);
#endif
  if (count >= 16) {
    vstore16(a, 0, y + at);
  } else {
    float part[16];
    vstore16(a, 0, part);
    for (int i = 0; i < count; ++i) y[at + i] = part[i];
  }
}
)";

// Each work-item keeps 6 rows of a panel in registers. Neighbours form blocks of 8 by 8.
inline constexpr std::string_view product_in_registers = R"(
#define EACH_ROW _Pragma("unroll") for (int r = 0; r < 6; ++r)

kernel void product(OPERANDS, IN(float, zeros)) {
  const uint down = (p.rows + 47) / 48, across = (p.columns + 127) / 128, block = get_global_id(0) / 64;
  const int row = (block % down * 8 + get_global_id(0) % 8) * 6;
  const int column = (block / down % across * 8 + get_global_id(0) % 64 / 8) * 16;
  if (row >= p.rows || column >= p.columns) return;
  const int4 at = walk(batch, block / down / across);
  b += b_at + at.y + column * TAPS * p.depth;
  float16 sums[6], totals[6];
  int4 corners[6];
  EACH_ROW {
    sums[r] = totals[r] = 0;
    corners[r] = corner_of_row(p, w, row + r);
  }
  FOR_EACH_TAP(w, tap) {
    global const float* runs[6];
    EACH_ROW {
      const int pixel = PIXEL(corners[r], tap);
      runs[r] = WINDOW && pixel < 0 ? zeros : a + a_at + at.x + pixel * p.a_step;
    }
    for (size_t k = 0; k < p.depth; ++k, b += 16) {
      if (LONG && k % 1024 == 0) EACH_ROW totals[r] += sums[r], sums[r] = 0;
      const float16 weights = vload16(0, b);
      EACH_ROW sums[r] += runs[r][k] * weights;
    }
  }
  EACH_ROW if (row + r < p.rows) FINISH(LONG ? totals[r] + sums[r] : sums[r], at, row + r, column);
}
)";

// Each column has a channel of its own, so vectors run across the channels.
inline constexpr std::string_view depthwise_in_vectors = R"(
kernel void depthwise(OPERANDS) {
  const uint across = (p.columns + 16 - 1) / 16;
  const int row = (uint)get_global_id(0) / across;
  const int column = (uint)get_global_id(0) % across * 16;
  if (row >= p.rows) return;
  b += b_at + column / 16 * 16 * TAPS + column % 16;
  const int4 corner = corner_of(w, row), at = 0;
  float16 sums = 0;
  FOR_EACH_TAP(w, tap) {
    const int pixel = pixel_at(w, corner, tap);
    if (pixel >= 0)
      sums += load_some(a + a_at + pixel * p.a_step + column, p.columns - column) * vload16(0, b);
    b += 16;
  }
  FINISH(sums, at, row, column);
}
)";

}  // namespace tenon::device::detail
