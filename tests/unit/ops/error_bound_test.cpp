// The contract of every fast algorithm: an output's error is small against the magnitudes in its
// own sum, whatever lies outside its window.
#include "convolution.hpp"

namespace tenon::tests {
namespace {

enum class Flaw : std::uint8_t { none, not_a_number, infinity, outliers, holes, holes_by_channel };

Tensor with_flaw(const Shape& shape, Flaw flaw, int seed) {
  std::mt19937 generator(seed);
  const Tensor base = noise(shape, seed);
  const auto is_in_hole = [&](const Position& p, Index shift) {
    return (p[2] + shift) / 4 % 2 == 0 && (p[3] + seed) / 5 % 2 == 0;
  };
  return tabulate(shape, [&](const Position& p) -> double {
    const bool is_hit = generator() % (shape.count() / 4) == 0;
    switch (flaw) {
      case Flaw::none: break;
      case Flaw::not_a_number: return is_hit ? nan : at(base, p);
      case Flaw::infinity: return is_hit ? inf : at(base, p);
      case Flaw::outliers: return at(base, p) * (is_hit ? std::pow(10, 2 + generator() % 34) : 1);
      case Flaw::holes: return is_in_hole(p, 0) ? 0 : at(base, p);
      case Flaw::holes_by_channel: return p[1] == 0 && is_in_hole(p, seed) ? 0 : at(base, p);
    }
    return at(base, p);
  });
}

Tensor magnitudes(const Tensor& x) {
  return tabulate(x.shape(), [&](const Position& p) { return std::fabs(at(x, p)); });
}

// Counts the outputs that break the contract.
Index faults_in(const Tensor& found, const Tensor& exact, const Tensor& bounds) {
  Index faults = 0;
  for (Index i = 0; i < exact.size(); ++i) {
    const float y = found.view<float>()[i];
    const float wanted = exact.view<float>()[i];
    const bool is_right = std::isfinite(wanted)
                              ? std::fabs(y - wanted) <= 2e-5 * bounds.view<float>()[i]
                          : std::isnan(wanted) ? std::isnan(y)
                                               : y == wanted;
    faults += is_right ? 0 : 1;
  }
  return faults;
}

// Dense filters; one that reads a single channel; ones that read a single tap; and small weights.
Tensor filters_of_kind(const Shape& shape, int kind) {
  const Tensor dense = noise(shape, 7);
  return tabulate(shape, [&](const Position& p) {
    if (kind == 1 && p[0] == 2 && p[1] > 0) return 0.0;
    if (kind == 2 && p[2] + p[3] > 0) return 0.0;
    return at(dense, p) * (kind == 3 && p[0] % 2 == 0 ? 1e-9 : 1);
  });
}

TEST_CASE("a convolution's error is small against the magnitudes in each output's own sum") {
  int seed = 0;
  for (const Position& image : {Position{5, 6}, Position{14, 19}}) {
    for (int flaw = 0; flaw <= static_cast<int>(Flaw::holes_by_channel); ++flaw) {
      for (int kind = 0; kind < 4; ++kind, ++seed) {
        const Geometry g{image, {3, 3}, {1, 1}, {1, 1}, {1, seed % 3, 1, 1}};
        const Tensor x = with_flaw(Geometry::with(1, 17, image), static_cast<Flaw>(flaw), seed);
        const Tensor w = filters_of_kind({5, 17, 3, 3}, kind);
        const Tensor exact = convolved(g, x, w, {}, 1);
        const Tensor bounds = convolved(g, magnitudes(x), magnitudes(w), {}, 1);
        GraphBuilder builder;
        builder.input<float>("x", {1, 17, image[0], image[1]}).initializer("w", w).output("y");
        const Graph graph = builder.node("Conv", {"x", "w"}, {"y"}, g.attributes()).build();
        for (const Isa isa : usable_isas()) {
          for (const ConvAlgorithm algorithm : {ConvAlgorithm::winograd, ConvAlgorithm::direct}) {
            const Session session = stock()
                                        .threads(1 + seed % 3)
                                        .set(options::isa, isa)
                                        .set(options::conv_algorithm, algorithm)
                                        .build(graph);
            INFO(text("seed ", seed, ", ", isa));
            CHECK(faults_in(session.run({{"x", x}})[0], exact, bounds) == 0);
          }
        }
      }
    }
  }
}

TEST_CASE("a tile that is computed directly has the same epilogue") {
  GraphBuilder builder;
  builder.input<float>("x", {2, 16, 14, 19}).output("y");
  builder.initializer("w", noise({16, 16, 3, 3})).initializer("b", noise({16}));
  builder.node("Conv", {"x", "w", "b"}, {"first"}, {{"pads", {1, 1, 1, 1}}});
  builder.node("Conv", {"x", "w"}, {"second"}, {{"pads", {1, 1, 1, 1}}});
  builder.node("Relu", {"first"}, {"rectified"}).node("Add", {"rectified", "second"}, {"sum"});
  const Graph graph = builder.node("HardSwish", {"sum"}, {"y"}).build();
  const std::vector<NamedTensor> inputs{{"x", with_flaw({2, 16, 14, 19}, Flaw::holes, 1)}};
  const Session session = stock().build(graph);
  CHECK_SAYS(session.nodes().at(1).variant, "winograd");
  const Session plain = stock()
                            .set(options::optimize, Optimize::none)
                            .set(options::conv_algorithm, ConvAlgorithm::direct)
                            .build(graph);
  expect_close(session.run(inputs)[0], plain.run(inputs)[0], {1e-4});
}

TEST_CASE("a NaN reaches only the outputs whose windows hold it") {
  Tensor x = noise({1, 8, 12, 12});
  x.mutable_view<float>()[6 * 12 + 6] = nan;
  const auto spoilt = [&](const char* op_type, const std::vector<Tensor>& weights,
                          const Attributes& attributes) {
    GraphBuilder builder;
    std::vector<std::string> inputs{"x"};
    for (const Tensor& w : weights) {
      inputs.push_back(w.defined() ? text("w", inputs.size()) : "");
      if (w.defined()) builder.initializer(inputs.back(), w);
    }
    builder.input<float>("x", {1, 8, 12, 12}).node(op_type, inputs, {"y"}, attributes).output("y");
    const auto y = stock().build(builder.build()).run({{"x", x}})[0].to_vector<float>();
    return std::count_if(y.begin(), y.end(), [](float value) { return std::isnan(value); });
  };
  CHECK(spoilt("ConvTranspose", {noise({8, 2, 3, 3})}, {{"strides", {2, 2}}}) == 2 * 9);
  CHECK(spoilt("Conv", {noise({8, 1, 3, 3})}, {{"group", 8}}) == 9);
  CHECK(spoilt("Conv", {noise({8, 2, 3, 3})}, {{"group", 4}}) == 2 * 9);
  CHECK(spoilt("AveragePool", {}, {{"kernel_shape", {3, 3}}}) == 9);
  CHECK(spoilt("Resize", {{}, {}, list({1, 8, 4, 4})}, {{"mode", "linear"}, {"antialias", 1}}) ==
        4);
}

}  // namespace
}  // namespace tenon::tests
