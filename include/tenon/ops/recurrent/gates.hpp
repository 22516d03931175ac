// The activations of recurrent layers.
#pragma once

#include <cctype>
#include <tenon/compute/activations.hpp>
#include <tenon/compute/map.hpp>
#include <tenon/kernel/operator.hpp>
#include <utility>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

struct GateFunction {
  enum class Kind : std::uint8_t {
    sigmoid,
    tanh,
    relu,
    softsign,
    softplus,
    leaky_relu,
    thresholded_relu,
    elu,
    affine,
    scaled_tanh,
    hard_sigmoid
  };

  Kind kind;
  float alpha;
  float beta;
  float clip;
};

// values = function(clamp(values, -clip, clip))
template <Activations Mode>
struct GateRow {
  template <class V>
  static void run(const GateFunction* function, compute::Lane<V>* values, Index count) {
    using enum GateFunction::Kind;
    const V alpha = function->alpha;
    const V beta = function->beta;
    const V clip = function->clip;
    const auto apply = [&](const auto& formula) {
      compute::for_each_vector<V>(count, [&](Index i, auto access) {
        access.store(formula(compute::clamp(access.load(values + i), -clip, clip)), values + i);
      });
    };
    switch (function->kind) {
      case sigmoid: return apply([](V x) { return compute::sigmoid<Mode>(x); });
      case tanh:
      case scaled_tanh: return apply([&](V x) { return alpha * compute::tanh<Mode>(beta * x); });
      case relu: return apply([](V x) { return max(x, 0); });
      case softsign: return apply([](V x) { return x / (abs(x) + 1); });
      case softplus: return apply([](V x) { return compute::softplus<Mode>(x); });
      case leaky_relu: return apply([&](V x) { return select(x < 0, alpha * x, x); });
      case thresholded_relu: return apply([&](V x) { return select(x < alpha, 0, x); });
      case elu:
        return apply([&](V x) {
          return select(x < 0, alpha * (compute::exp_nonpositive(min(x, 0)) - 1), x);
        });
      case affine: return apply([&](V x) { return fma(alpha, x, beta); });
      case hard_sigmoid:
        return apply([&](V x) { return compute::clamp<V>(fma(alpha, x, beta), 0, 1); });
    }
  }
};

// y = a * b + c, where `c` may be null and `y` may be any of them.
struct MultiplyAddRow {
  template <class V>
  static void run(const compute::Lane<V>* a, const compute::Lane<V>* b, const compute::Lane<V>* c,
                  compute::Lane<V>* y, Index count) {
    compute::for_each_vector<V>(count, [&](Index i, auto access) {
      access.store(fma(access.load(a + i), access.load(b + i), c ? access.load(c + i) : V{0}),
                   y + i);
    });
  }
};

// Reads `activations` and the attributes that go with it. Each function that has parameters takes
// the next alpha and beta, or else its ONNX operator's defaults.
inline std::vector<GateFunction> read_gate_functions(const NodeView& node,
                                                     std::span<const std::string_view> defaults,
                                                     Index directions) {
  struct Known {
    std::string_view name;
    int parameters;
    float alpha;
    float beta;
  };
  // In the order of `GateFunction::Kind`.
  constexpr std::array<Known, 11> known{{{"Sigmoid", 0, 1, 1},
                                         {"Tanh", 0, 1, 1},
                                         {"Relu", 0, 1, 1},
                                         {"Softsign", 0, 1, 1},
                                         {"Softplus", 0, 1, 1},
                                         {"LeakyRelu", 1, 0.01F, 0},
                                         {"ThresholdedRelu", 1, 1, 0},
                                         {"Elu", 1, 1, 0},
                                         {"Affine", 2, 1, 0},
                                         {"ScaledTanh", 2, 1, 1},
                                         {"HardSigmoid", 2, 0.2F, 0.5F}}};
  const auto names = node.attribute<Strings>("activations");
  const Index needed = directions * std::ssize(defaults);
  // RNN's own default lists two, whatever the direction, and exporters copy it.
  const bool is_rnn_default = defaults.size() == 1 && names.size() == 2;
  if (!names.empty() && std::ssize(names) != needed && !is_rnn_default) {
    fail("attribute 'activations' must have ", needed, " names, found ", names.size());
  }
  const float clip = node.attribute("clip", compute::greatest<float>);
  if (!(clip > 0)) fail("attribute 'clip' must be positive, found ", clip);
  auto alphas = node.attribute<Floats>("activation_alpha");
  auto betas = node.attribute<Floats>("activation_beta");
  const auto take = [](Floats& list, bool wanted, float fallback) {
    return wanted && !list.empty() ? std::exchange(list, list.subspan(1)).front() : fallback;
  };

  std::vector<GateFunction> functions;
  for (Index i = 0; i < needed; ++i) {
    const std::string_view name = names.empty() ? defaults[i % std::ssize(defaults)] : names[i];
    const auto found = std::find_if(known.begin(), known.end(), [&](const Known& one) {
      return std::equal(
          name.begin(), name.end(), one.name.begin(), one.name.end(),
          [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
    });
    if (found == known.end()) {
      std::string listed;
      for (const Known& one : known) append_item(listed, one.name);
      fail("attribute 'activations' takes ", listed, "; found ", Quoted{name});
    }
    functions.push_back({static_cast<GateFunction::Kind>(found - known.begin()),
                         take(alphas, found->parameters >= 1, found->alpha),
                         take(betas, found->parameters == 2, found->beta), clip});
  }
  return functions;
}

}  // namespace detail

}  // namespace tenon::ops::inline TENON_ABI
