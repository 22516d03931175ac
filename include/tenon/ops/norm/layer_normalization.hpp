#pragma once

#include <tenon/ops/norm/row_norm.hpp>

namespace tenon::ops::inline TENON_ABI {

// ONNX Runtime's optimiser writes this into models of any opset, and X's type may then differ.
struct LayerNormalization {
  static constexpr auto schema = tenon::schema(
      "LayerNormalization", opsets(1, newest_opset),
      input("X", "T", Arg::reusable | Arg::converted), input("Scale", "T"),
      input("B", "T", Arg::optional), output("Y", "T"), output("Mean", "U", Arg::optional),
      output("InvStdDev", "U", Arg::optional), constraint("T", float_types),
      constraint("U", float_types).from_attribute("stash_type", type_of<float>),
      attribute<Index>("axis"), attribute<float>("epsilon"), attribute<Index>("stash_type"));
  static constexpr auto built_for = kernel_types(native_float_types, erased(native_float_types));

  static void shape(ShapeContext& node) {
    Shape x = node.symbolic_shape(0);
    if (!node.is_symbolic()) expect_broadcasts_to("Scale", node.shape(1), x);
    if (!node.is_symbolic() && node.has_input(2)) expect_broadcasts_to("B", node.shape(2), x);
    node.set_output(0, x);
    for (Index axis = detail::first_normalized_axis(node, x.rank()); axis < x.rank(); ++axis)
      x[axis] = 1;
    node.set_output(1, x);
    node.set_output(2, x);
  }

  static Workload workload() { return detail::row_norm_workload(3); }

  template <class T, class U>
  struct Kernel : detail::RowNorm<T, true> {
    using Base = detail::RowNorm<T, true>;
    using Base::Base;

    // Some files have a `stash_type` of float64, which ONNX does not allow for Mean and InvStdDev.
    void run(RunContext& context, const typename Base::Plan& plan, In<T> x, In<T> scale,
             OptionalIn<T> bias, Out<T> y, OptionalOut<U> mean,
             OptionalOut<U> inverse_deviation) const {
      const auto floats = [](const OptionalOut<U>& out) {
        return out ? OptionalOut<float>{out->template as<float>()} : std::nullopt;
      };
      Base::run(context, plan, x, scale, bias, y, floats(mean), floats(inverse_deviation));
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
