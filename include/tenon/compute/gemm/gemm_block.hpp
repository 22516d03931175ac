// What a product's blocking hands to its register tiles.
#pragma once

#include <span>
#include <tenon/compute/gemm/epilogue.hpp>

namespace tenon::compute::inline TENON_ABI {

// The matrix C of a product, with its row stride and the epilogue to apply to it.
struct GemmOutput {
  float* data;
  Index columns;
  Index stride = columns;
  Epilogue epilogue{};
};

namespace detail {

// The fewest multiplications that repay handing them to another thread.
inline constexpr Index least_task_cost = Index{1} << 16;

// The size of the fewest equal parts that are at most `limit`, as a multiple of `unit`.
inline Index even_part(Index total, Index limit, Index unit) {
  return round_up(divide_up(total, divide_up(total, limit / unit * unit)), unit);
}

// The work of one call to a vector routine: some rows and panels, over part of the depth.
struct GemmBlock {
  std::span<const float* const> rows;
  std::span<const Index> run_offsets;
  Index run_length;
  const std::byte* weights;
  Index panel_bytes;
  const std::byte* next_weights;  // of the block after this one, for prefetching
  GemmOutput output;
};

}  // namespace detail

}  // namespace tenon::compute::inline TENON_ABI
