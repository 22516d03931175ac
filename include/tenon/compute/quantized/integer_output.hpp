// Where the sums of a byte product go, and how they are scaled.
#pragma once

#include <tenon/compute/gemm/epilogue.hpp>
#include <tenon/compute/quantized/quantize.hpp>

namespace tenon::compute::inline TENON_ABI {

// The output of an `IntegerGemm`: int32 sums, dequantized floats or requantized bytes.
struct IntegerOutput {
  enum class Kind : std::uint8_t { sums, floats, bytes };

  Kind kind;
  void* data;
  Index columns;
  Index stride = columns;
  Quantization a{};  // by row
  Quantization b{};  // by column
  const std::int32_t* integer_bias = nullptr;
  // Floats apply all of the epilogue. Bytes apply only `alpha`, the bias and a clamp at zero.
  Epilogue epilogue{};
  Quantization y{};

  IntegerOutput from(Index row, Index column) const {
    IntegerOutput part = *this;
    const Index at = row * stride + column;
    part.data = static_cast<std::byte*>(data) + at * (kind == Kind::bytes ? 1 : 4);
    part.a = a.from(row);
    part.b = b.from(column);
    if (integer_bias != nullptr) part.integer_bias += column;
    part.epilogue = epilogue.from(column, at);
    return part;
  }
};

}  // namespace tenon::compute::inline TENON_ABI
