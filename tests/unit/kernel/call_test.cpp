#include <tenon/kernel/call.hpp>
#include <tenon/ops/activation/relu.hpp>
#include <tenon/ops/cast/cast.hpp>
#include <tenon/ops/linear/gemm.hpp>
#include <tenon/ops/shape/reshape.hpp>
#include <tenon/ops/tensor/concat.hpp>
#include <tenon/ops/tensor/gather.hpp>

#include "allocations.hpp"
#include "headers_only.hpp"
#include "support.hpp"

namespace tenon::tests {
namespace {

TEST_CASE("a typed call binds several constraints, and variadic arguments") {
  const std::vector<double> table{1.5, 2.5, 3.5};
  const std::vector<std::int32_t> ids{2, -3};
  std::vector<double> picked(2);
  call<ops::Gather>(view(table), view(ids), view(picked));
  CHECK(picked == std::vector{3.5, 1.5});

  std::vector<std::int8_t> narrow(2);
  call<ops::Cast>(view(picked), view(narrow));
  CHECK(narrow == std::vector<std::int8_t>{3, 1});

  std::vector<double> joined(6);
  call<ops::Concat>({.attributes = {{"axis", 0}}}, std::array{view(table), view(table)},
                    view(joined));
  CHECK(joined == std::vector{1.5, 2.5, 3.5, 1.5, 2.5, 3.5});
}

TEST_CASE("a typed call checks shapes and attributes, and names the operator") {
  std::vector<float> x(6);
  std::vector<double> y(6);
  CHECK_REFUSED(call<ops::Relu>(view(x, {2, 3}), view(x, {3, 2})),
                "Relu: output Y must have shape [2, 3], found [3, 2]");
  CHECK_REFUSED(call<ops::Relu>({.attributes = {{"axis", 0}}}, view(x), view(x)),
                "unknown attribute 'axis'");
  CHECK_REFUSED(call<ops::Cast>({.attributes = {{"to", type_of<bool>}}}, view(x), view(y)),
                "asks for bool");
  auto relu = prepare<ops::Relu>({}, view(x), view(x));
  CHECK_REFUSED(relu(view(x, {2, 3}), view(x, {2, 3})), "prepared with shape [6]");

  std::vector<Index> shape{3, 2};
  std::vector<float> reshaped(6);
  auto reshape = prepare<ops::Reshape>({}, view(x), view(shape), view(reshaped, {3, 2}));
  shape[0] = 2;
  CHECK_REFUSED(reshape(view(x), view(shape), view(reshaped, {3, 2})), "decides shapes");
}

TEST_CASE("a two-layer network gives the same bits by call and by session, with no allocation") {
  const Tensor x = noise({5, 16});
  const Tensor w1 = noise({16, 33});
  const Tensor b1 = noise({33});
  const Tensor w2 = noise({33, 4});
  std::vector<float> hidden_memory(165);
  std::vector<float> y_memory(20);
  const TensorView<float> hidden = view(hidden_memory, {5, 33});
  const TensorView<float> y = view(y_memory, {5, 4});

  auto first =
      prepare<ops::Gemm>({}, x.view<float>(), constant(w1.view<float>()), b1.view<float>(), hidden);
  auto relu = prepare<ops::Relu>({}, hidden, hidden);
  auto second = prepare<ops::Gemm>({}, hidden, w2.view<float>(), none, y);
  CHECK(first.variant().ends_with("packed"));
  CHECK(!second.variant().ends_with("packed"));
  CHECK(allocations_in([&] {
          first(x.view<float>(), constant(w1.view<float>()), b1.view<float>(), hidden);
          relu(hidden, hidden);
          second(hidden, w2.view<float>(), none, y);
        }) == 0);

  GraphBuilder graph;
  graph.input<float>("x", {5, 16})
      .initializer("w1", w1)
      .initializer("b1", b1)
      .initializer("w2", w2);
  graph.node("Gemm", {"x", "w1", "b1"}, {"a"})
      .node("Relu", {"a"}, {"h"})
      .node("Gemm", {"h", "w2"}, {"y"})
      .output("y");
  const Graph network = graph.build();
  Binding binding = stock().build(network).bind();
  binding.set_input("x", x).run();
  CHECK(allocations_in([&] { binding.run(); }) == 0);
  expect_close(binding.output("y"), y);

  const auto reference = [&](const Position& p) {
    double sum = 0;
    for (Index j = 0; j < 33; ++j) {
      double unit = at(b1, {j});
      for (Index k = 0; k < 16; ++k) unit += at(x, {p[0], k}) * at(w1, {k, j});
      sum += std::max(unit, 0.0) * at(w2, {j, p[1]});
    }
    return sum;
  };
  expect_close(y, tabulate({5, 4}, reference), {1e-5});

  // A unit built from the headers alone shares this program with the linked ones.
  const HeadersOnlyRun alone = run_with_headers_only(network, x);
  expect_close(alone.output, y, {1e-5});
#ifdef __wasm__
  CHECK(alone.isa == Isa::portable);
#else
  CHECK((alone.isa == Isa::sse2 || alone.isa == Isa::neon));
#endif
}

TEST_CASE("a typed call refuses an overlap that its kernel cannot bear, and another constant") {
  std::vector<float> a(5);
  std::vector<float> b(4);
  std::vector<float> c(4);
  const TensorView<float> square{a.data(), {2, 2}};
  const TensorView<float> w = view(b, {2, 2});
  const TensorView<float> y = view(c, {2, 2});
  CHECK_REFUSED(call<ops::Gemm>(square, w, none, square),
                "argument 3, an output, overlaps argument 0");
  CHECK_REFUSED(call<ops::Relu>(square, TensorView<float>{a.data() + 1, {2, 2}}), "overlaps");
  CHECK_NOTHROW(call<ops::Relu>(square, square));
  auto gemm = prepare<ops::Gemm>({}, square, constant(w), none, y);
  CHECK_REFUSED(gemm(square, constant(square), none, y), "not the constant");
}

struct Greeting {
  static constexpr Option<std::string_view> words{"test.words", "", "What to write"};
  static constexpr auto schema = tenon::schema("Greeting", opsets(1, 1), output<std::string>("Y"));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    explicit Kernel(const KernelInfo& info) : kept{info.config()[words]} {}
    void run(RunContext& /*context*/, Out<std::string> y) const { y[0] = kept; }
    std::string_view kept;
  };
};

TEST_CASE("the options of a typed call live as long as its kernel") {
  const std::string words(100, 'w');
  std::string written;
  call<Greeting>({.config = ConfigOptions{}.set(Greeting::words, words)}, TensorView{&written, {}});
  CHECK(written == words);
}

}  // namespace
}  // namespace tenon::tests
