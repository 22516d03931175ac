#include <cmath>

#include "convolution.hpp"

namespace tenon::tests {
namespace {

constexpr DataType u8 = type_of<std::uint8_t>;
constexpr DataType s8 = type_of<std::int8_t>;
constexpr DataType s32 = type_of<std::int32_t>;

Tensor bytes(const Shape& shape, int seed, DataType type) {
  return noise(shape, seed, type == s8 ? -128 : 0, type == s8 ? 127 : 255, type);
}

// Powers of two, so that a float rounds nothing and ties are real.
Tensor scales(const Shape& shape, int seed, int exponent) {
  const Tensor steps = noise(shape, seed, 0, 2, s32);
  return tabulate(shape, [&](const Position& p) {
    return std::ldexp(1, exponent + static_cast<int>(at(steps, p)));
  });
}

double saturated(double value, double zero, DataType type) {
  return std::clamp(std::nearbyint(value) + zero, type == s8 ? -128.0 : 0,
                    type == s8 ? 127.0 : 255);
}

KernelTester microsoft(const std::string& op_type) {
  return {Stock::table(), op_type, 1, "com.microsoft"};
}

TEST_CASE("QuantizeLinear and DequantizeLinear by tensor, by axis and by block") {
  const Shape shape{3, 7, 19};
  const Tensor x = tabulate(shape, [whole = noise(shape, 1, -400, 400, s32)](const Position& p) {
    return at(whole, p) / 4;
  });
  for (const DataType type : {u8, s8}) {
    for (const auto& [axis, block] :
         std::vector<std::pair<Index, Index>>{{-1, 0}, {1, 0}, {2, 0}, {1, 3}, {2, 4}}) {
      Shape each = axis < 0 ? Shape{} : block == 0 ? Shape{shape[axis]} : shape;
      if (block > 0) each[axis] = divide_up(shape[axis], block);
      const auto place = [axis = axis, block = block](Position p) {
        if (block == 0) return axis < 0 ? Position{} : Position{p[axis]};
        p[axis] /= block;
        return p;
      };
      const Tensor scale = scales(each, 2, -1);
      const Tensor zero = bytes(each, 3, type);
      const Tensor q = tabulate(
          shape,
          [&](const Position& p) {
            return saturated(at(x, p) / at(scale, place(p)), at(zero, place(p)), type);
          },
          type);
      const Attributes attributes{{"axis", axis}, {"block_size", block}};
      node("QuantizeLinear", 21, attributes).input(x).input(scale).input(zero).expect(q);
      node("DequantizeLinear", 21, attributes)
          .input(q)
          .input(scale)
          .input(zero)
          .expect(tabulate(shape, [&](const Position& p) {
            return (at(q, p) - at(zero, place(p))) * at(scale, place(p));
          }));
    }
  }
  node("QuantizeLinear")
      .input(floats({3}, {nan, inf, -inf}))
      .input(floats({}, {1}))
      .expect(Tensor::of<std::uint8_t>({3}, {0, 255, 0}));
  CHECK_SAYS(node("QuantizeLinear").input(x).input(noise({5})).refusal(),
             "the scale must have shape [7], found [5]");
}

TEST_CASE("DynamicQuantizeLinear takes in zero and the extremes, wherever they are") {
  for (const Index count : {5, 40003}) {
    const Tensor x = tabulate({count}, [&](const Position& p) {
      return p[0] == count - 1 ? 100 : p[0] == 1 ? -27.5 : static_cast<double>(p[0] % 90) / 4;
    });
    node("DynamicQuantizeLinear")
        .input(x)
        .expect(
            {tabulate(
                 {count}, [&](const Position& p) { return saturated(at(x, p) * 2, 55, u8); }, u8),
             floats({}, {0.5}), Tensor::scalar<std::uint8_t>(55)});
  }
  node("DynamicQuantizeLinear")
      .input(floats({1}, {0}))
      .expect({Tensor::of<std::uint8_t>({1}, {0}), floats({}, {1.0F / 255}),
               Tensor::scalar<std::uint8_t>(0)});
}

TEST_CASE("MatMulInteger and QLinearMatMul, with batches and with zero points by line") {
  const std::vector<std::array<Shape, 4>> cases{{{{5, 7}, {}, {7, 19}, {}}},
                                                {{{2, 5, 8}, {5, 1}, {8, 35}, {35}}},
                                                {{{2, 3, 6}, {2, 3, 1}, {6, 4}, {1}}},
                                                {{{2, 1, 3, 9}, {}, {3, 9, 5}, {3, 1, 5}}}};
  for (int trial = 0; trial < 16; ++trial) {
    const auto& [a_shape, a_lines, b_shape, b_lines] = cases[trial / 4];
    const Tensor a = bytes(a_shape, 1, trial % 2 == 0 ? u8 : s8);
    const Tensor b = bytes(b_shape, 2, trial % 4 < 2 ? u8 : s8);
    const Tensor a_zero = bytes(a_lines, 3, a.type());
    const Tensor b_zero = bytes(b_lines, 4, b.type());
    Shape shape = a_shape;
    shape[shape.rank() - 1] = b_shape.back();
    if (b_shape.rank() == 3) shape[1] = b_shape[0];
    const Tensor sums = tabulate(
        shape,
        [&](const Position& p) {
          double sum = 0;
          Position left = p;
          Position right = p;
          for (Index k = 0; k < a.shape().back(); ++k) {
            left.back() = right.end()[-2] = k;
            sum += (at(a, left) - at(a_zero, p)) * (at(b, right) - at(b_zero, p));
          }
          return sum;
        },
        s32);
    INFO(trial);
    node("MatMulInteger").input(a).weights(b).input(a_zero).input(b_zero).expect(sums);
    const Tensor a_scale = scales(a_lines, 5, -4);
    const Tensor b_scale = scales(b_lines, 6, -4);
    const Tensor y_zero = bytes({}, trial, b.type());
    node("QLinearMatMul")
        .input(a)
        .input(a_scale)
        .input(a_zero)
        .weights(b)
        .input(b_scale)
        .input(b_zero)
        .input(floats({}, {8}))
        .input(y_zero)
        .expect(tabulate(
            shape,
            [&](const Position& p) {
              return saturated(at(sums, p) * at(a_scale, p) * at(b_scale, p) / 8, at(y_zero, {}),
                               b.type());
            },
            b.type()));
  }
  CHECK_SAYS(node("MatMulInteger")
                 .input(bytes({2, 3}, 0, u8))
                 .input(bytes({3, 4}, 0, u8))
                 .input({})
                 .input(bytes({3}, 0, u8))
                 .refusal(),
             "b_zero_point must have one element or 4");
}

TEST_CASE("QGemm gives bytes or floats") {
  const Tensor a = bytes({3, 9}, 1, u8);
  const Tensor b = bytes({18, 9}, 2, s8);
  const Tensor b_scale = scales({18}, 3, -5);
  const Tensor c = noise({18}, 4, -999, 999, s32);
  const auto real = [&](const Position& p) {
    double sum = at(c, p);
    for (Index k = 0; k < 9; ++k) sum += (at(a, {p[0], k}) - 100) * at(b, {p[1], k});
    return 0.5 * 0.25 * at(b_scale, p) * sum;
  };
  KernelTester tester = microsoft("QGemm");
  tester.attributes({{"alpha", 0.5F}, {"transB", 1}})
      .input(a)
      .input(floats({}, {0.25}))
      .input(Tensor::scalar<std::uint8_t>(100));
  tester.weights(b)
      .input(b_scale)
      .input(Tensor::scalar<std::int8_t>(0))
      .input(c)
      .expect(tabulate({3, 18}, real));
  tester.input(floats({}, {2})).input(Tensor::scalar<std::uint8_t>(77));
  tester.expect(tabulate(
      {3, 18}, [&](const Position& p) { return saturated(real(p) / 2, 77, u8); }, u8));
}

TEST_CASE("ConvInteger and QLinearConv, plain, grouped and depthwise") {
  std::mt19937 generator{2};
  const std::vector<Position> kinds{{1, 3, 5}, {1, 8, 35}, {3, 2, 3}, {19, 1, 1}, {3, 2, 4}};
  for (int trial = 0; trial < 30; ++trial) {
    const Geometry g = Geometry::random(generator, 1 + trial / 5 % 3);
    const Index groups = kinds[trial % 5][0];
    const Index filters = groups * kinds[trial % 5][2];
    const Tensor x = bytes(Geometry::with(1 + trial % 2, groups * kinds[trial % 5][1], g.input), 1,
                           trial % 3 == 0 ? s8 : u8);
    const Tensor w =
        bytes(Geometry::with(filters, kinds[trial % 5][1], g.kernel), 2, trial % 4 == 0 ? u8 : s8);
    const Shape each = trial % 2 == 0 ? Shape{filters} : Shape{};
    const Tensor x_zero = bytes({}, trial, x.type());
    const Tensor w_zero = bytes(each, 4, w.type());
    const Tensor sums = convolved(
        g, tabulate(x.shape(), [&](const Position& p) { return at(x, p) - at(x_zero, {}); }),
        tabulate(w.shape(), [&](const Position& p) { return at(w, p) - at(w_zero, {p[0]}); }), {},
        groups);
    INFO(trial);
    node("ConvInteger", 21, g.attributes())
        .attributes({{"group", groups}})
        .input(x)
        .weights(w)
        .input(x_zero)
        .weights(w_zero)
        .expect(tabulate(
            sums.shape(), [&](const Position& p) { return at(sums, p); }, s32));
    const Tensor w_scale = scales(each, 5, -6);
    const Tensor bias = noise({filters}, 6, -9999, 9999, s32);
    node("QLinearConv", 21, g.attributes())
        .attributes({{"group", groups}})
        .input(x)
        .input(floats({}, {0.125}))
        .input(x_zero)
        .weights(w)
        .input(w_scale)
        .weights(w_zero)
        .input(floats({}, {4}))
        .input(x_zero)
        .input(bias)
        .expect(tabulate(
            sums.shape(),
            [&](const Position& p) {
              return saturated((at(sums, p) + at(bias, {p[1]})) * at(w_scale, {p[1]}) / 32,
                               at(x_zero, {}), x.type());
            },
            x.type()));
  }
}

TEST_CASE("QLinearAdd broadcasts, and QLinearGlobalAveragePool takes both layouts") {
  for (const DataType type : {u8, s8}) {
    const Tensor a = bytes({2, 4, 37}, 1, type);
    const Tensor zero = bytes({}, 2, type);
    const double z = at(zero, {});
    for (const Shape& shape : {a.shape(), Shape{4, 1}}) {
      const Tensor b = bytes(shape, 3, type);
      microsoft("QLinearAdd")
          .input(a)
          .input(floats({}, {0.5}))
          .input(zero)
          .input(b)
          .input(floats({}, {2}))
          .input({})
          .input(floats({}, {4}))
          .input(zero)
          .expect(tabulate(
              a.shape(),
              [&](const Position& p) {
                return saturated(((at(a, p) - z) / 2 + at(b, p) * 2) / 4, z, type);
              },
              type));
    }
    for (const Index pooled : {1, 2}) {
      Shape shape = a.shape();
      shape[pooled] = 1;
      microsoft("QLinearGlobalAveragePool")
          .attributes({{"channels_last", 2 - pooled}})
          .input(a)
          .input(floats({}, {1}))
          .input(zero)
          .input(floats({}, {2}))
          .input(zero)
          .expect(tabulate(
              shape,
              [&](Position p) {
                double sum = 0;
                for (; p[pooled] < a.shape()[pooled]; ++p[pooled]) sum += at(a, p) - z;
                return saturated(sum / static_cast<double>(2 * a.shape()[pooled]), z, type);
              },
              type));
    }
  }
}

TEST_CASE("MatMulNBits reads its zero points as nibbles or as floats, and checks its sizes") {
  const Tensor a = noise({2, 3, 40}, 1);
  const Tensor b = bytes({5, 3, 8}, 2, u8);
  const Tensor scale = noise({5, 3}, 3);
  const Tensor pairs = bytes({5, 2}, 4, u8);
  const auto nibble = [](double byte, Index i) {
    return static_cast<int>(byte) >> (i % 2 * 4) & 15;
  };
  const Tensor zeros = tabulate({5, 3}, [&](const Position& p) {
    return nibble(at(pairs, {p[0], p[1] / 2}), p[1]);
  });
  const auto product = [&](const Tensor& weights, const Attributes& more) {
    return microsoft("MatMulNBits")
        .attributes({{"K", 40}, {"N", 5}, {"block_size", 16}})
        .attributes(more)
        .input(a)
        .weights(weights)
        .weights(scale);
  };
  for (const Tensor& given : {Tensor{}, pairs, zeros}) {
    product(b, {}).weights(given).within({2e-5}).expect(tabulate({2, 3, 5}, [&](const Position& p) {
      double sum = 0;
      for (Index k = 0; k < 40; ++k) {
        const double zero = given.defined() ? at(zeros, {p[2], k / 16}) : 8;
        sum += at(a, {p[0], p[1], k}) * (nibble(at(b, {p[2], k / 16, k % 16 / 2}), k) - zero) *
               at(scale, {p[2], k / 16});
      }
      return sum;
    }));
  }
  CHECK_SAYS(product(b, {{"accuracy_level", 4}}).describe().variant, "int8");
  CHECK_SAYS(product(b, {{"bits", 3}}).refusal(), "'bits' must be 2, 4 or 8, found 3");
  CHECK_REFUSED(product(pairs, {}).describe(), "B must have 120 elements");
}

}  // namespace
}  // namespace tenon::tests
