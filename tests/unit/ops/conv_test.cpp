#include "convolution.hpp"

namespace tenon::tests {
namespace {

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

TEST_CASE("narrow groups, at each width that has a routine of its own and across several vectors") {
  for (const Index taps : {1, 3, 5, 7}) {
    for (const Index stride : {1, 2}) {
      const Geometry g{{3, 19}, {2, taps}, {1, stride}, {1, 1}, {1, taps / 2, 0, taps - 1}};
      check_conv(g, 2, 21, 1, 1, true, g.attributes());
    }
  }
  const Geometry g{{3, 10}, {3, 3}, {1, 1}, {1, 1}, {1, 1, 1, 1}};
  for (const Position& kind : {Position{9, 4, 4}, Position{5, 3, 8}, Position{19, 2, 2},
                               Position{3, 8, 8}, Position{7, 1, 4}})
    check_conv(g, 1, kind[0], kind[1], kind[2], true, g.attributes());
}

TEST_CASE("Winograd with both tiles, at every edge, and with more tiles than a block holds") {
  struct Case {
    Index batch, channels, filters;
    Position image, pads;
    const char* variant;
  };
  for (const Case& c : {Case{1, 3, 5, {1, 1}, {1, 1, 1, 1}, "winograd-2"},
                        Case{1, 17, 33, {5, 6}, {0, 2, 1, 0}, "winograd-2"},
                        Case{2, 19, 17, {13, 11}, {1, 0, 1, 3}, "winograd-4"},
                        Case{3, 2, 3, {37, 35}, {1, 1, 1, 1}, "winograd-4"}}) {
    const Geometry g{c.image, {3, 3}, {1, 1}, {1, 1}, c.pads};
    const Tensor x = noise(Geometry::with(c.batch, c.channels, g.input), 1);
    const Tensor w = noise({c.filters, c.channels, 3, 3}, 2);
    const Tensor bias = noise({c.filters}, 3);
    KernelTester tester = node("Conv", 21, g.attributes());
    tester.input(x).weights(w).input(bias).set(options::conv_algorithm, ConvAlgorithm::winograd);
    tester.within({5e-5}).expect(convolved(g, x, w, bias, 1));
    CHECK_SAYS(tester.describe().variant, c.variant);
  }
}

TEST_CASE("conv.algorithm picks Winograd where it pays, and says where it cannot apply") {
  const auto describe = [](Index channels, ConvAlgorithm algorithm, Index stride = 1) {
    return node("Conv", 21, {{"strides", {stride, stride}}})
        .input(noise({1, channels, 18, 18}))
        .weights(noise({32, channels, 3, 3}))
        .set(options::conv_algorithm, algorithm)
        .describe();
  };
  CHECK_SAYS(describe(32, ConvAlgorithm::automatic).variant, "winograd");
  CHECK(describe(3, ConvAlgorithm::automatic).variant.find("winograd") == std::string::npos);
  CHECK(describe(32, ConvAlgorithm::direct).variant.find("winograd") == std::string::npos);
  CHECK_SAYS(describe(32, ConvAlgorithm::winograd, 2).unmet, "without strides");
}

TEST_CASE("ConvTranspose adds each input pixel's window to the output") {
  std::mt19937 generator{5};
  const std::vector<Position> kinds{{1, 3, 5}, {2, 2, 17}, {5, 1, 1}};
  for (int trial = 0; trial < 36; ++trial) {
    // Its output is this convolution's input.
    Geometry g = Geometry::random(generator, 1 + trial / 3 % 3);
    g.strides.back() = 1 + trial % 4;
    const Index groups = kinds[trial % 3][0];
    const Index channels = kinds[trial % 3][1];
    const Index filters = kinds[trial % 3][2];
    const Tensor x = noise(Geometry::with(1 + trial % 2, groups * channels, g.output()), 1);
    const Tensor w = noise(Geometry::with(groups * channels, filters, g.kernel), 2);
    const Tensor bias = trial % 5 == 0 ? Tensor{} : noise({groups * filters}, 3);
    const Shape shape = Geometry::with(x.shape()[0], groups * filters, g.input);
    Tensor y =
        tabulate(shape, [&](const Position& p) { return bias.defined() ? at(bias, {p[1]}) : 0; });
    for_each_position(x.shape(), [&](const Position& p) {
      g.for_each_tap(p, [&](Position target, const Position& tap) {
        Position weight{p[1], 0};
        weight.insert(weight.end(), tap.begin(), tap.end());
        for (; weight[1] < filters; ++weight[1]) {
          target[1] = p[1] / channels * filters + weight[1];
          Index flat = 0;
          for (Index axis = 0; axis < shape.rank(); ++axis)
            flat = flat * shape[axis] + target[axis];
          y.mutable_view<float>()[flat] += static_cast<float>(at(x, p) * at(w, weight));
        }
      });
    });
    Position extra;
    for (Index i = 0; i < g.axes(); ++i)
      extra.push_back(
          (g.input[i] + g.pads[i] + g.pads[g.axes() + i] - (g.kernel[i] - 1) * g.dilations[i] - 1) %
          g.strides[i]);
    INFO(trial);
    node("ConvTranspose", 21, g.attributes())
        .attributes({{"group", groups}, {"output_padding", extra}})
        .input(x)
        .weights(w)
        .input(bias)
        .within({2e-5})
        .expect(y);
  }
  CHECK_SAYS(node("ConvTranspose").input(noise({1, 2, 3})).input(noise({3, 1, 1})).refusal(),
             "expects 3 channels, but X has 2");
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

TEST_CASE("depthwise windows, square and dilated, on images narrower and wider than a tile") {
  for (const Index taps : {3, 5, 7}) {
    for (const Position& step : {Position{1, 1}, Position{2, 1}, Position{1, 2}}) {
      for (const Index width : {1, 7, 18}) {
        const Index pad = taps / 2 * step[1];
        const Geometry g{
            {5, width}, {taps, taps}, {step[0], step[0]}, {step[1], step[1]}, {pad, pad, pad, pad}};
        check_conv(g, 1, width == 7 ? 40 : 17, 1, 1, true, g.attributes());
      }
    }
  }
}

TEST_CASE("Conv to few filters runs its vectors along the windows") {
  const Geometry image{{5, 7}, {3, 3}, {1, 1}, {2, 1}, {1, 1, 1, 1}};
  const Geometry signal{{190}, {67}, {3}, {1}, {4, 0}};
  for (const Index filters : {1, 2, 3, 4}) {
    check_conv(image, 2, 1, 19, filters, true, image.attributes());
    check_conv(image, 1, 2, 101, filters, false, image.attributes());
    check_conv(signal, 1, 1, filters, filters, true, signal.attributes());
  }
  CHECK_SAYS(node("Conv").input(noise({1, 32, 9})).weights(noise({1, 32, 7})).describe().variant,
             "dots");
}

}  // namespace
}  // namespace tenon::tests
