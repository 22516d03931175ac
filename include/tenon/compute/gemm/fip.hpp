// Float products by Winograd's fast inner product (FIP). Since
//
//   (a0 + b1) (a1 + b0) = a0 b0 + a1 b1 + a0 a1 + b0 b1,
//
// two multiply-adds become one, two additions, and a correction each for the row and the column.
// Two steps in three go this way, which keeps the adders as busy as the multipliers.
//
// Its error goes with the lengths of the row and the column, and not with the terms of their
// product. So both are scaled to a like size, and a row goes the plain way unless it is dense
// enough to guarantee large terms with every column. That choice is the row's own, whatever its
// company.
#pragma once

#include <optional>
#include <tenon/compute/gemm/gemm.hpp>
#include <vector>

namespace tenon::compute::inline TENON_ABI {

namespace detail {
struct FipBlock;
}  // namespace detail

// What goes with one matrix of constant weights.
class Fip {
 public:
  // Whether the multiplications saved repay copying and measuring each row.
  static bool pays(Index depth, Index columns) {
    return depth >= 32 && columns >= 48 && columns * std::min<Index>(depth, 128) >= 6144;
  }
  // With 16 registers, a tile loads too much to gain.
  static constexpr bool is_built_for(Isa isa) { return isa == Isa::avx512 || isa == Isa::portable; }

  // Takes over what `Gemm::fp32` has packed, and scales it in place. If the weights are too sparse,
  // too peaked or not finite, it leaves them as they were and returns nothing.
  static std::optional<Fip> adopt(const Cpu& cpu, std::byte* packed, Index depth, Index columns);

  // The same on every processor.
  static Index scratch_floats(Index rows, Index depth, int threads);

  // As for `Gemm`.
  void multiply(const Threads& threads, const GemmRows& a, const GemmOutput& c,
                float* scratch) const;
  void multiply(const Threads& threads, const Matrix<float>& a, const GemmOutput& c,
                float* scratch) const;

 private:
  // A stretch of the depth, which is multiplied and judged on its own.
  struct Part {
    Index first;
    Index length;
    float least_density = 0;           // of a row that goes the fast way
    std::vector<float> signs{};        // of the products of neighbours in a row's correction
    std::vector<float> corrections{};  // by column
  };

  Fip() = default;

  const float* panels_ = nullptr;
  Index panel_columns_ = 1;
  Index depth_ = 0;
  std::vector<float> factors_;  // undo each column's scaling
  std::vector<Part> parts_;
  void (*run_)(const detail::FipBlock*) = nullptr;
};

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/gemm/fip.ipp>
#endif
