// The built-in fusions, in the spellings of different exporters. Batches are free, so that nothing
// rests on a fixed shape.
#include "support.hpp"

namespace tenon::tests {
namespace {

class Model {
 public:
  explicit Model(Index opset = 21) { builder_.opset("", opset); }

  std::string input(const Tensor& value) {
    std::vector<Dimension> dimensions(value.shape().begin(), value.shape().end());
    dimensions[0] = "batch";
    inputs_.push_back({next_name(), value});
    builder_.input({inputs_.back().name, value.type(), dimensions});
    return inputs_.back().name;
  }

  std::string constant(const Tensor& value) {
    std::string name = next_name();
    builder_.initializer(name, value);
    return name;
  }
  std::string number(float value) { return constant(floats({}, {value})); }

  // With several outputs, the later ones have ".1" and so on after the name.
  std::string operator()(const std::string& op_type, const std::vector<std::string>& inputs,
                         const Attributes& attributes = {}, int outputs = 1) {
    std::vector<std::string> names{next_name()};
    for (int i = 1; i < outputs; ++i) names.push_back(text(names[0], ".", i));
    builder_.node(op_type, inputs, names, attributes);
    return results_.emplace_back(names[0]);
  }

  // The operators that are left. The outputs must also hold with each intermediate among them.
  std::string fused(testing::Tolerance tolerance = {1e-5, 1e-5}) {
    builder_.output(results_.back());
    for (const std::string& name : std::span{results_}.first(results_.size() - 1)) {
      INFO(name);
      optimized(GraphBuilder{builder_}.output(name).build(), inputs_, stock(), tolerance);
    }
    return optimized(builder_.build(), inputs_, stock(), tolerance);
  }

 private:
  std::string next_name() { return text("v", names_++); }

  GraphBuilder builder_;
  std::vector<NamedTensor> inputs_;
  std::vector<std::string> results_;
  int names_ = 0;
};

std::string heads(Model& m, int seed, const Position& order = {0, 2, 1, 3}) {
  return m("Transpose",
           {m("Reshape", {m.input(noise({2, 5, 12}, seed)), m.constant(list({0, 0, 3, 4}))})},
           {{"perm", order}});
}

std::string scores(Model& m) { return m("MatMul", {heads(m, 1), heads(m, 2, {0, 2, 3, 1})}); }

int count(const std::string& operators, const std::string& one) {
  int found = 0;
  for (auto at = operators.find(one); at != std::string::npos; at = operators.find(one, at + 1))
    ++found;
  return found;
}

bool is_attention(Model& m) {
  const std::string left = m.fused();
  return count(left, "FusedAttention") == 1;
}

TEST_CASE("attention with a divisor, an added mask and a numbered axis") {
  for (const Index axis : {3, 2}) {
    Model m{11};
    const std::string masked =
        m("Add", {m("Div", {scores(m), m.number(2)}), m.input(noise({2, 1, 1, 5}))});
    m("MatMul", {m("Softmax", {masked}, {{"axis", axis}}), heads(m, 3)});
    CHECK(is_attention(m) == (axis == 3));
  }
}

TEST_CASE("attention with a scale worked out from a shape, and a guard against NaN") {
  Model m;
  const std::string q = heads(m, 1);
  const std::string depth =
      m("Cast", {m("Slice", {m("Shape", {q}), m.constant(list({-1})), m.constant(list({99}))})},
        {{"to", type_of<float>}});
  const std::string scale = m("Sqrt", {m("Div", {m.number(1), m("Sqrt", {depth})})});
  const std::string product =
      m("MatMul", {m("Mul", {q, scale}), m("Mul", {scale, heads(m, 2, {0, 2, 3, 1})})});
  const std::string weights =
      m("Softmax", {m("Add", {m.input(floats({2, 1, 1, 1}, {0, -inf})), product})});
  m("MatMul",
    {m("Where", {m("IsNaN", {weights}), m.constant(floats({1}, {0})), weights}), heads(m, 3)});
  CHECK(is_attention(m));
}

TEST_CASE("attention with a boolean mask that takes its shape from the scores") {
  for (const bool filled_first : {false, true}) {
    Model m;
    const std::string product = scores(m);
    const std::string mask =
        m("Expand", {m.input(Tensor::of<bool>({2, 1, 1, 5}, {true, false, true, true, false, false,
                                                             false, false, false, false})),
                     m("Shape", {product})});
    const std::string fill = m.number(-1e4);
    const std::string weights =
        m("Softmax",
          {m("Where", {mask, filled_first ? fill : product, filled_first ? product : fill})});
    m("MatMul", {m("Cast", {weights}, {{"to", type_of<float>}}), heads(m, 3)});
    CHECK(is_attention(m));
  }
}

TEST_CASE("attention reads each order of its inputs, and leaves vectors to MatMul") {
  for (const Index queries : {1, 4}) {
    Model m;
    const auto reversed = [&](const Shape& shape) {
      return m("Transpose", {m.input(noise(shape))});
    };
    m("MatMul", {m("Softmax", {m("MatMul", {reversed({3, queries, 2}), reversed({5, 3, 2})})}),
                 reversed({6, 5, 2})});
    CHECK(is_attention(m));
  }
  Model m;
  m("MatMul", {m("Softmax", {scores(m)}), m.input(noise({5}))});
  CHECK(!is_attention(m));
}

TEST_CASE("LayerNorm and RMSNorm, with axes as attributes and as inputs") {
  for (const Index opset : {11, 18}) {
    for (const Index axis : {-1, 2, 1}) {
      for (const bool centres : {true, false}) {
        Model m{opset};
        const auto mean = [&](const std::string& x) {
          return opset < 18 ? m("ReduceMean", {x}, {{"axes", Position{axis}}})
                            : m("ReduceMean", {x, m.constant(list({axis}))}, {{"keepdims", 1}});
        };
        std::string x = m.input(noise({2, 6, 6}));
        if (centres) x = m("Sub", {x, mean(x)});
        const std::string root =
            m("Sqrt", {m("Add", {mean(m("Pow", {x, m.number(2)})), m.number(0.1F)})});
        const std::string normal =
            centres ? m("Div", {x, root}) : m("Mul", {x, m("Reciprocal", {root})});
        const std::string scaled = m("Mul", {m.constant(noise({6}, 1)), normal});
        if (centres) m("Add", {scaled, m.constant(noise({6}, 2))});
        CHECK((m.fused() == (centres ? "FusedLayerNorm" : "FusedRmsNorm")) == (axis != 1));
      }
    }
  }
}

TEST_CASE("a product absorbs its bias, a residual and a spelled-out activation") {
  for (int spelling = 0; spelling < 4; ++spelling) {
    Model m{17};
    const std::string input = m.input(noise({2, 3, 6}));
    const std::string biased =
        m("Add", {m.constant(noise({6}, 1)), m("MatMul", {input, m.constant(noise({6, 6}, 2))})});
    const std::string x = m("Add", {biased, input});
    const auto gate = [&] {
      if (spelling < 2)
        return m("Add", {m("Erf", {m("Div", {x, m.number(1.4142135F)})}), m.number(1)});
      const std::string cubic =
          m("Add", {x, m("Mul", {m("Pow", {x, m.number(3)}), m.number(0.044715F)})});
      return m("Add", {m.number(1), m("Tanh", {m("Mul", {cubic, m.number(0.7978846F)})})});
    };
    if (spelling == 0) m("Mul", {m("Mul", {x, gate()}), m.number(0.5)});
    if (spelling == 1) m("Mul", {x, m("Mul", {m.number(0.5), gate()})});
    if (spelling == 2) m("Mul", {m("Mul", {x, m.number(0.5)}), gate()});
    if (spelling == 3) m("Mul", {m("Sigmoid", {x}), x});
    CHECK(m.fused() == "FusedMatMul");
  }
}

TEST_CASE("large transposed weights are packed as they are stored") {
  Model m;
  m("MatMul", {m.input(noise({2, 8})),
               m("Transpose", {m.constant(noise({1 << 15, 8}))}, {{"perm", {1, 0}}})});
  CHECK(m.fused() == "FusedMatMul");
}

Tensor signed_bytes(const Shape& shape) { return noise(shape, 7, -128, 127, type_of<std::int8_t>); }

TEST_CASE("a dynamically quantised product") {
  Model m;
  const std::string x = m.input(noise({2, 3, 6}));
  const std::string q = m("DynamicQuantizeLinear", {x}, {}, 3);
  const std::string sums = m("MatMulInteger", {q, m.constant(signed_bytes({6, 6})), q + ".2"});
  const std::string product =
      m("Mul", {m("Cast", {sums}, {{"to", type_of<float>}}),
                m("Mul", {q + ".1", m.constant(noise({6}, 1, 0.01, 0.02))})});
  m("Add", {m("Add", {product, m.constant(noise({6}))}), x});
  CHECK(m.fused() == "DynamicQuantizeLinear QuantizedMatMul");
}

// With scales that are powers of two, the floats are exact and both ways round alike.
TEST_CASE("a QDQ network runs on bytes") {
  for (const Index weight_axis : {0, 1}) {
    Model m;
    const auto requantized = [&](const std::string& x, float scale) {
      const std::string zero = m.constant(Tensor::scalar<std::uint8_t>(100));
      return m("DequantizeLinear", {m("QuantizeLinear", {x, m.number(scale), zero}, {{"axis", 1}}),
                                    m.number(scale), zero});
    };
    const auto weights = [&](const Shape& shape, Index axis) {
      return m("DequantizeLinear",
               {m.constant(signed_bytes(shape)),
                m.constant(floats({4}, {0x1p-8, 0x1p-9, 0x1p-7, 0x1p-8})),
                m.constant(Tensor::of<std::int8_t>({4}, {0, 1, 0, -2}))},
               {{"axis", axis}});
    };
    const std::string x = requantized(m.input(noise({2, 4, 6, 6})), 0x1p-6);
    const std::string bias =
        m("DequantizeLinear",
          {m.constant(noise({4}, 1, -99, 99, type_of<std::int32_t>)), m.number(0x1p-7)});
    const std::string conv =
        m("Conv", {x, weights({4, 4, 3, 3}, weight_axis), bias}, {{"pads", {1, 1, 1, 1}}});
    const std::string sum =
        requantized(m("Add", {requantized(m("Relu", {conv}), 0x1p-5), x}), 0x1p-4);
    const std::string pooled = requantized(m("MaxPool", {sum}, {{"kernel_shape", {2, 2}}}), 0x1p-4);
    m("Gemm", {requantized(m("Flatten", {pooled}), 0x1p-4), weights({4, 100}, 0), bias},
      {{"transB", 1}, {"alpha", 1.0F}});
    const std::string left = m.fused({});
    CHECK(count(left, "QuantizedConv") == (weight_axis == 0 ? 1 : 0));
    if (weight_axis == 0)
      CHECK(left ==
            "QuantizeLinear Transpose QuantizedConv QLinearAdd ChannelsLastMaxPool Transpose "
            "Flatten QuantizedMatMul");
  }
}

}  // namespace
}  // namespace tenon::tests
