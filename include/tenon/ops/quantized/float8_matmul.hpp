// QLinearMatMul where a matrix is of 8-bit floats.
#pragma once

#include <tenon/ops/quantized/qlinear_matmul.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// `First` says which of A, B and Y is the first to have a float8 type.
template <int First>
struct Float8MatMul {
  static constexpr TypeSet types_of(int matrix) {
    return matrix < First ? byte_types : matrix == First ? float8_types : byte_types | float8_types;
  }

  static constexpr auto schema = QLinearMatMul::schema;
  static constexpr auto built_for =
      kernel_types(types<float>, types_of(0), types_of(1), types_of(2));
  static constexpr auto workload = QLinearMatMul::workload;

  // A list of scales is for A's rows, or for B's columns.
  static void expand(FunctionBuilder& f) {
    const auto real = [&](Index matrix) {
      const auto spread = [&](FunctionBuilder::Value x) {
        x = f.cast(x, type_of<float>);
        if (matrix != 0) return x;
        return f.reshape(x, f.join({f.dims(x, 0, -2), f.ints({-1, 1})}));
      };
      const auto codes = f.cast(f.input(matrix), type_of<float>);
      return f.reshape(
          f("Mul", {f("Sub", {codes, spread(f.input(matrix + 2))}), spread(f.input(matrix + 1))}),
          f.dims(codes));
    };
    f.output(0, f("QuantizeLinear", {f("MatMul", {real(0), real(3)}), f.input(6), f.input(7)}));
  }
};

}  // namespace detail

struct QLinearMatMulFloat8A : detail::Float8MatMul<0> {};
struct QLinearMatMulFloat8B : detail::Float8MatMul<1> {};
struct QLinearMatMulFloat8Y : detail::Float8MatMul<2> {};

}  // namespace tenon::ops::inline TENON_ABI
