#include <tenon/kernel/engine.hpp>
#include <tenon/ops/activation/relu.hpp>
#include <tenon/ops/activation/smooth.hpp>
#include <tenon/ops/math/arithmetic.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

// A Relu that can be told from the built-in one.
template <int First, int Last>
struct MarkedRelu {
  static constexpr auto schema = tenon::schema("Relu", opsets(First, Last), input("X", "T"),
                                               output("Y", "T"), constraint("T", types<float>));
  static constexpr auto shape = same_shape_as_input;

  template <class T>
  struct Kernel {
    void run(RunContext& /*context*/, In<T> /*x*/, Out<T> y) const {
      std::fill(y.begin(), y.end(), 42);
    }
  };
};

// Reports what its constructor was told.
struct Probe {
  static constexpr Option<int> level{"test.level", 1, "Added to the variant"};

  static constexpr auto schema =
      tenon::schema("Probe", opsets(1, 1), domain("test"), input<float>("X"), output<float>("Y"),
                    attribute<Ints>("list"));
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto options = uses(level);

  struct Kernel {
    explicit Kernel(const KernelInfo& info) {
      const OptionalIn<float> constant = info.constant<float>(0);
      info.report_variant(
          text(info.attribute<Ints>("list"), " ", info.fixed_shape(0).value_or(Shape{}), " ",
               constant ? static_cast<int>(constant->value()) : -1, " ", info.config()[level]));
    }
    void run(RunContext& /*context*/, In<float> x, Out<float> y) const { y[0] = x[0]; }
  };
};

template <class Kernels>
KernelTester on(const char* op_type, Index opset = 21) {
  return {Kernels::table(), op_type, opset};
}

TEST_CASE("an engine holds just its operators") {
  using Small = Engine<ops::Relu>;
  on<Small>("Relu").input(floats({2}, {-1, 2})).expect(floats({2}, {0, 2}));
  CHECK_SAYS(on<Small>("Sigmoid").input(noise({1})).refusal(), "not in this engine");
  CHECK(on<Small::with<ops::Sigmoid>>("Sigmoid").input(noise({1})).refusal().empty());
}

TEST_CASE("an engine can be narrowed to some types") {
  using Narrow = Engine<ops::Add, ops::Sigmoid>::only<Index>;
  on<Narrow>("Add").input(list({1})).input(list({2})).expect(list({3}));
  CHECK_SAYS(on<Narrow>("Add").input(noise({1})).input(noise({1})).refusal(), "T in {int64}");
  CHECK(Narrow::table().entries().size() == 1);
  CHECK(Engine<Only<ops::Add, float, double>>::table().entries()[0]->kernels.size() == 2);
}

TEST_CASE("kernels of one operator may share an engine if their opsets or types differ") {
  using Mixed = Engine<Only<ops::Relu, double>, MarkedRelu<6, 27>, MarkedRelu<1, 5>>;
  on<Mixed>("Relu").input(floats({1}, {-1})).expect(floats({1}, {42}));
  on<Mixed>("Relu", 5).input(floats({1}, {-1})).expect(floats({1}, {42}));
  on<Mixed>("Relu").input(Tensor::scalar(-1.0)).expect(Tensor::scalar(0.0));
}

TEST_CASE("a replacement wins only where it applies") {
  using Replaced = Engine<ops::Relu, Replace<MarkedRelu<14, 21>>>;
  on<Replaced>("Relu").input(floats({1}, {-1})).expect(floats({1}, {42}));
  on<Replaced>("Relu", 22).input(floats({1}, {-1})).expect(floats({1}, {0}));
  on<Replaced>("Relu").input(list({-1})).expect(list({0}));
}

TEST_CASE("a fusion does not swallow a replaced operator") {
  const KernelTable built_in = Stock::table();
  const KernelTable own = Engine<Replace<MarkedRelu<14, 21>>>::table();
  GraphBuilder graph;
  graph.input<float>("x", {1, 1, 1, 1}).initializer("w", noise({1, 1, 1, 1}));
  graph.node("Conv", {"x", "w"}, {"c"}).node("Relu", {"c"}, {"y"}).output("y");
  const Session session{graph.build(),
                        {{built_in.entries(), own.entries()}, {}, {TENON_BUILT_ISAS}}};
  CHECK(session.run({{"x", noise({1, 1, 1, 1})}})[0].to_vector<float>()[0] == 42);
}

TEST_CASE("a constructor sees attributes, shapes, constants and the final options") {
  const auto probe = [] {
    return KernelTester{Engine<Probe>::table(), "Probe", 1, "test"}.attributes({{"list", {4, 5}}});
  };
  CHECK(probe().weights(floats({1}, {7})).describe().variant == "[4, 5] [1] 7 1");
  CHECK(probe().input(floats({1}, {7})).set(Probe::level, 3).describe().variant ==
        "[4, 5] [1] -1 3");
  CHECK_REFUSED(SessionBuilder<Engine<Probe>>{}.set("test.levl", "2"),
                "Did you mean 'test.level'?");
}

TEST_CASE("a pinned option is set, and cannot be set otherwise") {
  using Exact = Engine<ops::Sigmoid>::pin<options::activations, Activations::exact>;
  CHECK_SAYS(on<Exact>("Sigmoid").input(noise({1})).describe().variant, "exact");
  CHECK(on<Exact>("Sigmoid")
            .input(noise({1}))
            .set(options::activations, Activations::exact)
            .refusal()
            .empty());
  CHECK_SAYS(
      on<Exact>("Sigmoid").input(noise({1})).set(options::activations, Activations::fast).refusal(),
      "pins math.activations to exact");
}

}  // namespace
}  // namespace tenon::tests
