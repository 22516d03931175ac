// The kernels of matrix products and convolutions.
//
// B is packed in panels of 16 columns. A row of A is one run of `depth` floats, or with WINDOW one
// run for each tap, so a convolution needs no im2col buffer. The walk over the batch gives the
// start of A, of B, of Y and Z, and of the bias.
#pragma once

#include <string_view>

namespace tenon::opencl::detail {

inline constexpr std::string_view epilogue_source = R"(
typedef struct { int rows, depth, columns, a_step, y_step; float alpha, low, high; } Product;

#define PASTE(a, b) a##b
#define WITH_LANES(name, lanes) PASTE(name, lanes)
#define vec WITH_LANES(float, LANES)
#define load_all(from) WITH_LANES(vload, LANES)(0, from)
#define store_all(values, to) WITH_LANES(vstore, LANES)(values, 0, to)

vec load_some(global const float* from, int count) {
  if (count >= LANES) return load_all(from);
  float part[LANES] = {0};
  for (int i = 0; i < count; ++i) part[i] = from[i];
  return load_all(part);
}

#define OPERANDS IN(float, a), IN(float, b), IN(float, bias), IN(float, z), IN(float, zeros), \
                 OUT(float, y), Product p, Walk batch, Window w

// Stores one row's sums, from `column` on.
#define FINISH(sums, at, row, column) \
  finish(sums, bias, bias_at + at.w + column, z, z_at, y + y_at, at.z + (row) * p.y_step + column, \
         p.columns - column, p.alpha, p.low, p.high)

float steps_of_epilogue(float a) {
  STEPS_OF_EPILOGUE
  return a;
}

void finish(vec a, global const float* bias, long bias_at, global const float* z, long z_at,
            global float* y, int at, int count, float alpha, float low, float high) {
  a *= alpha;
  if (bias) a += load_some(bias + bias_at, count);
  if (z) a += load_some(z + z_at + at, count);
  a = a < low ? (vec)low : a;
  a = a > high ? (vec)high : a;
#if HAS_STEPS
  float each[LANES];
  store_all(a, each);
  for (int i = 0; i < LANES; ++i) each[i] = steps_of_epilogue(each[i]);
  a = load_all(each);
#endif
  if (count >= LANES) {
    store_all(a, y + at);
  } else {
    float part[LANES];
    store_all(a, part);
    for (int i = 0; i < count; ++i) y[at + i] = part[i];
  }
}

#define TAPS (WINDOW ? w.x.taps * w.y.taps * w.z.taps : 1)
#define CORNER(row) (WINDOW ? corner_of(w, min(row, p.rows - 1)) : (int4)min(row, p.rows - 1))
#define PIXEL(corner, tap) (WINDOW ? pixel_at(w, corner, tap) : corner.x)

// A LONG sum goes in blocks, so that it does not drift.
#define END_BLOCK(k) if (LONG && (k) % 1024 == 0) { EACH_ROW { totals[r] += sums[r]; sums[r] = 0; } }
#define TOTAL(r) (LONG ? totals[r] + sums[r] : sums[r])
)";

// Each work-item keeps 6 rows of a panel in registers. A group is 8 by 8 of them.
inline constexpr std::string_view product_in_registers = R"(
#define EACH_ROW _Pragma("unroll") for (int r = 0; r < 6; ++r)

kernel void product(OPERANDS) {
  const uint down = (p.rows + 47) / 48, across = (p.columns + 127) / 128, group = get_group_id(0);
  const int row = (group % down * 8 + get_local_id(0) % 8) * 6;
  const int column = (group / down % across * 8 + get_local_id(0) / 8) * 16;
  if (row >= p.rows || column >= p.columns) return;
  const int4 at = walk(batch, group / down / across);
  b += b_at + at.y + column * TAPS * p.depth;
  float16 sums[6], totals[6];
  int4 corners[6];
  EACH_ROW {
    sums[r] = totals[r] = 0;
    corners[r] = CORNER(row + r);
  }
  FOR_EACH_TAP(w, tap) {
    global const float* runs[6];
    EACH_ROW {
      const int pixel = PIXEL(corners[r], tap);
      runs[r] = WINDOW && pixel < 0 ? zeros : a + a_at + at.x + pixel * p.a_step;
    }
    for (size_t k = 0; k < p.depth; ++k, b += 16) {
      END_BLOCK(k)
      const float16 weights = vload16(0, b);
      EACH_ROW sums[r] += runs[r][k] * weights;
    }
  }
  EACH_ROW if (row + r < p.rows) FINISH(TOTAL(r), at, row + r, column);
}
)";

// A group of 16 by 16 computes 64 rows of 64 columns, from tiles 16 deep in local memory.
inline constexpr std::string_view product_in_local_tiles = R"(
#define EACH_ROW _Pragma("unroll") for (int r = 0; r < 4; ++r)

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void product(OPERANDS) {
  local float a_tile[16][68];  // the spare columns spread a store over the banks
  local float4 b_tile[16][16];
  const uint down = (p.rows + 63) / 64, across = (p.columns + 63) / 64, group = get_group_id(0);
  const int i = get_local_id(0) / 16, j = get_local_id(0) % 16;
  const int row = group % down * 64;
  const int column = group / down % across * 64 + 4 * j;
  const int4 at = walk(batch, group / down / across);
  const int length = TAPS * p.depth;
  b += b_at + at.y + column / 16 * 16 * length + column % 16;
  float4 sums[4], totals[4];
  int4 corners[4];
  EACH_ROW {
    sums[r] = totals[r] = 0;
    corners[r] = CORNER(row + i + 16 * r);
  }
  for (int first = 0; first < length; first += 16) {
    END_BLOCK(first)
    const uint k = first + j, number = WINDOW ? k / p.depth : 0, line = number / w.x.taps;
    const int3 tap = (int3)(number % w.x.taps, line % w.y.taps, line / w.y.taps);
    EACH_ROW {
      const int pixel = k < length ? PIXEL(corners[r], tap) : -1;
      a_tile[j][i + 16 * r] = pixel < 0 ? 0 : a[a_at + at.x + pixel * p.a_step + (int)(k - number * p.depth)];
    }
    b_tile[i][j] = first + i < length && column < p.columns ? vload4(0, b + 16 * (first + i)) : (float4)0;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int step = 0; step < 16; ++step) {
      const float4 weights = b_tile[step][j];
      EACH_ROW sums[r] += a_tile[step][4 * i + r] * weights;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  EACH_ROW {
    if (row + 4 * i + r < p.rows && column < p.columns) FINISH(TOTAL(r), at, row + 4 * i + r, column);
  }
}
)";

// Each column has a channel of its own, so vectors run across the channels.
inline constexpr std::string_view depthwise_source = R"(
kernel void depthwise(OPERANDS) {
  const uint across = (p.columns + LANES - 1) / LANES;
  const int row = (uint)get_global_id(0) / across;
  const int column = (uint)get_global_id(0) % across * LANES;
  if (row >= p.rows) return;
  b += b_at + column / 16 * 16 * TAPS + column % 16;
  const int4 corner = corner_of(w, row), at = 0;
  vec sums = 0;
  FOR_EACH_TAP(w, tap) {
    const int pixel = pixel_at(w, corner, tap);
    if (pixel >= 0)
      sums += load_some(a + a_at + pixel * p.a_step + column, p.columns - column) * load_all(b);
    b += 16;
  }
  FINISH(sums, at, row, column);
}
)";

}  // namespace tenon::opencl::detail
