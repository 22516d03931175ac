#pragma once

#include <numbers>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// a0 - a1 cos(x) + a2 cos(2 x) over one period.
template <class Op>
struct CosineWindow {
  static consteval auto schema_for(std::string_view name) {
    return schema(name, opsets(17, newest_opset),
                  input<Index>("size", Arg::decides_shape | Arg::converted), output("output", "T"),
                  constraint("T", numeric_types).from_attribute("output_datatype", type_of<float>),
                  attribute<Index>("output_datatype"), attribute<bool>("periodic"));
  }

  static void shape(ShapeContext& node) { node.set_output(0, {node.integer(0)}); }

  static Workload workload() { return {{Tensor::scalar(4096)}}; }

  struct Kernel {
    static Index plan(PlanContext& node) {
      return std::max<Index>(node.integer(0) - (node.attribute("periodic", true) ? 0 : 1), 1);
    }

    static void run(RunContext& /*context*/, Index period, In<Index> /*size*/, Out<Any> y) {
      for (Index i = 0; i < y.size(); ++i) {
        const double x =
            2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(period);
        y.set_number(i, Op::terms[0] - Op::terms[1] * std::cos(x) + Op::terms[2] * std::cos(2 * x));
      }
    }
  };
};

}  // namespace detail

struct HannWindow : detail::CosineWindow<HannWindow> {
  static constexpr auto schema = schema_for("HannWindow");
  static constexpr std::array terms{0.5, 0.5, 0.0};
};

struct HammingWindow : detail::CosineWindow<HammingWindow> {
  static constexpr auto schema = schema_for("HammingWindow");
  static constexpr std::array terms{25.0 / 46, 21.0 / 46, 0.0};
};

struct BlackmanWindow : detail::CosineWindow<BlackmanWindow> {
  static constexpr auto schema = schema_for("BlackmanWindow");
  static constexpr std::array terms{0.42, 0.5, 0.08};
};

}  // namespace tenon::ops::inline TENON_ABI
