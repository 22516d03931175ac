// One attention layer with a cache, in the forms that language models are saved in.
#pragma once

#include "support.hpp"

namespace tenon::tests {

enum class Decoder : std::uint8_t {
  built,     // by onnxruntime-genai's builder
  standard,  // with ONNX's Attention
  exported,  // by PyTorch, with the repeated heads and the mask spelled out
};

inline constexpr std::array decoders{Decoder::built, Decoder::standard, Decoder::exported};

// It has four heads of 16 in two groups, and takes `input_ids` and `attention_mask`.
class DecoderGraph {
 public:
  explicit DecoderGraph(Decoder form, DataType type = type_of<float>, Index window = -1)
      : type_{type}, window_{window} {
    graph_.opset("", 25).opset("com.microsoft", 1);
    graph_.input<Index>("input_ids", {"batch", "steps"})
        .input<Index>("attention_mask", {"batch", "total"});
    for (const char* name : {"past_key_values.0.key", "past_key_values.0.value"})
      graph_.input({name, type,
                    std::vector<Dimension>{"batch", 2, "past",
                                           form == Decoder::built ? Dimension{"depth"} : 16}});
    if (form == Decoder::built) add_built();
    if (form == Decoder::standard) add_standard();
    if (form == Decoder::exported) add_exported();
    graph_.output("y").output("present.0.key").output("present.0.value");
  }

  GraphBuilder& builder() { return graph_; }
  Graph build() { return graph_.build(); }

 private:
  using Name = std::string;

  Name add(const Name& op_type, const std::vector<Name>& inputs,
           const Attributes& attributes = {}) {
    Name result = text("v", ++count_);
    graph_.node(op_type, inputs, {result}, attributes);
    return result;
  }
  Name constant(const Tensor& values) {
    graph_.initializer(text("c", ++count_), values);
    return text("c", count_);
  }
  Name number(Index value) { return constant(Tensor::scalar(value)); }
  Name real(float value) { return constant(converted(Tensor::scalar(value), type_)); }
  Name dim(const Name& x, Index axis) {
    return add("Shape", {x}, {{"start", axis}, {"end", axis + 1}});
  }
  Name embedded(Index width, int seed) {
    return add("Gather", {constant(noise({50, width}, seed, -1, 1, type_)), "input_ids"});
  }
  Name heads(Index count, int seed) {
    return add("Transpose",
               {add("Reshape", {embedded(16 * count, seed), constant(list({0, 0, count, 16}))})},
               {{"perm", {0, 2, 1, 3}}});
  }

  void add_built() {
    const Attributes narrow{{"to", type_of<std::int32_t>}};
    const Name lengths =
        add("ReduceSum", {"attention_mask", constant(list({1}))}, {{"keepdims", 0}});
    graph_.node(
        {"GroupQueryAttention",
         {embedded(64, 1), embedded(32, 2), embedded(32, 3), "past_key_values.0.key",
          "past_key_values.0.value", add("Cast", {add("Sub", {lengths, number(1)})}, narrow),
          add("Cast", {add("Gather", {add("Shape", {"attention_mask"}), number(1)})}, narrow),
          constant(noise({4096, 8}, 4, -1, 1, type_)), constant(noise({4096, 8}, 5, -1, 1, type_))},
         {"y", "present.0.key", "present.0.value"},
         {{"num_heads", 4}, {"kv_num_heads", 2}, {"do_rotary", 1}, {"local_window_size", window_}},
         "",
         "com.microsoft"});
  }

  void add_standard() {
    graph_.node("Attention",
                {heads(4, 1), heads(2, 2), heads(2, 3), "", "past_key_values.0.key",
                 "past_key_values.0.value"},
                {"y", "present.0.key", "present.0.value"},
                {{"is_causal", 1}, {"left_window_size", window_}});
  }

  Name spelled_mask() {
    const auto count = [&](const Name& length, const Position& axes) {
      return add("Unsqueeze", {add("Range", {number(0), add("Squeeze", {length}), number(1)}),
                               constant(list(axes))});
    };
    const Name steps = dim("input_ids", 1);
    const Name past = dim("past_key_values.0.key", 2);
    const Name items = count(dim("input_ids", 0), {1, 2, 3});
    const Name queries = add("Add", {count(steps, {0, 1, 3}), past});
    const Name keys = count(add("Add", {past, steps}), {0, 1, 2});
    Name seen = add("LessOrEqual", {keys, queries});
    if (window_ > 0)
      seen = add("And", {add("Greater", {keys, add("Sub", {queries, number(window_)})}), seen});
    const Name both = add("Shape", {add("Max", {items, keys})});
    const auto column = [&](const Name& x) {
      return add("Unsqueeze", {add("Expand", {x, both}), constant(list({-1}))});
    };
    const Name kept =
        add("GatherND", {add("Cast", {"attention_mask"}, {{"to", type_of<bool>}}),
                         add("Concat", {column(items), column(keys)}, {{"axis", -1}})});
    return add("Where", {add("And", {seen, kept}), real(0),
                         real(type_ == type_of<Float16> ? -65504 : -3e38F)});
  }

  Name repeated_cache(const Name& kind, int seed) {
    const Name cache = "present.0." + kind;
    graph_.node("Concat", {"past_key_values.0." + kind, heads(2, seed)}, {cache}, {{"axis", -2}});
    const auto shape = [&](const Position& middle) {
      return add("Concat",
                 {dim(cache, 0), constant(list(middle)), dim(cache, 2), constant(list({16}))},
                 {{"axis", 0}});
    };
    return add("Reshape",
               {add("Expand", {add("Unsqueeze", {cache, constant(list({2}))}), shape({2, 2})}),
                shape({4})});
  }

  void add_exported() {
    const Name keys = add("Transpose", {repeated_cache("key", 2)}, {{"perm", {0, 1, 3, 2}}});
    const Name scores = add("Mul", {add("MatMul", {heads(4, 1), keys}), real(0.25F)});
    graph_.node(
        "MatMul",
        {add("Softmax", {add("Add", {scores, spelled_mask()})}), repeated_cache("value", 3)},
        {"y"});
  }

  DataType type_;
  Index window_;
  GraphBuilder graph_;
  int count_ = 0;
};

}  // namespace tenon::tests
