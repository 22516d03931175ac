// Normalisations that are a few other operators.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto normalization_schema(std::string_view name, int since, const Parts&... parts) {
  return schema(name, opsets(since, newest_opset), input("X", "T"), output("Y", "T"),
                constraint("T", float_types), parts...);
}

// x / norm, or x where the norm is zero.
inline FunctionBuilder::Value over_norm(FunctionBuilder& f, FunctionBuilder::Value x,
                                        FunctionBuilder::Value norm) {
  return f("Div", {x, f("Where", {f("Equal", {norm, f.number(0, x)}), f.number(1, x), norm})});
}

}  // namespace detail

struct LpNormalization {
  static constexpr auto schema = detail::normalization_schema(
      "LpNormalization", 1, attribute<Index>("axis"), attribute<Index>("p"));

  static void expand(FunctionBuilder& f) {
    const auto p = f.attribute<Index>("p", 2);
    if (p != 1 && p != 2) fail("attribute 'p' must be 1 or 2, found ", p);
    f.output(0, detail::over_norm(f, f.input(0),
                                  f(p == 1 ? "ReduceL1" : "ReduceL2",
                                    {f.input(0), f.ints({f.attribute<Index>("axis", -1)})})));
  }
};

struct MeanVarianceNormalization {
  static constexpr auto schema =
      detail::normalization_schema("MeanVarianceNormalization", 9, attribute<Ints>("axes"));

  static void expand(FunctionBuilder& f) {
    const auto x = f.input(0);
    const auto axes =
        f.has_attribute("axes") ? f.ints(f.attribute<Ints>("axes")) : f.ints({0, 2, 3});
    const auto centred = f("Sub", {x, f("ReduceMean", {x, axes})});
    const auto deviation = f("Sqrt", {f("ReduceMean", {f("Mul", {centred, centred}), axes})});
    f.output(0, f("Div", {centred, f("Add", {deviation, f.number(1e-9, x)})}));
  }

  static Workload workload() { return {{Shape{1, 64, 32, 32}}}; }
};

struct LRN {
  static constexpr auto schema =
      detail::normalization_schema("LRN", 1, attribute<float>("alpha"), attribute<float>("beta"),
                                   attribute<float>("bias"), required_attribute<Index>("size"));

  // Transposing makes the channels the spatial axis of a 1-D AveragePool.
  static void expand(FunctionBuilder& f) {
    const auto x = f.input(0);
    const auto size = f.attribute<Index>("size");
    if (size < 1) fail("attribute 'size' must be positive, found ", size);
    const auto squares =
        f("Transpose",
          {f.reshape(f("Mul", {x, x}), f.join({f.dims(x, 0, 2), f("ReduceProd", {f.dims(x, 2)})}))},
          {{"perm", {0, 2, 1}}});
    const auto means = f(
        "AveragePool", {squares},
        {{"kernel_shape", {size}}, {"pads", {(size - 1) / 2, size / 2}}, {"count_include_pad", 1}});
    const auto local = f.reshape(f("Transpose", {means}, {{"perm", {0, 2, 1}}}), f.dims(x));
    const auto base = f("Add", {f.times(local, f.attribute("alpha", 1e-4F)),
                                f.number(f.attribute("bias", 1.0F), x)});
    const float beta = f.attribute("beta", 0.75F);
    // Two square roots are many times faster than Pow.
    f.output(0, f("Div", {x, beta == 0.75F ? f("Sqrt", {f("Mul", {base, f("Sqrt", {base})})})
                                           : f("Pow", {base, f.number(beta, x)})}));
  }

  static Workload workload() { return {{Shape{1, 64, 32, 32}}, {{"size", 5}}}; }
};

}  // namespace tenon::ops::inline TENON_ABI
