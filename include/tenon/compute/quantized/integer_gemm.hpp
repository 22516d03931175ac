// Exact products of byte matrices, with their zero points and scales.
#pragma once

#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/quantized/integer_output.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

struct IntegerBlock;
struct IntegerSums;

}  // namespace detail

// The exact product of two byte matrices, with their zero points and scales. B is packed first.
class IntegerGemm {
 public:
  explicit IntegerGemm(const Cpu& cpu);

  std::string_view name() const { return name_; }

  // The same on every instruction set, and a multiple of the buffer alignment.
  static Index packed_bytes(Index runs, Index run_length, Index columns);

  // `b.rows` must be a multiple of `run_length`.
  void pack(const Matrix<std::uint8_t>& b, bool is_signed, Index run_length,
            std::byte* packed) const;

  // A is unsigned: flip the top bits of a signed one. Runs are read in fours, so up to three bytes
  // after each must be readable.
  void multiply(const Threads& threads, const RowsOf<std::uint8_t>& a, const std::byte* packed,
                const IntegerOutput& c) const;

  // Applies `c`'s scaling to dense sums that were accumulated as floats, and stores them. The zero
  // points must have been subtracted already.
  void finish(const float* sums, Index rows, const IntegerOutput& c) const;

 private:
  std::string_view name_;
  void (*run_)(const detail::IntegerBlock*) = nullptr;
  void (*finish_)(const detail::IntegerSums*, const IntegerOutput*);
  Index panel_columns_ = 1;
};

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/quantized/integer_gemm.ipp>
#endif
