#include <cstdlib>
#include <numbers>

#include "support.hpp"

namespace tenon::tests {
namespace {

struct Function {
  const char* op_type;
  const char* approximate;
  double (*reference)(double);
  double fast_error;
  bool grows;  // so the error is relative to max(1, |x|)
  float low;
  float high;
};

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double gelu_tanh(double x) {
  return x < -100 ? -0.0
                  : x * sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

// The bounds are those that compute/activations.hpp states.
constexpr double exact_ulps = 1;
constexpr std::array<Function, 6> functions{{
    {"Sigmoid", nullptr, sigmoid, 2e-7, false, 0, 1},
    {"Tanh", nullptr, [](double x) { return std::tanh(x); }, 3e-7, false, -1, 1},
    {"Erf", nullptr, [](double x) { return std::erf(x); }, 3e-7, false, -1, 1},
    {"Gelu", "none",
     [](double x) { return x < -100 ? -0.0 : x * std::erfc(-x / std::numbers::sqrt2) / 2; }, 3e-7,
     true, -1, inf},
    {"Gelu", "tanh", gelu_tanh, 3e-7, true, -1, inf},
    {"Softplus", nullptr,
     [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x))); }, 3e-7, true, 0,
     inf},
}};

Binding bind(const char* op_type, const char* approximate, Activations mode, Isa isa) {
  GraphBuilder graph;
  graph.input<float>("x", {"n"}).output("y");
  graph.node(op_type, {"x"}, {"y"},
             approximate != nullptr ? Attributes{{"approximate", approximate}} : Attributes{});
  return stock().set(options::activations, mode).set(options::isa, isa).build(graph.build()).bind();
}

double ulps(float found, double expected) {
  if (found == static_cast<float>(expected) && std::isinf(found)) return 0;
  return std::fabs(found - expected) / std::ldexp(1.0, std::max(std::ilogb(expected), -126) - 23);
}

// Blocks of floats that are not NaN: a sample, or every one if TENON_FULL_SWEEP is set.
void sweep(const std::function<void(const std::vector<float>&)>& visit) {
  const std::uint64_t step = std::getenv("TENON_FULL_SWEEP") != nullptr ? 1 : 16'411;
  std::vector<float> block;
  for (std::uint64_t bits = 0; bits <= UINT32_MAX; bits += step) {
    const auto x = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (!std::isnan(x)) block.push_back(x);
    if (block.size() < 65'536 && bits + step <= UINT32_MAX) continue;
    visit(block);
    block.clear();
  }
}

// The worst of `error(x, y, reference)` for each binding.
template <class Error>
std::vector<double> worst_errors(std::vector<Binding>& bindings, double (*reference)(double),
                                 const Error& error) {
  std::vector<double> worst(bindings.size());
  std::vector<double> expected;
  sweep([&](const std::vector<float>& x) {
    expected.resize(x.size());
    std::transform(x.begin(), x.end(), expected.begin(), reference);
    for (std::size_t k = 0; k < bindings.size(); ++k) {
      bindings[k].set_input("x", view(x)).run();
      const float* y = bindings[k].output(0).view<float>().data();
      for (std::size_t i = 0; i < x.size(); ++i) {
        const double one = y[i] == expected[i] ? 0 : error(k, x[i], y[i], expected[i]);
        worst[k] = std::isnan(one) ? inf : std::max(worst[k], one);
      }
    }
  });
  return worst;
}

void check_bounds(const Function& function) {
  const std::vector<Isa> isas = usable_isas();
  std::vector<Binding> bindings;
  for (const Isa isa : isas) {
    for (const Activations mode : {Activations::exact, Activations::fast})
      bindings.push_back(bind(function.op_type, function.approximate, mode, isa));
  }
  const auto worst = worst_errors(
      bindings, function.reference,
      [&](std::size_t k, float x, float y, double expected) -> double {
        if (y < function.low || y > function.high) return inf;
        return k % 2 == 0
                   ? ulps(y, expected)
                   : std::fabs(y - expected) / (function.grows ? std::max(1.0F, std::fabs(x)) : 1);
      });
  for (std::size_t k = 0; k < isas.size(); ++k) {
    INFO(text(function.op_type, " on ", isas[k]));
    CHECK(worst[2 * k] <= exact_ulps);
    CHECK(worst[2 * k + 1] <= function.fast_error);
  }
}

TEST_CASE("error bounds: Sigmoid") { check_bounds(functions[0]); }
TEST_CASE("error bounds: Tanh") { check_bounds(functions[1]); }
TEST_CASE("error bounds: Erf") { check_bounds(functions[2]); }
TEST_CASE("error bounds: Gelu by erf") { check_bounds(functions[3]); }
TEST_CASE("error bounds: Gelu by tanh") { check_bounds(functions[4]); }
TEST_CASE("error bounds: Softplus") { check_bounds(functions[5]); }

TEST_CASE("error bounds: Exp") {
  std::vector<Binding> bindings;
  for (const Isa isa : usable_isas())
    bindings.push_back(bind("Exp", nullptr, Activations::fast, isa));
  const auto in_ulps = [](std::size_t, float, float y, double expected) {
    return ulps(y, expected);
  };
  for (const double worst : worst_errors(
           bindings, [](double x) { return std::exp(x); }, in_ulps))
    CHECK(worst <= 2);
}

TEST_CASE("activations handle NaN, infinities and signed zero") {
  const std::vector<float> x{nan, inf, -inf, 0.0F, -0.0F};
  for (const Function& function : functions) {
    for (const Isa isa : usable_isas()) {
      for (const Activations mode : {Activations::exact, Activations::fast}) {
        INFO(
            text(function.op_type, " on ", isa, mode == Activations::exact ? ", exact" : ", fast"));
        Binding binding = bind(function.op_type, function.approximate, mode, isa);
        binding.set_input("x", view(x)).run();
        const std::vector<float> y = binding.output(0).to_vector<float>();
        CHECK(std::isnan(y[0]));
        for (std::size_t i = 1; i < x.size(); ++i) {
          const auto expected = static_cast<float>(function.reference(x[i]));
          CHECK((y[i] == expected ||
                 (x[i] == 0 && expected != 0 && std::fabs(y[i] - expected) < 1e-7)));
          CHECK(std::signbit(y[i]) == std::signbit(expected));
        }
      }
    }
  }
}

TEST_CASE("activations of doubles have double accuracy") {
  const Tensor x = noise({37}, 0, -6, 6, type_of<double>);
  for (const Function& function : functions) {
    KernelTester tester = node(function.op_type).input(x).within({1e-15, 1e-13});
    if (function.approximate != nullptr) tester.attributes({{"approximate", function.approximate}});
    tester.expect(tabulate(
        {37}, [&](const Position& p) { return function.reference(at(x, p)); }, type_of<double>));
  }
}

}  // namespace
}  // namespace tenon::tests
