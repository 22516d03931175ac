// The kernels of matrix products and convolutions.
//
// B is packed in panels of 16 columns. A row of A is one run of `depth` floats, or with WINDOW one
// run for each tap, so a convolution needs no im2col buffer. The walk over the batch gives the
// start of A, of B, of Y and Z, and of the bias.
#pragma once

#include <string_view>

namespace tenon::device::detail {

inline constexpr std::string_view product_source = R"(
typedef struct { int rows, depth, columns, a_step, y_step; float alpha, low, high; } Product;

#define OPERANDS IN(float, a), IN(float, b), IN(float, bias), IN(float, z), OUT(float, y), Product p, Walk batch, Window w
#define TAPS (WINDOW ? w.x.taps * w.y.taps * w.z.taps : 1)
#define PIXEL(corner, tap) (WINDOW ? pixel_at(w, corner, tap) : corner.x)

__attribute__((always_inline)) int4 corner_of_row(const Product p, const Window w, int row) {
  const int4 plain = {min(row, p.rows - 1), 0, 0, 0};
  return WINDOW ? corner_of(w, plain.x) : plain;
}

float steps_of_epilogue(float a) {
  STEPS_OF_EPILOGUE
  return a;
}

#define FINISH_ONE(sum, at, row, column)                          \
  {                                                               \
    const int place = at.z + (row) * p.y_step + (column);         \
    float value = (sum) * p.alpha;                                \
    if (bias) value += bias[bias_at + at.w + (column)];           \
    if (z) value += z[z_at + place];                              \
    value = value < p.low ? p.low : value;                        \
    y[y_at + place] = steps_of_epilogue(value > p.high ? p.high : value); \
  }
)";

// A group is a square of work-items, each with 4 by 4 sums. Its tiles in local memory are as deep
// as its side is long. With several `parts`, it takes only a part of the depth and leaves its sums
// for `add_parts`. A LONG sum goes in blocks, so that it does not drift.
inline constexpr std::string_view product_in_local_tiles = R"(
#define SIDE (GROUP == 256 ? 16 : GROUP == 64 ? 8 : GROUP == 16 ? 4 : GROUP == 4 ? 2 : 1)
#define EACH(n) _Pragma("unroll") for (int n = 0; n < 4; ++n)
typedef union { float4 all; float each[4]; } Four;

#if TENSOR_CORES
// A warp has 16 rows of 32 columns, as four of the instruction's results.
#define TOP (item / 32 % 4 * 16 + item % 32 / 4)
#define LEFT (item / 128 * 32)
#define ROW_OF(r, c) (TOP + c / 2 * 8)
#define COLUMN_OF(r, c) (LEFT + r * 8 + item % 4 * 2 + c % 2)
#define PAIR(tile, k, at) pair_of_bf16(tile[k][(at) / 4].each[(at) % 4], tile[k + 1][(at) / 4].each[(at) % 4])
#else
#define ROW_OF(r, c) (4 * i + r)
#define COLUMN_OF(r, c) (4 * j + c)
#endif

kernel void product(OPERANDS, OUT(float, partial), int parts, int part_length) {
  local Four a_tile[SIDE][SIDE + 1];  // the spare column spreads a store over the banks
  local Four b_tile[SIDE][SIDE + 1];
  const uint down = (p.rows + 4 * SIDE - 1) / (4 * SIDE), across = (p.columns + 4 * SIDE - 1) / (4 * SIDE);
  const uint tile = get_group_id(0), slice = tile / down / across;
  const int item = get_local_id(0), i = item / SIDE, j = item % SIDE;
  const int top = tile % down * 4 * SIDE, left = tile / down % across * 4 * SIDE;
  const int4 at = walk(batch, slice / parts);
  const int length = TAPS * p.depth, begin = slice % parts * part_length, end = begin + min(part_length, length - begin);
  const int fetched = left + 4 * j;
  b += b_at + at.y + (long)(fetched / 16 * 16) * length + fetched % 16;
  float sums[4][4], totals[4][4];
  int4 corners[4];
  EACH(r) {
    EACH(c) sums[r][c] = totals[r][c] = 0;
    corners[r] = corner_of_row(p, w, top + 4 * i + r);
  }
  // Each turn fetches its tiles while it multiplies those of the turn before.
  for (int first = begin; first < end + SIDE; first += SIDE) {
    const uint k = first + j, number = WINDOW ? k / max(p.depth, 1) : 0, line = number / w.x.taps;
    const int3 tap = {(int)(number % w.x.taps), (int)(line % w.y.taps), (int)(line / w.y.taps)};
    Four next_a, next_b;
    EACH(r) {
      const int pixel = k < end ? PIXEL(corners[r], tap) : -1;
      next_a.each[r] = pixel < 0 ? 0 : a[a_at + at.x + pixel * p.a_step + (int)(k - number * p.depth)];
      next_b.each[r] = 0;
    }
    if (first + i < end && fetched < p.columns) next_b.all = *(global const float4*)(b + 16 * (first + i));
    if (LONG && first % 1024 == 0) EACH(r) EACH(c) totals[r][c] += sums[r][c], sums[r][c] = 0;
    if (first > begin) {
#if TENSOR_CORES
      const int near = item % 4 * 2, far = near + 8;
      const uint rows[4] = {PAIR(a_tile, near, TOP), PAIR(a_tile, near, TOP + 8), PAIR(a_tile, far, TOP), PAIR(a_tile, far, TOP + 8)};
      EACH(r) {
        const int column = LEFT + r * 8 + item % 32 / 4;
        multiply_bf16(sums[r], rows, PAIR(b_tile, near, column), PAIR(b_tile, far, column));
      }
#else
#pragma unroll
      for (int depth = 0; depth < SIDE; ++depth) {
        Four rows, columns;
        rows.all = a_tile[depth][i].all;
        columns.all = b_tile[depth][j].all;
        EACH(r) EACH(c) sums[r][c] += rows.each[r] * columns.each[c];
      }
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    a_tile[j][i].all = next_a.all;
    b_tile[i][j].all = next_b.all;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  EACH(r) EACH(c) {
    const int row = top + ROW_OF(r, c), column = left + COLUMN_OF(r, c);
    const float sum = LONG ? totals[r][c] + sums[r][c] : sums[r][c];
    if (row >= p.rows || column >= p.columns) continue;
    if (parts > 1) partial[partial_at + (slice * p.rows + row) * p.columns + column] = sum;
    else FINISH_ONE(sum, at, row, column)
  }
}
)";

inline constexpr std::string_view add_parts_source = R"(
kernel void add_parts(OPERANDS, IN(float, partial), int parts, int count) {
  const uint item = get_global_id(0), area = p.rows * p.columns;
  if (item >= count) return;
  const int4 at = walk(batch, item / area);
  float sum = 0;
  for (int part = 0; part < parts; ++part) sum += partial[partial_at + (item / area * parts + part) * area + item % area];
  FINISH_ONE(sum, at, item % area / p.columns, item % p.columns)
}
)";

// Each column has a channel of its own, so neighbouring work-items take neighbouring channels.
inline constexpr std::string_view depthwise_source = R"(
kernel void depthwise(OPERANDS) {
  const int row = (uint)get_global_id(0) / p.columns, column = (uint)get_global_id(0) % p.columns;
  if (row >= p.rows) return;
  b += b_at + column / 16 * 16 * TAPS + column % 16;
  const int4 corner = corner_of(w, row), at = {0, 0, 0, 0};
  float sum = 0;
  FOR_EACH_TAP(w, tap) {
    const int pixel = pixel_at(w, corner, tap);
    if (pixel >= 0) sum += a[a_at + pixel * p.a_step + column] * *b;
    b += 16;
  }
  FINISH_ONE(sum, at, row, column)
}
)";

}  // namespace tenon::device::detail
