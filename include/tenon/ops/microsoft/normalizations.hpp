#pragma once

#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline FunctionBuilder::Value inverse_root_mean_square(FunctionBuilder& f, FunctionBuilder::Value x,
                                                       Index axis, float epsilon) {
  const auto squares =
      f("ReduceMean", {f("Flatten", {f("Mul", {x, x})}, "axis", axis), f.ints({1})});
  const auto ones = f("Expand", {f.ints({1}), f.dims(f.dims(x, axis))});
  return f.reshape(f("Reciprocal", {f("Sqrt", {f("Add", {squares, f.number(epsilon, x)})})}),
                   f.join({f.dims(x, 0, axis), ones}));
}

template <bool Centres>
struct SkipNormalization {
  template <class... Beta>
  static consteval auto schema_for(std::string_view name, const Beta&... beta) {
    return ms_schema(
        name, input("input", "T"), input("skip", "T"), input("gamma", "T"), beta...,
        input("bias", "T", Arg::optional), output("output", "T"),
        output<float>("mean", Arg::optional), output<float>("inv_std_var", Arg::optional),
        output("input_skip_bias_sum", "T", Arg::optional), attribute<float>("epsilon"));
  }

  static void expand(FunctionBuilder& f) {
    const float epsilon = f.attribute("epsilon", 1e-12F);
    const auto sum = f.plus(f.plus(f.input(0), f.input(Centres ? 4 : 3)), f.input(1));
    if constexpr (Centres) {
      const int outputs = f.has_output(1) || f.has_output(2) ? 3 : 1;
      const auto results = f.node("LayerNormalization", std::array{sum, f.input(2), f.input(3)},
                                  {{"epsilon", epsilon}}, outputs);
      for (int i = 0; i < outputs; ++i) f.output(i, results[i]);
    } else {
      f.output(0, f("RMSNormalization", {sum, f.input(2)}, {{"epsilon", epsilon}}));
      if (f.has_output(1))
        f.output(1, f("ConstantOfShape", {f.join({f.dims(sum, 0, -1), f.ints({1})})}));
      if (f.has_output(2)) f.output(2, inverse_root_mean_square(f, sum, -1, epsilon));
    }
    f.output(3, sum);
  }

  static Workload workload() {
    return {{Workload::usual_shape(), Workload::usual_shape(), Workload::weights({512})}};
  }
};

}  // namespace detail

// ONNX Runtime's own, although files have it in ONNX's domain.
struct SimplifiedLayerNormalization {
  static constexpr auto schema = tenon::schema(
      "SimplifiedLayerNormalization", opsets(1, 27), input("X", "T", Arg::converted),
      input("scale", "T"), output("Y", "T"), output<float>("inv_std_var", Arg::optional),
      constraint("T", float_types), attribute<Index>("axis"), attribute<float>("epsilon"),
      attribute<Index>("stash_type"));

  static void expand(FunctionBuilder& f) {
    f.output(0, f("RMSNormalization", {f.input(0), f.input(1)}, f.attributes({"axis", "epsilon"})));
    if (f.has_output(1))
      f.output(1, detail::inverse_root_mean_square(f, f.input(0), f.attribute<Index>("axis", -1),
                                                   f.attribute("epsilon", 1e-5F)));
  }

  static Workload workload() { return {{Workload::usual_shape(), Workload::weights({512})}}; }
};

struct MsSkipLayerNormalization : detail::SkipNormalization<true> {
  static constexpr auto schema =
      schema_for("SkipLayerNormalization", input("beta", "T", Arg::optional));
};

struct MsSkipSimplifiedLayerNormalization : detail::SkipNormalization<false> {
  static constexpr auto schema = schema_for("SkipSimplifiedLayerNormalization");
};

struct MsEmbedLayerNormalization {
  using Id = std::int32_t;

  static constexpr auto schema = detail::ms_schema(
      "EmbedLayerNormalization", input<Id>("input_ids"), input<Id>("segment_ids", Arg::optional),
      input("word_embedding", "T"), input("position_embedding", "T"),
      input("segment_embedding", "T", Arg::optional), input("gamma", "T"), input("beta", "T"),
      input<Id>("mask", Arg::optional), input<Id>("position_ids", Arg::optional),
      output("output", "T"), output<Id>("mask_index", Arg::optional),
      output("embedding_sum", "T", Arg::optional), attribute<float>("epsilon"),
      attribute<Index>("mask_index_type"));

  static void expand(FunctionBuilder& f) {
    if (f.has_input(1) != f.has_input(4))
      fail("segment_ids and segment_embedding must be given together");
    const auto ids = f.input(0);
    const auto places = f.has_input(8) ? f.input(8) : f.count_to(f.dims(ids, 1));
    auto sum = f("Add", {f("Gather", {f.input(2), ids}), f("Gather", {f.input(3), places})});
    if (f.has_input(1)) sum = f("Add", {sum, f("Gather", {f.input(4), f.input(1)})});
    f.output(0, f("LayerNormalization", {sum, f.input(5), f.input(6)},
                  {{"epsilon", f.attribute("epsilon", 1e-12F)}}));
    if (f.has_output(1))
      f.output(1, f.has_input(7) ? f("ReduceSum", {f.input(7), f.ints({1})}, "keepdims", 0)
                                 : f("Expand", {f.number(0, ids), f.dims(ids, 0, 1)}));
    f.output(2, sum);
  }

  static Workload workload() {
    const Workload::Input table = Workload::weights({128, 512});
    return {
        {Shape{1, 128}, {}, table, table, {}, Workload::weights({512}), Workload::weights({512})}};
  }
};

}  // namespace tenon::ops::inline TENON_ABI
