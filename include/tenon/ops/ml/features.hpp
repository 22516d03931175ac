// Operators that rescale, repair, pick or join numeric features.
#pragma once

#include <tenon/ops/ml/ml_schema.hpp>
#include <tenon/ops/norm/composite.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Binarizer {
  static constexpr auto schema =
      detail::ml_schema("Binarizer", input("X", "T"), output("Y", "T"),
                        constraint("T", detail::feature_types), attribute<float>("threshold"));

  static void expand(FunctionBuilder& f) {
    const auto x =
        f.cast(f.input(0), f.input_type(0) == type_of<float> ? type_of<float> : type_of<double>);
    f.output(0, f("Greater", {x, f.number(f.attribute<float>("threshold"), x)}));
  }
};

struct Scaler {
  static constexpr auto schema = detail::ml_schema(
      "Scaler", input("X", "T"), output<float>("Y"), constraint("T", detail::feature_types),
      attribute<Floats>("offset"), attribute<Floats>("scale"));

  static void expand(FunctionBuilder& f) {
    const DataType real = f.input_type(0) == type_of<double> ? type_of<double> : type_of<float>;
    auto x = f.cast(f.input(0), real);
    for (const auto& [name, op_type] : {std::pair{"offset", "Sub"}, {"scale", "Mul"}}) {
      if (const Tensor list = detail::first_list(f.attributes(), {name}); list.defined())
        x = f(op_type, {x, f.cast(f.constant(list), real)});
    }
    f.output(0, x);
  }

  static Workload workload() { return {.attributes = {{"scale", std::vector{2.0F}}}}; }
};

struct Normalizer {
  static constexpr auto schema = detail::ml_schema(
      "Normalizer", input("X", "T"), output<float>("Y"), constraint("T", detail::feature_types),
      attribute<std::string_view>("norm"));

  static void expand(FunctionBuilder& f) {
    const auto x = f.cast(f.input(0), type_of<float>);
    const char* reduction =
        std::array{"ReduceMax", "ReduceL1", "ReduceL2"}[f.choice("norm", {"MAX", "L1", "L2"})];
    f.output(0, detail::over_norm(f, x, f(reduction, {x, f.ints({-1})})));
  }
};

struct Imputer {
  static constexpr auto schema = detail::ml_schema(
      "Imputer", input("X", "T"), output("Y", "T"), constraint("T", detail::feature_types),
      attribute<Floats>("imputed_value_floats"), attribute<Ints>("imputed_value_int64s"),
      attribute<float>("replaced_value_float"), attribute<Index>("replaced_value_int64"));

  static void expand(FunctionBuilder& f) {
    const auto x = f.input(0);
    const bool is_real = native_float_types.contains(f.type(x));
    const auto real = f.attribute<float>("replaced_value_float");
    const auto constant = [&](const Tensor& values) {
      return f.cast(f.constant(values), f.type(x));
    };
    const auto missing = is_real && std::isnan(real)
                             ? f("IsNaN", {x})
                             : f("Equal", {x, constant(is_real ? Tensor::scalar(real)
                                                               : Tensor::scalar(f.attribute<Index>(
                                                                     "replaced_value_int64")))});
    f.output(0,
             f("Where",
               {missing,
                constant(detail::needed_list(
                    f.attributes(), {is_real ? "imputed_value_floats" : "imputed_value_int64s"})),
                x}));
  }

  static Workload workload() {
    return {.attributes = {{"imputed_value_floats", std::vector{1.0F}}}};
  }
};

struct ArrayFeatureExtractor {
  static constexpr auto schema = detail::ml_schema(
      "ArrayFeatureExtractor", input("X", "T"), input<Index>("Y"), output("Z", "T"),
      constraint("T", detail::feature_types | types<std::string>));

  // A 1-D X gives a matrix of one row.
  static void expand(FunctionBuilder& f) {
    const auto rows = f("Expand", {f.input(0), f.ints({1, 1})});
    f.output(0, f("Gather", {rows, f.reshape(f.input(1), f.ints({-1}))}, "axis", -1));
  }

  static Workload workload() { return {{Workload::usual_shape(), Shape{64}}}; }
};

struct FeatureVectorizer {
  static constexpr auto schema = detail::ml_schema(
      "FeatureVectorizer", input("X", "T1", Arg::variadic | Arg::heterogeneous), output<float>("Y"),
      constraint("T1", detail::feature_types), attribute<Ints>("inputdimensions"));

  // Each input is cut or padded to its stated width.
  static void expand(FunctionBuilder& f) {
    const auto widths = f.attribute<Ints>("inputdimensions");
    if (!widths.empty() && std::ssize(widths) != f.input_count())
      fail("attribute 'inputdimensions' must be ", f.input_count(), " numbers, found ", widths);
    std::vector<FunctionBuilder::Value> parts = f.inputs();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      parts[i] = f("Flatten", {f("Expand", {f.cast(parts[i], type_of<float>), f.ints({1, 1})})});
      if (!widths.empty())
        parts[i] =
            f("Pad", {parts[i], f.join({f.ints({0, 0, 0}),
                                        f("Sub", {f.ints({widths[i]}), f.dims(parts[i], 1)})})});
    }
    f.output(0, f.node("Concat", parts, {{"axis", 1}}, 1)[0]);
  }
};

}  // namespace tenon::ops::inline TENON_ABI
