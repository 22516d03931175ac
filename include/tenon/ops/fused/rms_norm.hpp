#pragma once

#include <tenon/ops/norm/row_norm.hpp>

namespace tenon::ops::inline TENON_ABI {

// RMSNormalization of the last axis, as models from before opset 23 spell it out.
struct FusedRmsNorm {
  static constexpr auto schema =
      tenon::schema("FusedRmsNorm", opsets(1, 1), domain(internal_domain),
                    input("X", "T", Arg::reusable), input("Scale", "T", Arg::optional),
                    output("Y", "T"), constraint("T", types<float>), attribute<float>("epsilon"));
  static constexpr auto shape = broadcast_inputs;
  static constexpr auto fuses = patterns(schema, R"(
      squares = Pow(X, 2) | Mul(X, X);
      root = Sqrt(Add(ReduceMean<axes=-1>(squares) | ReduceMean(squares, -1), epsilon));
      normal = Div(X, root) | Mul(X, Reciprocal(root) | Div(1, root));
      Mul(normal, Scale) | normal)");

  static bool accepts(const KernelInfo& info) { return detail::is_row_or_absent(info, 1); }

  static Workload workload() { return detail::row_norm_workload(2); }

  template <class T>
  using Kernel = detail::RowNorm<T, false>;
};

}  // namespace tenon::ops::inline TENON_ABI
