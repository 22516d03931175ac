// A two-layer network as typed calls, from the headers alone: no graph, no protobuf, no library.
#include <cstdio>
#include <tenon/kernel/call.hpp>
#include <tenon/ops/activation/relu.hpp>
#include <tenon/ops/activation/softmax.hpp>
#include <tenon/ops/linear/gemm.hpp>
#include <tenon/ops/linear/matmul.hpp>
#include <tenon/ops/math/arithmetic.hpp>

namespace {

using namespace tenon;

constexpr std::array<float, 2> input_values{1, -2};
constexpr std::array<float, 6> first_weights{1, 0, -1, 0.5, -1, -1};
constexpr std::array<float, 3> first_bias{0.5, -1, 0};
constexpr std::array<float, 6> second_weights{1, -1, 0.5, 0, -1, 1};
constexpr std::array<float, 2> second_bias{0.25, 0};

struct Network {
  TensorView<const float> x = view(input_values, {1, 2});
  TensorView<const float> w1 = view(first_weights, {2, 3});
  TensorView<const float> b1 = view(first_bias);
  TensorView<const float> w2 = view(second_weights, {3, 2});
  TensorView<const float> b2 = view(second_bias);

  void by_direct_calls(const TensorView<float>& hidden, const TensorView<float>& y) const {
    call<ops::MatMul>(x, w1, hidden);
    call<ops::Add>(hidden, b1, hidden);
    call<ops::Relu>(hidden, hidden);
    call<ops::Gemm>(hidden, w2, b2, y);
    call<ops::Softmax>({.attributes = {{"axis", 1}}}, y, y);
  }

  // All that allocates comes first, and the weights are packed once.
  void by_prepared_calls(const TensorView<float>& hidden, const TensorView<float>& y) const {
    auto first = prepare<ops::Gemm>({}, x, constant(w1), b1, hidden);
    auto relu = prepare<ops::Relu>({}, hidden, hidden);
    auto second = prepare<ops::Gemm>({}, hidden, constant(w2), b2, y);
    auto softmax = prepare<ops::Softmax>({}, y, y);

    first(x, constant(w1), b1, hidden);
    relu(hidden, hidden);
    second(hidden, constant(w2), b2, y);
    softmax(y, y);
  }
};

}  // namespace

int main() try {
  std::array<float, 3> hidden{};
  std::array<float, 2> y{};
  const auto show = [&](const char* how) {
    std::printf("%s: %.4f %.4f\n", how, y[0], y[1]);
    y = {};
  };
  const Network network;
  network.by_direct_calls(view(hidden, {1, 3}), view(y, {1, 2}));
  show("direct");
  network.by_prepared_calls(view(hidden, {1, 3}), view(y, {1, 2}));
  show("prepared");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
