#include <cmath>

#include "support.hpp"

namespace tenon::tests {
namespace {

KernelTester internal(const std::string& op_type) { return {Stock::table(), op_type, 1, "tenon"}; }

// `adjust(score, position among the scores)` applies the scale and the masks.
Tensor attended(const Shape& shape, const Tensor& q, const Tensor& k, const Tensor& v,
                const std::function<double(double, const Position&)>& adjust) {
  const Index keys = v.shape()[v.shape().rank() - 2];
  std::vector<double> weights(keys);
  return tabulate(shape, [&](const Position& p) {
    const auto with = [&](Index row, Index column) {
      Position other = p;
      other.end()[-2] = row;
      other.back() = column;
      return other;
    };
    const Index query = p.end()[-2];
    if (p.back() == 0) {
      for (Index j = 0; j < keys; ++j) {
        double score = 0;
        for (Index d = 0; d < q.shape().back(); ++d)
          score += at(q, with(query, d)) * at(k, with(d, j));
        weights[j] = adjust(score, with(query, j));
      }
      const double peak = *std::max_element(weights.begin(), weights.end());
      for (double& weight : weights) weight = std::exp(weight - peak);
    }
    double sum = 0;
    double total = 0;
    for (Index j = 0; j < keys; ++j) {
      sum += weights[j] * at(v, with(j, p.back()));
      total += weights[j];
    }
    return sum / total;
  });
}

TEST_CASE("FusedAttention across blocks of queries and chunks of keys") {
  // Heads, queries, depth, keys, values.
  for (const Shape& s : {Shape{1, 1, 1, 1, 1}, Shape{3, 1, 21, 263, 19}, Shape{2, 2, 4, 9, 1},
                         Shape{2, 5, 3, 17, 33}, Shape{1, 77, 2, 531, 3}}) {
    const Tensor q = noise({s[0], s[1], s[2]}, 1, -2, 2);
    const Tensor k = noise({s[0], s[2], s[3]}, 2, -2, 2);
    const Tensor v = noise({s[0], s[3], s[4]}, 3);
    // Later keys score higher, so that each chunk changes the peak.
    const Tensor mask =
        tabulate({s[3]}, [](const Position& p) { return static_cast<double>(p[0]) / 100; });
    INFO(text(s));
    internal("FusedAttention")
        .input(q)
        .input(k)
        .input(v)
        .input(mask)
        .input({})
        .input({})
        .input(floats({}, {0.5}))
        .input({})
        .input({})
        .input(floats({1}, {-2}))
        .within({5e-6})
        .expect(attended({s[0], s[1], s[4]}, q, k, v, [&](double score, const Position& p) {
          return score / -4 + at(mask, p);
        }));
  }
}

TEST_CASE("FusedAttention broadcasts its inputs and masks against each other") {
  const Tensor q = noise({3, 1, 4}, 1);
  const Tensor k = noise({4, 6}, 2);
  const Tensor v = noise({1, 6, 5}, 3);
  const Tensor mask = noise({2, 1, 7, 1}, 4);
  const Tensor condition = tabulate(
      {7, 6}, [](const Position& p) { return (p[0] + p[1]) % 3; }, type_of<bool>);
  for (const Index hides : {0, 1}) {
    internal("FusedAttention")
        .attributes({{"filled_where_true", hides}})
        .input(q)
        .input(k)
        .input(v)
        .input(mask)
        .input(condition)
        .input(floats({}, {-3}))
        .within({2e-6})
        .expect(attended({2, 3, 7, 5}, q, k, v, [&](double score, const Position& p) {
          return (at(condition, p) == static_cast<double>(hides) ? -3 : score) + at(mask, p);
        }));
  }
}

TEST_CASE("FusedAttention on rows that are masked whole, in their first chunk, or hold a NaN") {
  const Tensor q = noise({4, 2}, 1);
  const Tensor k = noise({2, 300}, 2);
  const Tensor v = noise({300, 3}, 3);
  constexpr float lowest = std::numeric_limits<float>::lowest();
  const Tensor mask = tabulate({4, 300}, [](const Position& p) {
    return std::array{-inf, p[1] < 280 ? -inf : 0, lowest, p[1] == 3 ? nan : 0}[p[0]];
  });
  const Tensor y = attended({4, 3}, q, k, v,
                            [&](double score, const Position& p) { return score + at(mask, p); });
  KernelTester tester = internal("FusedAttention");
  tester.input(q).input(k).input(v).input(mask).within({2e-6}).expect(y);
  tester.attributes({{"without_nan", 1}}).expect(tabulate({4, 3}, [&](const Position& p) {
    return p[0] % 3 == 0 ? 0 : at(y, p);
  }));
}

TEST_CASE("FusedMatMul applies each activation once, after all of the depth") {
  const std::vector<std::pair<const char*, double (*)(double)>> activations{
      {"Gelu", [](double x) { return x * std::erfc(-x / std::sqrt(2.0)) / 2; }},
      {"GeluTanh",
       [](double x) {
         return x * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))) / 2;
       }},
      {"Silu", [](double x) { return x / (1 + std::exp(-x)); }},
      {"HardSwish", [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
      {"LeakyRelu", [](double x) { return x < 0 ? x / 4 : x; }}};
  for (std::size_t i = 0; i < activations.size(); ++i) {
    const Index depth = i < 2 ? 800 : 5;
    const Index columns = i < 2 ? 19 : 270;
    const Tensor a = noise({2, 3, depth}, 1);
    const Tensor b = noise({columns, depth}, 2);
    const Tensor bias = noise({columns}, 3);
    const Tensor z = noise(i % 2 == 0 ? Shape{2, 3, columns} : Shape{3, 1}, 4);
    internal("FusedMatMul")
        .attributes({{"activation", activations[i].first},
                     {"slope", 0.25F},
                     {"transB", 1},
                     {"alpha", 0.5F}})
        .input(a)
        .weights(b)
        .input(bias)
        .input(z)
        .within({3e-5})
        .expect(tabulate({2, 3, columns}, [&](const Position& p) {
          double sum = 0;
          for (Index k = 0; k < depth; ++k) sum += at(a, {p[0], p[1], k}) * at(b, {p[2], k});
          return activations[i].second(sum / 2 + at(bias, p) + at(z, p));
        }));
  }
}

TEST_CASE("the fused norms and RMSNormalization") {
  for (const Index length : {1, 5, 83}) {
    const Tensor x = noise({7, length}, 1, 1, 3);
    const Tensor scale = noise({length == 1 ? 4 : length}, 2);
    const auto normal = [&](const Position& p, bool centres) {
      double mean = 0;
      double squares = 0;
      for (Index i = 0; i < length && centres; ++i)
        mean += at(x, {p[0], i}) / static_cast<double>(length);
      for (Index i = 0; i < length; ++i) squares += std::pow(at(x, {p[0], i}) - mean, 2);
      return (at(x, p) - mean) / std::sqrt(squares / static_cast<double>(length) + 1e-5) *
             at(scale, p);
    };
    const Shape shape{7, scale.size()};
    const Tensor rms = tabulate(shape, [&](const Position& p) { return normal(p, false); });
    internal("FusedRmsNorm").input(x).input(scale).within({2e-6}).expect(rms);
    if (length > 1) node("RMSNormalization", 23).input(x).input(scale).within({2e-6}).expect(rms);
    internal("FusedLayerNorm")
        .input(x)
        .input(scale)
        .input(floats({}, {1}))
        .within({2e-6})
        .expect(tabulate(shape, [&](const Position& p) { return normal(p, true) + 1; }));
  }
}

TEST_CASE("FusedAttention passes over the chunks of keys that a causal mask hides") {
  const Tensor q = noise({2, 600, 3}, 1);
  const Tensor k = noise({2, 3, 600}, 2);
  const Tensor v = noise({2, 600, 2}, 3);
  for (const double hidden : {double{-inf}, -1e30, -3.0}) {
    const auto mask = [&](const Position& p) { return p.back() > p.end()[-2] ? hidden : 0; };
    internal("FusedAttention")
        .input(q)
        .input(k)
        .input(v)
        .input(tabulate({600, 600}, mask))
        .within({2e-6})
        .expect(attended({2, 600, 2}, q, k, v,
                         [&](double score, const Position& p) { return score + mask(p); }));
  }
}

}  // namespace
}  // namespace tenon::tests
