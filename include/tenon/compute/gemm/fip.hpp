// Float products by Winograd's fast inner product (FIP). Since
//
//   (a0 + b1) (a1 + b0) = a0 b0 + a1 b1 + a0 a1 + b0 b1,
//
// two multiply-adds become one, two additions, and a correction each for the row and the column.
// Two steps in three go this way, which keeps the adders as busy as the multipliers.
//
// The error is proportional to the norms of the row and the column, not to the terms of their
// product. So both are scaled to a similar size, and a row is multiplied plainly unless it is dense
// enough to guarantee large terms with every column. That choice depends only on the row itself,
// not on the other rows of the product.
#pragma once

#include <optional>
#include <tenon/compute/gemm/gemm.hpp>
#include <vector>

namespace tenon::compute::inline TENON_ABI {

namespace detail {
struct FipBlock;
}  // namespace detail

// Multiplies by one matrix of constant weights, with Winograd's fast inner product.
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
  // A range of the depth. Each is multiplied separately, with its own choice of fast rows.
  struct Part {
    Index first;
    Index length;
    float least_density = 0;           // the min for a row to take the fast path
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
