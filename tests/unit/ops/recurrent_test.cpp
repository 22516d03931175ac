#include <map>

#include "support.hpp"

namespace tenon::tests {
namespace {

using Vector = std::vector<double>;

// A layer, and ONNX's equations for it in double, one item and one step at a time.
struct Layer {
  std::string op_type;
  std::string direction = "forward";
  bool batch_first = false;
  bool extras = false;   // bias, initial states, peepholes and sequence lengths
  bool variant = false;  // GRU's linear_before_reset, or LSTM's input_forget
  float clip = inf;
  std::vector<std::string> activations{};
  Index steps = 4;
  Index batch = 3;
  Index inputs = 5;
  Index hidden = 19;

  Index gates = op_type == "RNN" ? 1 : op_type == "GRU" ? 3 : 4;
  Index directions = direction == "bidirectional" ? 2 : 1;
  Tensor x = noise(batch_first ? Shape{batch, steps, inputs} : Shape{steps, batch, inputs}, 1);
  Tensor w = noise({directions, gates* hidden, inputs}, 2);
  Tensor r = noise({directions, gates* hidden, hidden}, 3, -0.3, 0.3);
  Tensor b = extra({directions, 2 * gates* hidden}, 4);
  Tensor initial_h = extra(state_shape(), 5);
  Tensor initial_c = extra(state_shape(), 6);
  Tensor peepholes = extra({directions, 3 * hidden}, 7);
  Tensor lengths = extras ? Tensor::of<int>({3}, {2, 4, 1}) : Tensor{};

  Shape state_shape() const {
    return batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  }
  Tensor extra(const Shape& shape, int seed) const {
    return extras ? noise(shape, seed) : Tensor{};
  }
  Position ordered(Index outer, Index item, Index inner) const {
    return batch_first ? Position{item, outer, inner} : Position{outer, item, inner};
  }
  static double or_zero(const Tensor& tensor, const Position& p) {
    return tensor.defined() ? at(tensor, p) : 0;
  }

  // Every function with parameters gets alpha 0.4 and beta 0.3.
  double activate(Index d, Index which, double v) const {
    const Index count = std::max<Index>(gates - 1, 1);
    const std::string name = !activations.empty()      ? activations[d * count + which]
                             : which == 0 && gates > 1 ? "Sigmoid"
                                                       : "Tanh";
    v = std::clamp<double>(v, -clip, clip);
    const std::map<std::string, double> values{{"Sigmoid", 1 / (1 + std::exp(-v))},
                                               {"Tanh", std::tanh(v)},
                                               {"Relu", std::max(v, 0.0)},
                                               {"Affine", 0.4 * v + 0.3},
                                               {"LeakyRelu", v < 0 ? 0.4 * v : v},
                                               {"ThresholdedRelu", v >= 0.4 ? v : 0},
                                               {"ScaledTanh", 0.4 * std::tanh(0.3 * v)},
                                               {"HardSigmoid", std::clamp(0.4 * v + 0.3, 0.0, 1.0)},
                                               {"Elu", v < 0 ? 0.4 * std::expm1(v) : v},
                                               {"Softsign", v / (1 + std::fabs(v))},
                                               {"Softplus", std::log1p(std::exp(v))}};
    return values.at(name);
  }

  void step(Index d, Index item, Index time, Vector& h, Vector& c) const {
    const auto from_input = [&](Index gate, Index j) {
      double sum = or_zero(b, {d, gate * hidden + j});
      for (Index k = 0; k < inputs; ++k)
        sum += at(x, ordered(time, item, k)) * at(w, {d, gate * hidden + j, k});
      return sum;
    };
    const auto from_state = [&](Index gate, Index j, const Vector& state) {
      double sum = or_zero(b, {d, (gates + gate) * hidden + j});
      for (Index k = 0; k < hidden; ++k) sum += state[k] * at(r, {d, gate * hidden + j, k});
      return sum;
    };
    const Vector old = h;
    const auto both = [&](Index gate, Index j) {
      return from_input(gate, j) + from_state(gate, j, old);
    };
    Vector reset = old;
    for (Index j = 0; j < hidden && gates == 3; ++j) reset[j] *= activate(d, 0, both(1, j));
    for (Index j = 0; j < hidden; ++j) {
      const auto gate = [&](Index which) {
        return activate(
            d, 0,
            both(which, j) + (gates == 4 ? or_zero(peepholes, {d, which * hidden + j}) * c[j] : 0));
      };
      if (gates == 1) {
        h[j] = gate(0);
      } else if (gates == 3) {
        const double candidate =
            activate(d, 1,
                     from_input(2, j) +
                         (variant ? gate(1) * from_state(2, j, old) : from_state(2, j, reset)));
        h[j] = (1 - gate(0)) * candidate + gate(0) * old[j];
      } else {
        c[j] = (variant ? 1 - gate(0) : gate(2)) * c[j] + gate(0) * activate(d, 1, both(3, j));
        h[j] = gate(1) * activate(d, 2, c[j]);
      }
    }
  }

  std::vector<Tensor> expected() const {
    std::map<Position, Vector>
        y;  // by time, direction and item; times -1 and -2 are the last h and c
    for_each_position({directions, batch}, [&](const Position& p) {
      Vector h(hidden);
      Vector c(hidden);
      for (Index j = 0; j < hidden; ++j) {
        h[j] = or_zero(initial_h, ordered(p[0], p[1], j));
        c[j] = or_zero(initial_c, ordered(p[0], p[1], j));
      }
      const Index length = extras ? static_cast<Index>(at(lengths, {p[1]})) : steps;
      for (Index i = 0; i < length; ++i) {
        const Index time = p[0] == 1 || direction == "reverse" ? length - 1 - i : i;
        step(p[0], p[1], time, h, c);
        y[{time, p[0], p[1]}] = h;
      }
      y[{-1, p[0], p[1]}] = h;
      y[{-2, p[0], p[1]}] = c;
    });
    const auto read = [&](const Position& key, Index j) { return y.contains(key) ? y[key][j] : 0; };
    std::vector<Tensor> outputs{tabulate(
        batch_first ? Shape{batch, steps, directions, hidden}
                    : Shape{steps, directions, batch, hidden},
        [&](const Position& p) {
          return read(batch_first ? Position{p[1], p[2], p[0]} : Position{p[0], p[1], p[2]}, p[3]);
        })};
    for (Index last = -1; last >= (gates == 4 ? -2 : -1); --last) {
      outputs.push_back(tabulate(state_shape(), [&](const Position& p) {
        return read({last, p[batch_first ? 1 : 0], p[batch_first ? 0 : 1]}, p[2]);
      }));
    }
    return outputs;
  }

  KernelTester tester() const {
    KernelTester layer =
        node(op_type, 22,
             {{"hidden_size", hidden}, {"direction", direction}, {"layout", batch_first ? 1 : 0}});
    if (variant) layer.attributes({{gates == 3 ? "linear_before_reset" : "input_forget", 1}});
    if (clip < inf) layer.attributes({{"clip", clip}});
    if (!activations.empty()) {
      layer.attributes({{"activations", activations},
                        {"activation_alpha", std::vector(6, 0.4F)},
                        {"activation_beta", std::vector(6, 0.3F)}});
    }
    layer.input(x).weights(w).weights(r).input(b).input(lengths).input(initial_h);
    if (gates == 4) layer.input(initial_c).input(peepholes);
    return layer.within({5e-6, 1e-5});
  }

  void check() const {
    INFO(text(op_type, " ", direction, " layout ", batch_first, " extras ", extras, " variant ",
              variant));
    const std::vector<Tensor> outputs = expected();
    for (const Activations mode : {Activations::fast, Activations::exact})
      tester().set(options::activations, mode).expect(outputs);
  }
};

TEST_CASE("recurrent layers, in each direction and layout") {
  for (const char* op_type : {"RNN", "GRU", "LSTM"}) {
    for (const char* direction : {"forward", "reverse", "bidirectional"}) {
      for (int flags = 0; flags < 4; ++flags)
        Layer{op_type, direction, flags % 2 == 1, flags / 2 == 1}.check();
    }
    Layer{.op_type = op_type, .extras = true, .clip = 0.4F}.check();
  }
  for (const char* op_type : {"GRU", "LSTM"})
    Layer{.op_type = op_type, .direction = "bidirectional", .extras = true, .variant = true}
        .check();
}

TEST_CASE("recurrent layers take every activation") {
  Layer{.op_type = "LSTM",
        .direction = "bidirectional",
        .activations = {"HardSigmoid", "Softsign", "ScaledTanh", "Sigmoid", "Elu", "Affine"}}
      .check();
  Layer{.op_type = "GRU", .activations = {"Sigmoid", "LeakyRelu"}}.check();
  for (const char* name : {"Relu", "ThresholdedRelu", "Softplus"})
    Layer{.op_type = "RNN", .activations = {name}}.check();
}

TEST_CASE("each activation that has parameters takes the next of them") {
  const Tensor one = floats({2, 1, 1}, {1, 1});
  const std::vector<std::string> names{"relu", "Affine"};
  node("RNN", 22,
       {{"direction", "bidirectional"},
        {"activations", names},
        {"activation_alpha", std::vector{3.0F}}})
      .input(floats({1, 1, 1}, {2}))
      .input(one)
      .input(one)
      .expect({Tensor{}, floats({2, 1, 1}, {2, 6})});
}

TEST_CASE("math.activations reaches the gates") {
  // Only the exact sigmoid has results this small.
  const Tensor one = floats({1, 1, 1}, {1});
  const auto gate = [&](Activations mode) {
    return node("RNN", 22, {{"activations", std::vector<std::string>{"Sigmoid"}}})
        .set(options::activations, mode)
        .input(floats({1, 1, 1}, {-87}))
        .input(one)
        .input(one);
  };
  gate(Activations::exact).within({0, 2e-7}).expect(floats({1, 1, 1, 1}, {std::exp(-87.0F)}));
  gate(Activations::fast).expect(floats({1, 1, 1, 1}, {0}));
}

TEST_CASE("an empty sequence gives zeros, and a length beyond the input is refused") {
  const Tensor one = floats({1, 1, 1}, {1});
  const auto with_length = [&](int length) {
    return node("RNN")
        .input(one)
        .input(one)
        .input(one)
        .input({})
        .input(Tensor::of<int>({1}, {length}))
        .input(one);
  };
  with_length(0).expect({floats({1, 1, 1, 1}, {0}), floats({1, 1, 1}, {0})});
  CHECK_SAYS(with_length(2).refusal(), "sequence_lens must be from 0 to 1, found 2");
  CHECK_SAYS(node("GRU").input(one).input(one).input(one).refusal(),
             "W must have shape [1, 3, 1], found [1, 1, 1]");
  CHECK_SAYS(node("RNN", 22, {{"activations", std::vector<std::string>{"Swish"}}})
                 .input(one)
                 .input(one)
                 .input(one)
                 .refusal(),
             "found 'Swish'");
}

}  // namespace
}  // namespace tenon::tests
