#include "support.hpp"

namespace tenon::tests {
namespace {

constexpr TypeSet common_types =
    types<float, double, std::int8_t, std::int32_t, Index, std::uint16_t>;

void check_binary(const char* op_type, TypeSet kinds,
                  const std::function<double(double, double)>& function, bool compares = false) {
  const std::vector<std::array<Shape, 3>> cases{{Shape{}, Shape{}, Shape{}},
                                                {Shape{37}, Shape{37}, Shape{37}},
                                                {Shape{3, 19}, Shape{19}, Shape{3, 19}},
                                                {Shape{3, 1}, Shape{2, 1, 17}, Shape{2, 3, 17}},
                                                {Shape{5, 7}, Shape{1}, Shape{5, 7}},
                                                {Shape{2, 0}, Shape{1}, Shape{2, 0}}};
  for (int k = 0; k < kinds.size(); ++k) {
    for (const auto& shapes : cases) {
      const Tensor a = noise(shapes[0], 1, 5, 11, kinds[k]);
      const Tensor b = noise(shapes[1], 2, 1, compares ? 11 : 3, kinds[k]);
      const auto reference = [&](const Position& p) { return function(at(a, p), at(b, p)); };
      node(op_type).input(a).input(b).within({0, 2e-7}).expect(
          tabulate(shapes[2], reference, compares ? type_of<bool> : kinds[k]));
    }
  }
}

TEST_CASE("arithmetic broadcasts") {
  check_binary("Add", common_types, std::plus{});
  check_binary("Sub", common_types, std::minus{});
  check_binary("Mul", common_types, std::multiplies{});
  check_binary("Div", common_types, std::divides{});
  check_binary("Pow", native_float_types | index_types,
               [](double a, double b) { return std::pow(a, b); });
  check_binary("Max", common_types, [](double a, double b) { return std::max(a, b); });
  check_binary("Min", common_types, [](double a, double b) { return std::min(a, b); });
}

TEST_CASE("comparisons broadcast") {
  check_binary("Equal", common_types, std::equal_to{}, true);
  check_binary("Greater", common_types, std::greater{}, true);
  check_binary("GreaterOrEqual", common_types, std::greater_equal{}, true);
  check_binary("Less", common_types, std::less{}, true);
  check_binary("LessOrEqual", common_types, std::less_equal{}, true);
}

TEST_CASE("a broadcast large enough for threads is split in mid-row") {
  const Tensor a = noise({7, 1, 101});
  const Tensor b = noise({53, 101});
  node("Sub").input(a).input(b).expect(
      tabulate({7, 53, 101}, [&](const Position& p) { return at(a, p) - at(b, p); }));
}

TEST_CASE("integers wrap, round toward zero, and refuse a zero divisor") {
  node("Div")
      .input(list({-7, 7, INT64_MIN}))
      .input(list({2, -2, -1}))
      .expect(list({-3, -3, INT64_MIN}));
  node("Add").input(list({INT64_MAX})).input(list({1})).expect(list({INT64_MIN}));
  node("Pow")
      .input(list({3, -1, 2, -1}))
      .input(list({39, -3, -1, -2}))
      .expect(list({4052555153018976267, -1, 0, 1}));
  CHECK_SAYS(node("Div").input(list({1, 2})).input(list({1, 0})).refusal(),
             "node #0 (Div): integer division by zero");
}

TEST_CASE("Pow takes an exponent of another type") {
  const Tensor x = noise({21});
  node("Pow").input(x).input(list({2})).expect(
      tabulate({21}, [&](const Position& p) { return at(x, p) * at(x, p); }));
  node("Pow").input(list({9, 16})).input(floats({}, {0.5})).expect(list({3, 4}));
}

TEST_CASE("Sum, Max and Min take any number of inputs, and keep NaN") {
  const Tensor a = floats({2, 1}, {1, nan});
  const Tensor b = floats({2}, {nan, 5});
  node("Max").input(a).input(b).input(floats({}, {3})).expect(floats({2, 2}, {nan, 5, nan, nan}));
  node("Min").input(a).input(b).expect(floats({2, 2}, {nan, 1, nan, nan}));
  node("Sum").input(b).expect(b);
  node("Sum")
      .input(floats({}, {1}))
      .input(floats({}, {2}))
      .input(floats({3}, {1, 2, 3}))
      .expect(floats({3}, {4, 5, 6}));
}

void check_unary(const KernelTester& tester, double low, double (*function)(double)) {
  for (const DataType type : {type_of<float>, type_of<double>}) {
    for (const Index size : {1, 7, 16, 35}) {
      const Tensor x = noise({size}, 0, low, 4, type);
      KernelTester{tester}
          .input(x)
          .within({1e-7, 3e-7})
          .expect(tabulate(
              {size}, [&](const Position& p) { return function(at(x, p)); }, type));
    }
  }
  KernelTester{tester}.input(floats({1}, {nan})).expect(floats({1}, {nan}));
}

TEST_CASE("functions of one input") {
  check_unary(node("Abs"), -4, [](double x) { return std::fabs(x); });
  check_unary(node("Neg"), -4, [](double x) { return -x; });
  check_unary(node("Sqrt"), 0, [](double x) { return std::sqrt(x); });
  check_unary(node("Reciprocal"), 0.1, [](double x) { return 1 / x; });
  check_unary(node("Exp"), -4, [](double x) { return std::exp(x); });
  check_unary(node("Relu"), -4, [](double x) { return std::max(x, 0.0); });
  check_unary(node("LeakyRelu", 21, {{"alpha", 0.25F}}), -4,
              [](double x) { return x < 0 ? x / 4 : x; });
  check_unary(node("HardSigmoid"), -4,
              [](double x) { return std::clamp(0.2 * x + 0.5, 0.0, 1.0); });
  check_unary(node("HardSwish"), -4,
              [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); });
  check_unary(node("Clip", 10, {{"min", -1.0F}}), -4, [](double x) { return std::max(x, -1.0); });
  node("Abs").input(list({-3, 2})).expect(list({3, 2}));
}

TEST_CASE("Clip takes either limit, defaults to finite ones, and lets the upper one win") {
  const Tensor x = floats({4}, {-inf, 0, 5, nan});
  node("Clip")
      .input(x)
      .input({})
      .input(floats({}, {1}))
      .expect(floats({4}, {std::numeric_limits<float>::lowest(), 0, 1, nan}));
  node("Clip")
      .input(x)
      .input(floats({}, {2}))
      .input(floats({}, {1}))
      .expect(floats({4}, {1, 1, 1, nan}));
  node("Clip").input(list({-5, 5})).input(ints({}, {0})).expect(list({0, 5}));
  CHECK_SAYS(node("Clip").input(x).input(x).refusal(), "a single value");
}

TEST_CASE("boolean operators") {
  const auto bools = [](const std::vector<bool>& values) { return Tensor::of({2, 2}, values); };
  const Tensor a = Tensor::of<bool>({2, 1}, {false, true});
  const Tensor b = Tensor::of<bool>({2}, {false, true});
  node("And").input(a).input(b).expect(bools({false, false, false, true}));
  node("Or").input(a).input(b).expect(bools({false, true, true, true}));
  node("Xor").input(a).input(b).expect(bools({false, true, true, false}));
  node("Not").input(b).expect(Tensor::of<bool>({2}, {true, false}));
  node("IsNaN").input(floats({2}, {inf, nan})).expect(b);
  node("Equal")
      .input(Tensor::of<std::string>({2}, {"a", "b"}))
      .input(Tensor::scalar<std::string>("b"))
      .expect(b);
}

TEST_CASE("each input of Where can supply an axis") {
  const Tensor condition = Tensor::of<bool>({2, 1, 1}, {true, false});
  for (const DataType type : {type_of<float>, type_of<Index>, type_of<std::int8_t>}) {
    const Tensor x = noise({3, 1}, 1, -9, 9, type);
    const Tensor y = noise({5}, 2, -9, 9, type);
    node("Where").input(condition).input(x).input(y).expect(tabulate(
        {2, 3, 5}, [&](const Position& p) { return at(p[0] == 0 ? x : y, p); }, type));
  }
}

TEST_CASE("Cast converts between all the numeric types") {
  constexpr TypeSet kinds = numeric_types | types<bool>;
  for (int from = 0; from < kinds.size(); ++from) {
    for (int to = 0; to < kinds.size(); ++to) {
      const Tensor x = tabulate(
          {3}, [](const Position& p) { return 2.75 * static_cast<double>(p[0]); }, kinds[from]);
      node("Cast", 21, {{"to", kinds[to]}})
          .input(x)
          .expect(tabulate(
              {3}, [&](const Position& p) { return at(x, p); }, kinds[to]));
    }
  }
  node("Cast", 21, {{"to", type_of<bool>}})
      .input(floats({2}, {nan, -0.0F}))
      .expect(Tensor::of<bool>({2}, {true, false}));
  node("Cast", 21, {{"to", type_of<Index>}})
      .input(floats({4}, {nan, inf, -1e30F, -2.9F}))
      .expect(list({0, INT64_MAX, INT64_MIN, -2}));
  // Rounding to float first would make this a tie, and round it down.
  node("Cast", 21, {{"to", type_of<Float16>}})
      .input(Tensor::scalar(1 + 0x1p-11 + 0x1p-40))
      .expect(Tensor::scalar(Float16{1 + 0x1p-10F}));
}

TEST_CASE("Sin and Cos are within 2e-7 for angles of any size") {
  for (const double reach : {2.0, 300.0, 40000.0, 1e30}) {
    const Tensor x = noise({20011}, 1, -reach, reach);
    const auto exact = [&](double (*function)(double)) {
      return tabulate(x.shape(), [&](const Position& p) { return function(at(x, p)); });
    };
    node("Sin").input(x).within({2e-7}).expect(exact(std::sin));
    node("Cos").input(x).within({2e-7}).expect(exact(std::cos));
  }
  node("Sin").input(floats({4}, {0, 1e-30F, inf, nan})).expect(floats({4}, {0, 1e-30F, nan, nan}));
}

TEST_CASE("Log and the inverse trigonometry are within 3 ULP, and rounding is exact") {
  std::vector<float> values{0.0F, -0.0F,       1,          -1,  0.5,  -0.5, 1.5,
                            2.5,  0.49999997F, 8388607.5F, inf, -inf, nan};
  for (std::uint64_t bits = 0x00800000; bits < 0x7f800000; bits += 400'009) {
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    values.push_back(-values.back());
  }
  for (const float value : noise({3001}).to_vector<float>()) values.push_back(value);
  const Tensor x = floats({std::ssize(values)}, values);
  const auto check = [&](const char* op_type, double (*reference)(double), double ulps) {
    node(op_type)
        .input(x)
        .within({0, ulps * 0x1p-23})
        .expect(tabulate(x.shape(), [&](const Position& p) { return reference(at(x, p)); }));
  };
  check("Log", std::log, 3);
  check("Atan", std::atan, 3);
  check("Asin", std::asin, 3);
  check("Acos", std::acos, 3);
  check("Round", std::nearbyint, 0);
  check("Floor", std::floor, 0);
  check("Ceil", std::ceil, 0);
}

TEST_CASE("int32 division is exact at the extremes") {
  const std::vector<std::int32_t> values{INT32_MIN, INT32_MIN + 1, -7,       -1, 1, 3,
                                         46341,     INT32_MAX - 1, INT32_MAX};
  const auto each = [&](const auto& value) {
    return tabulate(
        {9, 9}, [&](const Position& p) { return value(Index{values[p[0]]}, Index{values[p[1]]}); },
        type_of<std::int32_t>);
  };
  node("Div")
      .input(each([](Index a, Index) { return a; }))
      .input(each([](Index, Index b) { return b; }))
      .expect(each([](Index a, Index b) { return static_cast<std::int32_t>(a / b); }));
}

}  // namespace
}  // namespace tenon::tests
