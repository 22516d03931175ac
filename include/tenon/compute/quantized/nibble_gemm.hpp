// Products of floats and 4-bit weights, whose columns are cut into blocks with a scale each.
#pragma once

#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/quantized/nibble_shape.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

struct NibblePanel;
struct QuantizedRows;

}  // namespace detail

class NibbleGemm {
 public:
  // With `rounds_a`, A is rounded to bytes block by block, and the products are integer.
  NibbleGemm(const Cpu& cpu, const NibbleShape& shape, bool rounds_a);

  std::string_view name() const { return name_; }

  // Both are the same on every instruction set.
  Index packed_bytes() const;
  Index scratch_floats(Index rows, int threads) const;

  // `nibbles` is [column][block][block / 2], low half first. `zero(column, block)` is read only if
  // the shape has zero points.
  void pack(const std::uint8_t* nibbles, const float* scales, FunctionRef<float(Index, Index)> zero,
            std::byte* packed) const;

  // A and the output are dense.
  void multiply(const Threads& threads, const float* a, Index rows, const std::byte* packed,
                const float* bias, float* y, float* scratch) const;

 private:
  detail::NibblePanel panel(const std::byte* packed, Index column, const float* bias,
                            float* y) const;
  void multiply_floats(const Threads& threads, const float* a, Index rows, const std::byte* packed,
                       const float* bias, float* y, float* scratch) const;

  NibbleShape shape_;
  Gemm gemm_;
  std::string_view name_ = "int4-fp32";
  void (*unpack_)(const detail::NibblePanel*, Index, Index, float*);
  void (*row_product_)(const detail::NibblePanel*, const float*);
  void (*quantize_)(const float*, const detail::QuantizedRows*, Index) = nullptr;
  void (*integer_product_)(const detail::NibblePanel*, const detail::QuantizedRows*, Index,
                           Index) = nullptr;
};

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/quantized/nibble_gemm.ipp>
#endif
