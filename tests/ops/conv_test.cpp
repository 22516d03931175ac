#include <random>

#include "support.hpp"

namespace tenon::tests {
namespace {

// A window over the spatial axes, with its output size worked out by walking it.
struct Geometry {
  Position input;
  Position kernel;
  Position strides;
  Position dilations;
  Position pads;

  static Geometry random(std::mt19937& generator, Index axes) {
    const auto draw = [&](Index low, Index high) {
      return low + static_cast<Index>(generator() % (high - low + 1));
    };
    Geometry g{{}, {}, {}, {}, Position(2 * axes)};
    for (Index i = 0; i < axes; ++i) {
      g.kernel.push_back(draw(1, 3));
      g.strides.push_back(draw(1, 2));
      g.dilations.push_back(draw(1, 4) / 4 + 1);
      g.pads[i] = draw(0, g.kernel[i] - 1);
      g.pads[axes + i] = draw(0, g.kernel[i] - 1);
      g.input.push_back((g.kernel[i] - 1) * g.dilations[i] + draw(1, i + 1 == axes ? 11 : 3));
    }
    return g;
  }

  Index axes() const { return std::ssize(input); }
  Attributes attributes() const {
    return {
        {"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}};
  }

  static Shape with(Index first, Index second, const Position& rest) {
    Shape shape{first, second};
    shape.append(rest);
    return shape;
  }

  Position output() const {
    Position sizes(axes());
    for (Index i = 0; i < axes(); ++i) {
      while (sizes[i] * strides[i] + (kernel[i] - 1) * dilations[i] <
             pads[i] + input[i] + pads[axes() + i])
        ++sizes[i];
    }
    return sizes;
  }

  // Calls `visit(input position, tap)` for the taps of an output position that are not padding.
  void for_each_tap(const Position& p,
                    const std::function<void(Position, const Position&)>& visit) const {
    for_each_position(Shape{kernel}, [&](const Position& tap) {
      Position source = p;
      for (Index i = 0; i < axes(); ++i) {
        source[i + 2] = p[i + 2] * strides[i] + tap[i] * dilations[i] - pads[i];
        if (source[i + 2] < 0 || source[i + 2] >= input[i]) return;
      }
      visit(source, tap);
    });
  }
};

Tensor convolved(const Geometry& g, const Tensor& x, const Tensor& w, const Tensor& bias,
                 Index groups) {
  const Index filters = w.shape()[0];
  const Index channels = w.shape()[1];
  return tabulate(Geometry::with(x.shape()[0], filters, g.output()), [&](const Position& p) {
    double sum = bias.defined() ? at(bias, {p[1]}) : 0;
    g.for_each_tap(p, [&](Position source, const Position& tap) {
      Position weight{p[1], 0};
      weight.insert(weight.end(), tap.begin(), tap.end());
      for (; weight[1] < channels; ++weight[1]) {
        source[1] = p[1] / (filters / groups) * channels + weight[1];
        sum += at(x, source) * at(w, weight);
      }
    });
    return sum;
  });
}

void check_conv(const Geometry& g, Index batch, Index groups, Index channels, Index filters,
                bool biased, const Attributes& attributes) {
  const Tensor x = noise(Geometry::with(batch, groups * channels, g.input), 1);
  const Tensor w = noise(Geometry::with(groups * filters, channels, g.kernel), 2);
  const Tensor bias = biased ? noise({groups * filters}, 3) : Tensor{};
  INFO(text(x, " * ", w));
  node("Conv", 21, attributes)
      .attributes({{"group", groups}})
      .input(x)
      .weights(w)
      .input(bias)
      .within({5e-5})
      .expect(convolved(g, x, w, bias, groups));
}

TEST_CASE("Conv, plain, grouped and depthwise, in one to three dimensions") {
  std::mt19937 generator{1};
  // Groups, and the channels and filters in each.
  const std::vector<Position> kinds{{1, 3, 5}, {1, 1, 17}, {3, 2, 3},
                                    {4, 1, 2}, {5, 1, 1},  {77, 1, 1}};
  for (int trial = 0; trial < 54; ++trial) {
    const Geometry g = Geometry::random(generator, 1 + trial / 6 % 3);
    const Position& kind = kinds[trial % 6];
    check_conv(g, 1 + trial % 4 / 3, kind[0], kind[1], kind[2], trial % 5 != 0, g.attributes());
  }
}

TEST_CASE("Conv deep enough for several cache blocks, and with no channels") {
  const Geometry g{{4, 5}, {3, 3}, {1, 1}, {1, 1}, {1, 1, 1, 1}};
  for (const Index channels : {0, 50, 131}) check_conv(g, 1, 1, channels, 17, true, g.attributes());
}

TEST_CASE("Conv pads for SAME with strides and dilations") {
  const auto attributes = [](const char* mode) {
    return Attributes{{"auto_pad", mode}, {"strides", {1, 2}}, {"dilations", {3, 1}}};
  };
  check_conv({{5, 6}, {2, 3}, {1, 2}, {3, 1}, {1, 0, 2, 1}}, 1, 1, 2, 3, true,
             attributes("SAME_UPPER"));
  check_conv({{5, 6}, {2, 3}, {1, 2}, {3, 1}, {2, 1, 1, 0}}, 1, 1, 2, 3, true,
             attributes("SAME_LOWER"));
  check_conv({{5, 6}, {2, 3}, {1, 2}, {3, 1}, {0, 0, 0, 0}}, 1, 1, 2, 3, true, attributes("VALID"));
}

TEST_CASE("a 1x1 Conv in bf16 takes strides, padding and an odd depth") {
  const Geometry g{{3, 7}, {1, 1}, {1, 2}, {1, 1}, {1, 0, 0, 1}};
  const auto whole = [](const Tensor& source) {
    return tabulate(source.shape(), [&](const Position& p) { return std::round(at(source, p)); });
  };
  const Tensor x = whole(noise({2, 10, 3, 7}, 1, -9, 9));
  const Tensor w = whole(noise({38, 5, 1, 1}, 2, -9, 9));
  node("Conv", 21, g.attributes())
      .attributes({{"group", 2}})
      .set(options::gemm_precision, Precision::bf16)
      .input(x)
      .weights(w)
      .expect(convolved(g, x, w, {}, 2));
}

TEST_CASE("Conv refuses what does not fit") {
  const auto conv = [](const Attributes& attributes, const Shape& w) {
    return node("Conv", 21, attributes).input(noise({1, 2, 5, 5})).input(noise(w)).refusal();
  };
  CHECK_SAYS(conv({{"strides", {0, 0}}}, {1, 2, 3, 3}), "'strides' must be 2 numbers from 1");
  CHECK_SAYS(conv({}, {1, 3, 3, 3}), "expects 3 channels, but X has 2");
  CHECK_SAYS(conv({}, {1, 2, 7, 3}), "does not fit");
  CHECK_SAYS(conv({{"group", 2}}, {3, 1, 3, 3}), "'group' must divide");
  CHECK_SAYS(conv({{"auto_pad", "SAME"}}, {1, 2, 3, 3}), "must be one of NOTSET");
}

Tensor channels_last(const Tensor& x) {
  Shape shape{x.shape()[0]};
  shape.append(x.shape().dims(2, x.shape().rank()));
  shape.push_back(x.shape()[1]);
  return tabulate(shape, [&](Position p) {
    std::rotate(p.begin() + 1, p.end() - 1, p.end());
    return at(x, p);
  });
}

TEST_CASE("pooling, in both layouts") {
  std::mt19937 generator{2};
  for (int trial = 0; trial < 27; ++trial) {
    const Geometry g = Geometry::random(generator, 1 + trial % 3);
    const int kind = trial / 3 % 3;
    // All negative, so that padding must not win a maximum.
    const Tensor x = noise(Geometry::with(2, trial % 2 == 0 ? 3 : 19, g.input), 0, -2, -1);
    const Tensor y = tabulate(Geometry::with(2, x.shape()[1], g.output()), [&](const Position& p) {
      double peak = -inf;
      double sum = 0;
      double count = 0;
      g.for_each_tap(p, [&](const Position& source, const Position&) {
        peak = std::max(peak, at(x, source));
        sum += at(x, source);
        ++count;
      });
      return kind == 0 ? peak
                       : sum / (kind == 1 ? count : static_cast<double>(Shape{g.kernel}.count()));
    });
    const std::string op_type = kind == 0 ? "MaxPool" : "AveragePool";
    Attributes attributes = g.attributes();
    if (kind == 2) attributes.emplace_back("count_include_pad", 1);
    node(op_type, 21, attributes).input(x).within({1e-6}).expect(y);
    KernelTester{Stock::table(), "ChannelsLast" + op_type, 1, "tenon"}
        .attributes(attributes)
        .input(channels_last(x))
        .within({1e-6})
        .expect(channels_last(y));
  }
}

TEST_CASE("ceil_mode adds no window beyond the input, and does not count the overhang") {
  const Attributes window{
      {"kernel_shape", {3}}, {"strides", {3}}, {"ceil_mode", 1}, {"count_include_pad", 1}};
  node("AveragePool", 11, window)
      .attributes({{"pads", {0, 1}}})
      .input(floats({1, 1, 4}, {3, 3, 3, 4}))
      .expect(floats({1, 1, 2}, {3, 2}));
  node("AveragePool", 11, window)
      .attributes({{"pads", {0, 1}}})
      .input(floats({1, 1, 3}, {3, 3, 3}))
      .expect(floats({1, 1, 1}, {3}));
}

TEST_CASE("MaxPool gives the positions of its maxima, in either order") {
  const Tensor x =
      Tensor::of<std::int8_t>({1, 2, 2, 3}, {1, 9, 2, 3, 4, 9, -5, -6, -7, -1, -8, -2});
  const Tensor y = Tensor::of<std::int8_t>({1, 2, 1, 2}, {9, 9, -1, -2});
  node("MaxPool", 21, {{"kernel_shape", {2, 2}}})
      .input(x)
      .expect({y, ints({1, 2, 1, 2}, {1, 1, 9, 11})});
  node("MaxPool", 21, {{"kernel_shape", {2, 2}}, {"storage_order", 1}})
      .input(x)
      .expect({y, ints({1, 2, 1, 2}, {2, 2, 7, 11})});
}

TEST_CASE("a window just too large gives an empty output, and an empty auto_pad is NOTSET") {
  for (const int stride : {1, 2}) {
    node("AveragePool", 21, {{"kernel_shape", {3}}, {"strides", {stride}}})
        .input(noise({1, 1, 2}))
        .expect(noise({1, 1, 0}));
  }
  node("MaxPool", 21, {{"kernel_shape", {2}}, {"auto_pad", ""}})
      .input(floats({1, 1, 2}, {1, 2}))
      .expect(floats({1, 1, 1}, {2}));
}

}  // namespace
}  // namespace tenon::tests
