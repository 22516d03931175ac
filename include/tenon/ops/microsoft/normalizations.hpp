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

// Sets the outputs that both embedding operators have, and returns the sum of the embeddings.
// `look_up(i, ids)` gathers from the table that is input i.
inline FunctionBuilder::Value embed(
    FunctionBuilder& f, FunctionRef<FunctionBuilder::Value(Index, FunctionBuilder::Value)> look_up,
    FunctionBuilder::Value places, FunctionBuilder::Value gamma, FunctionBuilder::Value beta) {
  if (f.has_input(1) != f.has_input(4))
    fail("segment_ids and segment_embedding must be given together");
  const auto ids = f.input(0);
  auto sum = f("Add", {look_up(2, ids), look_up(3, places ? places : f.count_to(f.dims(ids, 1)))});
  if (f.has_input(1)) sum = f("Add", {sum, look_up(4, f.input(1))});
  f.output(0, f("LayerNormalization", {sum, gamma, beta},
                {{"epsilon", f.attribute("epsilon", 1e-12F)}}));
  if (f.has_output(1))
    f.output(1, f.has_input(7) ? f("ReduceSum", {f.input(7), f.ints({1})}, "keepdims", 0)
                               : f("Expand", {f.number(0, ids), f.dims(ids, 0, 1)}));
  return sum;
}

}  // namespace detail

// ONNX Runtime's own, although files have it in ONNX's domain.
struct SimplifiedLayerNormalization {
  static constexpr auto schema = tenon::schema(
      "SimplifiedLayerNormalization", opsets(1, newest_opset), input("X", "T", Arg::converted),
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
    const auto look_up = [&](Index table, FunctionBuilder::Value ids) {
      return f("Gather", {f.input(table), ids});
    };
    f.output(2, detail::embed(f, look_up, f.input(8), f.input(5), f.input(6)));
  }

  static Workload workload() {
    const Workload::Input table = Workload::weights({128, 512});
    return {
        {Shape{1, 128}, {}, table, table, {}, Workload::weights({512}), Workload::weights({512})}};
  }
};

// The five tables are bytes. After the mask come their scales, and then their zero points.
struct MsQEmbedLayerNormalization {
  using Id = std::int32_t;

  static constexpr Arg if_any = Arg::optional;
  static constexpr auto schema = tenon::schema(
      "QEmbedLayerNormalization", opsets(1, 1), domain(detail::microsoft_domain),
      input<Id>("input_ids"), input<Id>("segment_ids", if_any), input("word_embedding", "T"),
      input("position_embedding", "T"), input("segment_embedding", "T", if_any),
      input("gamma", "T"), input("beta", "T"), input<Id>("mask", if_any),
      input<float>("word_scale"), input<float>("position_scale"),
      input<float>("segment_scale", if_any), input<float>("gamma_scale"),
      input<float>("beta_scale"), input("word_zero_point", "T"), input("position_zero_point", "T"),
      input("segment_zero_point", "T", if_any), input("gamma_zero_point", "T"),
      input("beta_zero_point", "T"), output<float>("output"), output<Id>("mask_index", if_any),
      constraint("T", types<std::int8_t, std::uint8_t>), attribute<float>("epsilon"));

  static void expand(FunctionBuilder& f) {
    using Value = FunctionBuilder::Value;
    const auto floats = [&](Index table, Value bytes) {
      return f("DequantizeLinear", {bytes, f.input(table + 6), f.input(table + 11)});
    };
    const auto look_up = [&](Index table, Value ids) {
      return floats(table, f("Gather", {f.input(table), ids}));
    };
    detail::embed(f, look_up, {}, floats(5, f.input(5)), floats(6, f.input(6)));
  }

  static Workload workload() {
    const Workload::Input table = Workload::weights({128, 512});
    const Workload::Input row = Workload::weights({512});
    const Workload::Input one = Workload::weights({});
    return {{Shape{1, 128},
             {},
             table,
             table,
             {},
             row,
             row,
             {},
             one,
             one,
             {},
             one,
             one,
             one,
             one,
             {},
             one,
             one}};
  }
};

}  // namespace tenon::ops::inline TENON_ABI
