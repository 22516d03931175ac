#pragma once

#include <tenon/ops/norm/row_norm.hpp>

namespace tenon::ops::inline TENON_ABI {

// LayerNormalization of the last axis, as models from before opset 17 spell it out.
struct FusedLayerNorm {
  static constexpr auto schema = tenon::schema(
      "FusedLayerNorm", opsets(1, 1), domain(internal_domain), input("X", "T", Arg::reusable),
      input("Scale", "T", Arg::optional), input("B", "T", Arg::optional), output("Y", "T"),
      constraint("T", types<float>), attribute<float>("epsilon"));
  static constexpr auto shape = broadcast_inputs;
  static constexpr auto fuses = patterns(schema, R"(
      centred = Sub(X, ReduceMean<axes=-1>(X) | ReduceMean(X, -1));
      squares = Pow(centred, 2) | Mul(centred, centred);
      variance = ReduceMean<axes=-1>(squares) | ReduceMean(squares, -1);
      normal = Div(centred, Sqrt(Add(variance, epsilon)));
      Add(Mul(normal, Scale), B) | Mul(normal, Scale) | normal)");

  static bool accepts(const KernelInfo& info) {
    return detail::is_row_or_absent(info, 1) && detail::is_row_or_absent(info, 2);
  }

  static Workload workload() { return detail::row_norm_workload(3); }

  template <class T>
  using Kernel = detail::RowNorm<T, true>;
};

}  // namespace tenon::ops::inline TENON_ABI
