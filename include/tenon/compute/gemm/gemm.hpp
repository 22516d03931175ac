// Float matrix products, C = A * B. B is packed into panels one tile wide; A is read in place.
#pragma once

#include <span>
#include <tenon/compute/gemm/gemm_block.hpp>
#include <tenon/compute/gemm/matrix.hpp>
#include <tenon/core/data_type.hpp>
#include <tenon/core/options.hpp>
#include <tenon/core/threads.hpp>

namespace tenon::compute::inline TENON_ABI {

// The rows of A. Each is made of runs of equal length at fixed offsets from its start, so that a
// convolution can pass its windows without copying them out.
template <class T>
struct RowsOf {
  Index count;
  FunctionRef<void(Index first, std::span<const T*> starts)> locate;
  std::span<const Index> run_offsets;
  Index run_length;
};

// The rows of a float A.
using GemmRows = RowsOf<float>;

// A float matrix product: a choice of register tiles, and the packed layout of B that they read.
class Gemm {
 public:
  static constexpr Index most_panel_columns = 32;

  // Each precision is its own function, so that an engine links only those that it can choose.
  static Gemm fp32(const Cpu& cpu);

  // B is rounded to bf16. A is too where `cpu.bf16_products`; elsewhere B is widened again in
  // registers, which saves only memory traffic. Sums are float. Rows must be single runs.
  static Gemm bf16(const Cpu& cpu);
  // Float too, and faster than `fp32` for up to four columns if the runs of A are long.
  static Gemm dots(const Cpu& cpu);

  // B stays in `type`, a 16-bit float, and is widened in registers. It is packed by `pack_halves`.
  static Gemm widening(const Cpu& cpu, DataType type);

  template <Precision P>
  static Gemm of(const Cpu& cpu) {
    if constexpr (P == Precision::bf16) {
      return bf16(cpu);
    } else {
      return fp32(cpu);
    }
  }

  Gemm() = default;

  std::string_view name() const { return name_; }

  // A multiple of the buffer alignment.
  Index packed_bytes(Index depth, Index columns) const;
  // The most that any `Gemm` needs. Scratch of this size gives a compiled model the same arena on
  // every instruction set.
  static Index most_packed_bytes(Index depth, Index columns) {
    return checked_multiply(checked_multiply(round_up(depth, most_depth_step), sizeof(float)),
                            round_up(columns, most_panel_columns));
  }

  // B is stored in panels of this many columns. The panels from any one on are a packed matrix too.
  Index panel_columns() const { return panel_columns_; }
  Index offset_of_column(Index depth, Index column) const {
    return column / panel_columns_ * panel_bytes(depth);
  }

  void pack(const Threads& threads, const Matrix<float>& b, std::byte* packed) const {
    pack_rows(threads, b, 0, b.rows, packed);
  }

  // Packs `b` as the rows from `first` on of a matrix with `depth` rows. Only fp32 can pack a
  // matrix in several parts.
  void pack_rows(const Threads& threads, const Matrix<float>& b, Index first, Index depth,
                 std::byte* packed) const;

  // Packs 16-bit floats unchanged, for a `Gemm` that stores B in that type.
  void pack_halves(const Matrix<std::uint16_t>& b, std::byte* packed) const;

  // The result does not depend on the number of threads.
  void multiply(const Threads& threads, const GemmRows& a, const std::byte* packed,
                const GemmOutput& c) const;

  // The same for a matrix whose column stride is one.
  void multiply(const Threads& threads, const Matrix<float>& a, const std::byte* packed,
                const GemmOutput& c) const;

 private:
  static constexpr Index most_depth_step = 4;

  using Pack = void(const Matrix<float>& b, Index panel_columns, std::byte* panel);

  template <class Routine, class Set>
  static Gemm from_routine();

  Index panel_bytes(Index depth) const;

  std::string_view name_;
  Index tile_rows_ = 1;
  Index tile_panels_ = 1;
  Index panel_columns_ = 1;
  Index block_depth_ = 1;
  Index depth_step_ = 1;   // this many consecutive rows of B are interleaved,
  Index run_columns_ = 1;  // this many columns at a time
  Index element_bytes_ = 0;
  Pack* pack_ = nullptr;
  void (*run_)(const detail::GemmBlock*) = nullptr;
};

// Calls `body(i, lane, threads)` for `count` independent products of about `cost` multiplications
// each. Many products run in parallel, each on one thread; a few run in turn, on all the threads.
inline void for_each_product(const Threads& threads, Index count, Index cost,
                             FunctionRef<void(Index, int, const Threads&)> body) {
  constexpr Index least_shared_cost = Index{1} << 17;
  if (count < Index{2} * threads.count() || cost < least_shared_cost / count) {
    for (Index i = 0; i < count; ++i) body(i, 0, threads);
  } else {
    threads.for_each(count, [&](Index i, int lane) { body(i, lane, Threads{}); });
  }
}

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/gemm/gemm.ipp>
#endif
