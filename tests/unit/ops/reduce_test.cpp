#include "support.hpp"

namespace tenon::tests {
namespace {

// The elements that share a position outside `axes`.
std::vector<double> along(const Tensor& x, const Position& axes, const Position& position) {
  Shape extent = Shape::filled(x.shape().rank(), 1);
  for (const Index axis : axes) extent[axis] = x.shape()[axis];
  std::vector<double> values;
  for_each_position(extent, [&](const Position& offset) {
    Position source = position;
    for (const Index axis : axes) source[axis] = offset[axis];
    values.push_back(at(x, source));
  });
  return values;
}

double sum(const std::vector<double>& values) {
  double total = 0;
  for (const double value : values) total += value;
  return total;
}
double mean(const std::vector<double>& values) {
  return sum(values) / static_cast<double>(values.size());
}
double largest(const std::vector<double>& values) {
  return *std::max_element(values.begin(), values.end());
}
double smallest(const std::vector<double>& values) {
  return *std::min_element(values.begin(), values.end());
}

double variance(std::vector<double> values) {
  const double centre = mean(values);
  for (double& value : values) value = (value - centre) * (value - centre);
  return mean(values);
}

Tensor reduced(const Tensor& x, const Position& axes,
               const std::function<double(const std::vector<double>&)>& reduce, DataType type) {
  Shape shape = x.shape();
  for (const Index axis : axes) shape[axis] = 1;
  return tabulate(
      shape, [&](const Position& p) { return reduce(along(x, axes, p)); }, type);
}

TEST_CASE("reductions take any set of axes") {
  for (const DataType type : {type_of<float>, type_of<double>, type_of<Index>}) {
    const Tensor x = noise({3, 5, 1, 37}, 0, -9, 9, type);
    for (const Position& axes :
         std::vector<Position>{{0}, {1}, {2}, {3}, {0, 3}, {1, 3}, {0, 1}, {0, 1, 2, 3}}) {
      for (const auto& [op_type, reduce] :
           {std::pair<const char*, decltype(&sum)>{"ReduceSum", sum},
            {"ReduceMean", mean},
            {"ReduceMax", largest},
            {"ReduceMin", smallest}}) {
        const Tensor expected = reduced(x, axes, reduce, type);
        node(op_type).input(x).weights(list(axes)).within({1e-4}).expect(expected);
        node(op_type, 12, {{"axes", axes}}).input(x).within({1e-4}).expect(expected);
      }
    }
  }
}

TEST_CASE("reductions share large inputs among threads") {
  const Tensor x = noise({3, 131, 109});
  for (const Index axis : {1, 2})
    node("ReduceSum")
        .input(x)
        .input(list({axis}))
        .within({2e-5})
        .expect(reduced(x, {axis}, sum, x.type()));
}

TEST_CASE("reductions of nothing, over no axes, and of NaN") {
  node("ReduceSum", 21, {{"keepdims", 0}})
      .input(noise({0, 2}))
      .input(list({0}))
      .expect(floats({2}, {0, 0}));
  node("ReduceMax").input(noise({2, 0})).input(list({-1})).expect(floats({2, 1}, {-inf, -inf}));
  node("ReduceSum", 21, {{"noop_with_empty_axes", 1}}).input(list({1, 2})).expect(list({1, 2}));
  node("ReduceMin", 21, {{"keepdims", 0}})
      .input(floats({3}, {1, nan, 0}))
      .expect(floats({}, {nan}));
  CHECK_SAYS(node("ReduceSum").input(noise({2})).input(list({1})).refusal(),
             "expected an axis in [-1, 0], found 1");
}

TEST_CASE("global pooling") {
  const Tensor x = noise({2, 3, 5, 7});
  node("GlobalAveragePool").input(x).within({1e-6}).expect(reduced(x, {2, 3}, mean, x.type()));
  node("GlobalMaxPool").input(x).expect(reduced(x, {2, 3}, largest, x.type()));
}

Tensor softmax(const Tensor& x, const Position& axes, bool logarithm) {
  const auto reference = [&](const Position& p) {
    std::vector<double> row = along(x, axes, p);
    const double peak = largest(row);
    for (double& value : row) value = std::exp(value - peak);
    const double log = at(x, p) - peak - std::log(sum(row));
    return logarithm ? log : std::exp(log);
  };
  return tabulate(x.shape(), reference, x.type());
}

TEST_CASE("Softmax takes one axis, or before opset 13 all from it on") {
  for (const DataType type : {type_of<float>, type_of<double>}) {
    const Tensor x = noise({2, 3, 71}, 0, 990, 1010, type);
    for (const bool logarithm : {false, true}) {
      const char* op_type = logarithm ? "LogSoftmax" : "Softmax";
      const testing::Tolerance tolerance{logarithm ? 1e-6 : 0, 1e-6};
      node(op_type).input(x).within(tolerance).expect(softmax(x, {2}, logarithm));
      node(op_type, 13, {{"axis", 1}})
          .input(x)
          .within(tolerance)
          .expect(softmax(x, {1}, logarithm));
      node(op_type, 11).input(x).within(tolerance).expect(softmax(x, {1, 2}, logarithm));
    }
  }
  node("Softmax")
      .input(floats({3, 2}, {-inf, 0, nan, 1, -inf, -inf}))
      .expect(floats({3, 2}, {0, 1, nan, nan, nan, nan}));
}

TEST_CASE("LayerNormalization broadcasts its scale and bias, and survives a large mean") {
  const Tensor x = noise({2, 3, 37}, 0, 99, 101);
  const auto inverse_deviation = [](const std::vector<double>& row) {
    return 1 / std::sqrt(variance(row) + 1e-5);
  };
  for (const Position& axes : std::vector<Position>{{2}, {1, 2}}) {
    for (const Shape& shape : {Shape{37}, Shape{3, 37}, Shape{2, 1, 1}}) {
      const Tensor scale = noise(shape, 1);
      const Tensor bias = noise({37}, 2);
      const Tensor means = reduced(x, axes, mean, x.type());
      const Tensor factors = reduced(x, axes, inverse_deviation, x.type());
      const Tensor y = tabulate(x.shape(), [&](const Position& p) {
        return (at(x, p) - at(means, p)) * at(factors, p) * at(scale, p) + at(bias, p);
      });
      node("LayerNormalization", 17, {{"axis", axes[0]}})
          .input(x)
          .input(scale)
          .input(bias)
          .within({5e-5})
          .expect({y, means, factors});
    }
  }
  node("LayerNormalization")
      .input(floats({2}, {1, 3}))
      .input(floats({2}, {2, 2}))
      .within({1e-4})
      .expect(floats({2}, {-2, 2}));
  CHECK_SAYS(node("LayerNormalization").input(x).input(noise({36})).refusal(),
             "Scale must broadcast to shape [2, 3, 37], found [36]");
}

TEST_CASE("BatchNormalization, for inference and for training") {
  const Tensor x = noise({3, 2, 19});
  const Tensor scale = noise({2}, 1);
  const Tensor bias = noise({2}, 2);
  const Tensor centre = noise({2}, 3);
  const Tensor spread = noise({2}, 4, 0.5, 2);
  const auto per_channel = [&](double (*measure)(std::vector<double>)) {
    return tabulate({2}, [&](const Position& p) {
      return measure(along(x, {0, 2}, {0, p[0], 0}));
    });
  };
  const auto normalized = [&](const Tensor& m, const Tensor& v) {
    return tabulate(x.shape(), [&](const Position& p) {
      return (at(x, p) - at(m, {p[1]})) / std::sqrt(at(v, {p[1]}) + 1e-5) * at(scale, {p[1]}) +
             at(bias, {p[1]});
    });
  };
  const auto running = [](const Tensor& old, const Tensor& now) {
    return tabulate({2}, [&](const Position& p) { return 0.9 * at(old, p) + 0.1 * at(now, p); });
  };
  KernelTester tester = node("BatchNormalization")
                            .input(x)
                            .input(scale)
                            .input(bias)
                            .input(centre)
                            .input(spread)
                            .within({1e-6});
  tester.expect(normalized(centre, spread));
  CHECK_SAYS(tester.refusal(3), "training_mode");
  const Tensor means = tabulate({2}, [&](const Position& p) {
    return mean(along(x, {0, 2}, {0, p[0], 0}));
  });
  const Tensor variances = per_channel(variance);
  tester.attributes({{"training_mode", 1}})
      .expect({normalized(means, variances), running(centre, means), running(spread, variances)});
}

TEST_CASE("an integer mean is right where its sum overflows") {
  node("ReduceMean")
      .input(Tensor::of({4}, std::vector(4, 1 << 30)))
      .expect(Tensor::of<int>({1}, {1 << 30}));
  node("ReduceMean").input(list({INT64_MIN, INT64_MIN + 2})).expect(list({INT64_MIN + 1}));
}

TEST_CASE("a large constant row normalises to zero") {
  node("LayerNormalization")
      .input(floats({768}, std::vector(768, 1000.1F)))
      .input(floats({1}, {1}))
      .expect(floats({768}, std::vector(768, 0.0F)));
}

TEST_CASE("BatchNormalization with spatial = 0 has parameters for each position") {
  const Tensor ones = floats({1, 2}, {1, 1});
  node("BatchNormalization", 7, {{"spatial", 0}, {"epsilon", 0.0F}})
      .input(floats({2, 1, 2}, {1, 2, 3, 4}))
      .input(floats({1, 2}, {1, 10}))
      .input(ones)
      .input(ones)
      .input(ones)
      .expect(floats({2, 1, 2}, {1, 11, 3, 31}));
}

}  // namespace
}  // namespace tenon::tests
