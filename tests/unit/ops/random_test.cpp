#include <numeric>

#include "support.hpp"

namespace tenon::tests {
namespace {

constexpr Index draws = 40000;

Graph drawing(const std::string& op_type, const std::vector<Tensor>& inputs,
              const Attributes& attributes) {
  GraphBuilder graph;
  std::vector<std::string> names;
  for (const Tensor& input : inputs)
    graph.initializer(names.emplace_back(text("x", names.size())), input);
  return graph.node(op_type, names, {"y"}, attributes).output("y").build();
}

std::vector<double> sample(const Session& session) {
  return testing::detail::as_doubles(session.run({})[0]);
}

std::vector<double> sample(const std::string& op_type, const std::vector<Tensor>& inputs,
                           Attributes attributes) {
  attributes.push_back(op_type == "Dropout" ? Attribute{"seed", 1} : Attribute{"seed", 1.0F});
  return sample(stock().build(drawing(op_type, inputs, attributes)));
}

// Kolmogorov's statistic. For a true sample it is above 2 about once in 1500 seeds.
double misfit(std::vector<double> values, const std::function<double(double)>& share_below) {
  REQUIRE(values.size() == draws);
  std::sort(values.begin(), values.end());
  double worst = 0;
  for (Index i = 0; i < draws; ++i)
    worst = std::max(worst, std::fabs(share_below(values[i]) - static_cast<double>(i) / draws));
  return worst * std::sqrt(draws);
}

// Within four standard deviations.
bool has_share(const std::vector<double>& values, double value, double share) {
  const auto count = static_cast<double>(std::count(values.begin(), values.end(), value));
  return std::fabs(count - share * draws) <= 4 * std::sqrt(draws * share * (1 - share));
}

Tensor filled(double value) {
  return tabulate({draws}, [&](const Position&) { return value; });
}

TEST_CASE("uniform and normal numbers have their distributions") {
  const auto uniform = [](double x) { return (x + 2) / 5; };
  const auto normal = [](double x) { return std::erfc((3 - x) / 2 / std::sqrt(2)) / 2; };
  CHECK(misfit(sample("RandomUniform", {}, {{"shape", {draws}}, {"low", -2.0F}, {"high", 3.0F}}),
               uniform) < 2);
  CHECK(misfit(sample("RandomUniformLike", {filled(0)}, {{"low", -2.0F}, {"high", 3.0F}}),
               uniform) < 2);
  CHECK(misfit(sample("RandomNormal", {}, {{"shape", {draws}}, {"mean", 3.0F}, {"scale", 2.0F}}),
               normal) < 2);
  CHECK(misfit(sample("RandomNormalLike", {filled(0)},
                      {{"mean", 3.0F}, {"scale", 2.0F}, {"dtype", type_of<double>}}),
               normal) < 2);
  const auto coarse =
      sample("RandomUniform", {}, {{"shape", {draws}}, {"dtype", type_of<BFloat16>}});
  CHECK(*std::max_element(coarse.begin(), coarse.end()) < 1);
}

TEST_CASE("neighbouring numbers are independent") {
  const auto x = sample("RandomNormal", {}, {{"shape", {draws}}});
  CHECK(std::fabs(std::inner_product(x.begin() + 1, x.end(), x.begin(), 0.0)) <
        4 * std::sqrt(draws));
}

TEST_CASE("discrete outcomes have their shares") {
  CHECK(has_share(sample("Bernoulli", {filled(0.2)}, {}), 1, 0.2));
  CHECK(has_share(sample("Bernoulli", {filled(0)}, {{"dtype", type_of<bool>}}), 0, 1));
  const auto classes =
      sample("Multinomial", {floats({1, 4}, {100, -inf, 100 + std::log(3.0F), -inf})},
             {{"sample_size", draws}});
  CHECK(has_share(classes, 0, 0.25));
  CHECK(has_share(classes, 2, 0.75));
  CHECK(has_share(classes, 3, 0));
  const auto kept = sample("Dropout", {filled(3), floats({}, {0.25}), Tensor::scalar(true)}, {});
  CHECK(has_share(kept, 0, 0.25));
  CHECK(has_share(kept, 4, 0.75));
}

TEST_CASE("a seed fixes the series of runs, whatever the threads") {
  const auto seeded = [](float seed) {
    return drawing("RandomUniform", {}, {{"shape", {draws}}, {"seed", seed}});
  };
  const Session one = stock().build(seeded(7));
  const Session three = stock().threads(3).build(seeded(7));
  const auto first = sample(one);
  const auto second = sample(one);
  CHECK(first != second);
  CHECK(sample(three) == first);
  CHECK(sample(three) == second);
  CHECK(sample(stock().build(seeded(8))) != first);
  const Graph unseeded = drawing("RandomUniform", {}, {{"shape", {8}}});
  CHECK(sample(stock().build(unseeded)) != sample(stock().build(unseeded)));
}

}  // namespace
}  // namespace tenon::tests
