// Operators that ONNX marked as experimental and withdrew in opset 10. Files from Caffe, Core ML
// and CNTK have them, and ONNX Runtime still runs them.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto experimental_schema(std::string_view name, int last, const Parts&... parts) {
  return schema(name, opsets(1, last), input("X", "T"), output("Y", "T"),
                constraint("T", float_types), parts...);
}

consteval auto two_factor_schema(std::string_view name) {
  return experimental_schema(name, 9, attribute<float>("alpha"), attribute<float>("beta"));
}

// alpha * function(beta * x)
inline FunctionBuilder::Value scaled(FunctionBuilder& f, std::string_view function,
                                     FunctionBuilder::Value x, float alpha, float beta) {
  return f.times(f(function, {f.times(x, beta)}), alpha);
}

}  // namespace detail

struct LegacyAffine {
  static constexpr auto schema = detail::two_factor_schema("Affine");

  static void expand(FunctionBuilder& f) {
    f.output(0, f("Add", {f.times(f.input(0), f.attribute("alpha", 1.0F)),
                          f.number(f.attribute("beta", 0.0F), f.input(0))}));
  }
};

struct LegacyScale {
  static constexpr auto schema = detail::experimental_schema("Scale", 9, attribute<float>("scale"));

  static void expand(FunctionBuilder& f) {
    f.output(0, f.times(f.input(0), f.attribute("scale", 1.0F)));
  }
};

struct LegacyScaledTanh {
  static constexpr auto schema = detail::two_factor_schema("ScaledTanh");

  static void expand(FunctionBuilder& f) {
    f.output(0, detail::scaled(f, "Tanh", f.input(0), f.attribute("alpha", 1.0F),
                               f.attribute("beta", 1.0F)));
  }
};

struct LegacyParametricSoftplus {
  static constexpr auto schema = detail::two_factor_schema("ParametricSoftplus");

  static void expand(FunctionBuilder& f) {
    f.output(0, detail::scaled(f, "Softplus", f.input(0), f.attribute("alpha", 1.0F),
                               f.attribute("beta", 1.0F)));
  }
};

struct LegacyImageScaler {
  static constexpr auto schema = detail::experimental_schema(
      "ImageScaler", 9, attribute<Floats>("bias"), attribute<float>("scale"));

  static void expand(FunctionBuilder& f) {
    const auto y = f.times(f.input(0), f.attribute("scale", 1.0F));
    const auto bias = f.attribute<Floats>("bias");
    if (bias.empty()) return f.output(0, y);
    const Tensor by_channel =
        Tensor::of<float>({std::ssize(bias), 1, 1}, {bias.begin(), bias.end()});
    f.output(0, f("Add", {y, f.cast(f.constant(by_channel), f.type(y))}));
  }
};

// `border` is left, top, right and bottom. `scale`, if given, is the height and the width to keep.
struct LegacyCrop {
  static constexpr auto schema =
      detail::experimental_schema("Crop", 9, attribute<Ints>("border"), attribute<Ints>("scale"));

  static void expand(FunctionBuilder& f) {
    const auto border = f.attribute<Ints>("border");
    const auto size = f.attribute<Ints>("scale");
    const auto is_negative = [](Index length) { return length < 0; };
    if (border.size() != 4 || (!size.empty() && size.size() != 2) ||
        std::any_of(border.begin(), border.end(), is_negative) ||
        std::any_of(size.begin(), size.end(), is_negative))
      fail("expected 4 lengths in 'border' and none or 2 in 'scale', found ", border, " and ",
           size);
    const auto end = [&](int axis) {
      if (!size.empty()) return checked_add(border[1 - axis], size[axis]);
      return border[3 - axis] == 0 ? INT64_MAX : -border[3 - axis];
    };
    f.output(0, f("Slice", {f.input(0), f.ints({border[1], border[0]}), f.ints({end(0), end(1)}),
                            f.ints({2, 3})}));
  }

  static Workload workload() { return {{Shape{1, 64, 32, 32}}, {{"border", {1, 1, 1, 1}}}}; }
};

struct LegacyDynamicSlice {
  static constexpr auto schema = tenon::schema(
      "DynamicSlice", opsets(1, 9), input("data", "T"), input("starts", "Tind"),
      input("ends", "Tind"), input("axes", "Tind", Arg::optional), output("output", "T"),
      constraint("T", addressable_types), constraint("Tind", index_types));

  static void expand(FunctionBuilder& f) { f.output(0, f.node("Slice", f.inputs(), {}, 1)[0]); }

  static Workload workload() {
    return {{Workload::usual_shape(), Workload::list({1, 1}), Workload::list({-1, -1})}};
  }
};

struct LegacyMeanVarianceNormalization {
  static constexpr auto schema = detail::experimental_schema("MeanVarianceNormalization", 8,
                                                             attribute<bool>("across_channels"),
                                                             attribute<bool>("normalize_variance"));

  static void expand(FunctionBuilder& f) {
    const auto x = f.input(0);
    const auto axes = f.attribute("across_channels", false) ? std::vector<Index>{0, 1, 2, 3}
                                                            : std::vector<Index>{0, 2, 3};
    f.output(0, f.attribute("normalize_variance", true)
                    ? f("MeanVarianceNormalization", {x}, {{"axes", axes}})
                    : f("Sub", {x, f("ReduceMean", {x, f.ints(axes)})}));
  }

  static Workload workload() { return {{Shape{1, 64, 32, 32}}}; }
};

}  // namespace tenon::ops::inline TENON_ABI
