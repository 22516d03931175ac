// Resize in its older spellings, and for the types that have no kernel.
#pragma once

#include <tenon/ops/image/resize.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline void expand_upsample(FunctionBuilder& f, FunctionBuilder::Value scales) {
  const bool is_nearest = f.choice("mode", {"nearest", "linear", "bilinear"}) == 0;
  f.output(0, f("Resize", {f.input(0), {}, scales},
                {{"mode", is_nearest ? "nearest" : "linear"},
                 {"coordinate_transformation_mode", "asymmetric"},
                 {"nearest_mode", "floor"}}));
}

struct ScaledByInput {
  static void expand(FunctionBuilder& f) { expand_upsample(f, f.input(1)); }

  static Workload workload() { return ResizeOperator<true>::workload(); }
};

inline constexpr TypeSet types_without_resize = addressable_types - float_types - float8_types;

}  // namespace detail

struct Upsample7 {
  static constexpr auto schema =
      tenon::schema("Upsample", opsets(7, 8), input("X", "T"), output("Y", "T"),
                    constraint("T", addressable_types), attribute<std::string_view>("mode"),
                    required_attribute<Floats>("scales"));

  static void expand(FunctionBuilder& f) {
    const auto scales = f.attribute<Floats>("scales");
    detail::expand_upsample(
        f, f.constant(Tensor::of<float>({std::ssize(scales)}, {scales.begin(), scales.end()})));
  }

  static Workload workload() {
    return {{Shape{1, 64, 32, 32}}, {{"scales", std::vector<float>{1, 1, 2, 2}}}};
  }
};

// Opset 10 withdrew it, but files of that opset still have it.
struct Upsample9 : detail::ScaledByInput {
  static constexpr auto schema = tenon::schema(
      "Upsample", opsets(9, 10), input("X", "T"), input<float>("scales"), output("Y", "T"),
      constraint("T", addressable_types), attribute<std::string_view>("mode"));
};

using Upsample = OperatorList<Upsample7, Upsample9>;

struct ResizeOthers10 : detail::ScaledByInput {
  static constexpr auto schema = Resize10::schema;
  static constexpr auto built_for = kernel_types(detail::types_without_resize);
};

struct ResizeOthers11 {
  static constexpr auto schema = Resize11::schema;
  static constexpr auto built_for = kernel_types(detail::types_without_resize);
  static constexpr auto workload = Resize11::workload;

  static void expand(FunctionBuilder& f) {
    const auto x = f.input(0);
    const auto resized = [&](FunctionBuilder::Value values) {
      return f("Resize", {values, f.input(1), f.input(2), f.input(3)}, f.attributes());
    };
    const bool only_picks =
        f.attribute<std::string_view>("mode", "nearest") == "nearest" &&
        f.attribute<std::string_view>("coordinate_transformation_mode") != "tf_crop_and_resize";
    // A double cannot hold these elements, so resize their indices and gather by those.
    if (only_picks && f.type(x).bits() >= 64) {
      const auto positions =
          f.reshape(f.cast(f.count_to(f("Size", {x})), type_of<double>), f.dims(x));
      return f.output(
          0, f("Gather", {f.reshape(x, f.ints({-1})), f.cast(resized(positions), type_of<Index>)}));
    }
    if (!(integer_types | types<bool>).contains(f.type(x)))
      fail("only the nearest mode, without a crop, can resize ", f.type(x));
    const auto y = resized(f.cast(x, f.type(x).bits() <= 16 ? type_of<float> : type_of<double>));
    if (only_picks) return f.output(0, y);
    // A cubic overshoots, and a cast would wrap around.
    const double range = std::ldexp(1, f.type(x).bits());
    const double least = signed_types.contains(f.type(x)) ? -range / 2 : 0;
    f.output(0, f("Clip", {f("Round", {y}), f.number(least, y), f.number(least + range - 1, y)}));
  }
};

using ResizeOthers = OperatorList<ResizeOthers10, ResizeOthers11>;

}  // namespace tenon::ops::inline TENON_ABI
