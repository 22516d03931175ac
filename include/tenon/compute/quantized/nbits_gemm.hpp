// Products of floats and weights of a few bits, whose columns are cut into blocks with a scale
// each.
#pragma once

#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/quantized/nbits_shape.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

struct NBitsPanel;
struct QuantizedRows;

}  // namespace detail

// The product of a float matrix and block-quantized weights of 2, 4 or 8 bits.
class NBitsGemm {
 public:
  // With `rounds_a`, A is rounded to bytes block by block, and the products are integer.
  NBitsGemm(const Cpu& cpu, const NBitsShape& shape, bool rounds_a);

  // The smallest type that holds each of these exactly. Most come from 16-bit weights.
  static ElementType scale_type_for(std::span<const float> scales);

  std::string_view name() const { return name_; }

  // Both are the same on every instruction set.
  Index packed_bytes() const;
  Index scratch_floats(Index rows, int threads) const;

  // Each column has `column_bytes` of codes, with the first code of a byte in its low bits, and a
  // scale for each block. `zero(column, block)` is read only if the shape has zero points.
  void pack(const std::uint8_t* codes, Index column_bytes, const float* scales,
            FunctionRef<float(Index, Index)> zero, std::byte* packed) const;

  // A and the output are dense. A row's result does not depend on the threads.
  void multiply(const Threads& threads, const float* a, Index rows, const std::byte* packed,
                const float* bias, float* y, float* scratch) const;

 private:
  detail::NBitsPanel panel(const std::byte* packed, Index column, const float* bias,
                           float* y) const;
  detail::QuantizedRows quantized(Index rows, float* words) const;
  Index byte_panel_floats() const;
  void multiply_floats(const Threads& threads, const float* a, Index rows, const std::byte* packed,
                       const float* bias, float* y, float* scratch) const;
  void multiply_bytes(const Threads& threads, const float* a, Index rows, const std::byte* packed,
                      const float* bias, float* y, float* scratch) const;

  NBitsShape shape_;
  Gemm gemm_;
  std::string_view name_;
  Index column_bytes_;             // as packed
  Index run_ = 0;                  // the depth of one integer accumulation
  bool has_signed_codes_ = false;  // 8-bit codes are packed minus their midpoint
  void (*unpack_)(const detail::NBitsPanel*, Index, Index, float*);
  void (*row_product_)(const detail::NBitsPanel*, const float*);
  void (*quantize_)(const float*, const detail::QuantizedRows*, Index) = nullptr;
  void (*integer_product_)(const detail::NBitsPanel*, const detail::QuantizedRows*, Index, Index,
                           std::byte*) = nullptr;
};

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/quantized/nbits_gemm.ipp>
#endif
