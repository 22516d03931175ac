#pragma once

#include <tenon/ops/linear/gemm.hpp>

namespace tenon::ops::inline TENON_ABI {

// If the type cannot hold alpha or beta, the terms are added as doubles and the sum is truncated.
struct IntegerGemm {
  static constexpr auto schema = Gemm::schema;
  static constexpr auto built_for = kernel_types(index_types | types<std::uint32_t, std::uint64_t>);

  static void expand(FunctionBuilder& f) {
    const float alpha = f.attribute("alpha", 1.0F);
    const float beta = f.attribute("beta", 1.0F);
    const auto fits = [&](float factor) { return rounded_to(f.input_type(0), factor) == factor; };
    const DataType type = fits(alpha) && fits(beta) ? f.input_type(0) : type_of<double>;
    const auto matrix = [&](Index input, std::string_view flag) {
      const Index first = f.attribute(flag, false) ? 1 : 0;
      return f("Transpose", {f.input(input)}, {{"perm", {first, 1 - first}}});
    };
    const auto product =
        f.times(f.cast(f("MatMul", {matrix(0, "transA"), matrix(1, "transB")}), type), alpha);
    f.output(
        0, f.has_input(2) ? f("Add", {product, f.times(f.cast(f.input(2), type), beta)}) : product);
  }

  static Workload workload() { return {{Shape{64, 64}, Shape{64, 64}}}; }
};

}  // namespace tenon::ops::inline TENON_ABI
