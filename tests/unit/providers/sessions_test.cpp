// What sessions do alike on every back end: users' kernels, faults, state and threads.
#include <tenon/device/kernels.hpp>
#include <tenon/device/map.hpp>
#include <tenon/ops/activation/exponential.hpp>
#include <tenon/ops/activation/hard.hpp>
#include <thread>

#include "providers/models.hpp"
#include "under_test.hpp"

namespace tenon::tests {
namespace {

const std::string_view name = under_test::kind().name;

TEST_CASE("a binding carries an output to an input on the device") {
  GraphBuilder graph;
  graph.input<float>("total", {2})
      .input<float>("x", {2})
      .node("Add", {"total", "x"}, {"next"})
      .output("next");
  under_test::Binding binding{stock().provider(under_test::provider()).build(graph.build())};
  binding.carry("next", "total")
      .set_input("total", floats({2}, {0, 10}))
      .set_input("x", floats({2}, {1, 2}));
  for (int run = 0; run < 3; ++run) binding.enqueue();
  expect_close(binding.download("next"), floats({2}, {3, 16}));
  binding.set_input("total", floats({2}, {0, 0})).run();
  expect_close(binding.download("next"), floats({2}, {1, 2}));
}

TEST_CASE("a part reads the shape of a value that never leaves it") {
  GraphBuilder graph;
  graph.input<float>("x", {"n", "m"})
      .node("Transpose", {"x"}, {"t"})
      .node("Shape", {"t"}, {"dims"})
      .node("Neg", {"x"}, {"a"});
  const Session session =
      stock()
          .provider(under_test::provider())
          .build(graph.node("Reshape", {"a", "dims"}, {"y"}).output("y").build());
  expect_close(session.run({{"x", floats({1, 2}, {1, 2})}})[0], floats({2, 1}, {-1, -2}));
}

struct DeviceReverse : device::Like<Reverse> {
  static constexpr std::string_view source = R"(
    kernel void reverse(IN(float, x), OUT(float, y), int count) {
      const int i = get_global_id(0);
      if (i < count) y[y_at + i] = x[x_at + count - 1 - i];
    })";

  struct Kernel : device::Kernel {
    static device::Commands plan(PlanContext& node) {
      device::Commands commands{node};
      const Index count = node.shape(0).count();
      commands.launch({"reverse", {source}}, count, 64, commands.input(0), commands.output(0),
                      count);
      return commands;
    }
  };
};

using DeviceSoftsign = device::Map<ops::Softsign, "a / (1 + fabs(a))">;

TEST_CASE("a user's expression joins the epilogue of a product on the device") {
  GraphBuilder builder;
  builder.input<float>("x", {5, 19})
      .initializer("w", noise({19, 21}, 1))
      .node("MatMul", {"x", "w"}, {"a"});
  const Graph graph = builder.node("Elu", {"a"}, {"b"}, {{"alpha", 0.5F}})
                          .node("Tanh", {"b"}, {"y"})
                          .output("y")
                          .build();
  using DeviceElu = device::Map<ops::Elu, "a > 0 ? a : {alpha=1} * expm1(a)">;
  const Session session =
      stock()
          .provider(under_test::provider({.kernels = device::kernels<DeviceElu>()}))
          .build(graph);
  CHECK(operators_of(session) == "FusedMatMul");
  CHECK(placement_of(session) == name);
  const Tensor x = noise({5, 19});
  expect_close(session.run({{"x", x}})[0], stock().build(graph).run({{"x", x}})[0], rounding);
}

TEST_CASE("a user's device kernels keep the model whole, with or without a CPU kernel") {
  const ProviderChoice choice =
      under_test::provider({.kernels = device::kernels<DeviceReverse, DeviceSoftsign>()});
  const Tensor x = noise({3, 5});
  const Tensor expected = SessionBuilder<WithReverse>{}.build(split_network()).run({{"x", x}})[0];
  for (const Session& session :
       {stock().provider(choice).build(split_network()),
        SessionBuilder<WithReverse>{}.provider(choice).build(split_network())}) {
    CHECK(placement_of(session) == text(name, " ", name, " ", name, " ", name));
    expect_close(session.run({{"x", x}})[0], expected, rounding);
  }
  GraphBuilder graph;
  graph.input<float>("x", {2}).node("Softsign", {"x"}, {"y"}).output("y");
  const Session session = stock().provider(choice).build(graph.build());
  CHECK(placement_of(session) == name);
  expect_close(session.run({{"x", floats({2}, {1, -3})}})[0], floats({2}, {0.5, -0.75}), rounding);
}

TEST_CASE("a kernel that does not compile is reported with its node and the compiler's words") {
  GraphBuilder graph;
  graph.input<float>("x", {2}).node({"Softsign", {"x"}, {"y"}, {}, "gate"}).output("y");
  const std::string error = error_of([&] {
    stock()
        .provider(under_test::provider(
            {.kernels = device::kernels<device::Map<ops::Softsign, "oops">>()}))
        .build(graph.build());
  });
  CHECK_SAYS(error, "node 'gate' (Softsign): ");
  CHECK_SAYS(error, "cannot compile the kernel");
  CHECK_SAYS(error, "oops");
}

TEST_CASE("an index out of range fails its run, and not the next") {
  GraphBuilder graph;
  graph.input<Index>("i", {2}).initializer("table", floats({3}, {5, 6, 7})).output("y");
  graph.node({"Gather", {"table", "i"}, {"y"}, {}, "lookup"});
  const Session session = stock().provider(under_test::provider()).build(graph.build());
  CHECK_REFUSED(session.run({{"i", list({0, 3})}}), "'lookup' (Gather): an index is out of range");
  expect_close(session.run({{"i", list({-1, 0})}})[0], floats({2}, {7, 5}));
  under_test::Binding binding{session};
  binding.set_input("i", list({INT64_MIN, 0})).enqueue();
  CHECK_REFUSED(binding.wait(), "an index is out of range");
  binding.set_input("i", list({1, 2})).run();
  expect_close(binding.download("y"), floats({2}, {6, 7}));
}

TEST_CASE("threads share a session, with changing shapes") {
  const Session session = stock().provider(under_test::provider()).build(small_network());
  std::array<Tensor, 4> results;
  {
    std::vector<std::jthread> threads;
    for (Index i = 0; i < 4; ++i) {
      threads.emplace_back([&, i] {
        for (Index n = 12; n >= 0; --n)
          results[i] = session.run({{"x", noise({i + n, 3, 9, 9})}})[0];
      });
    }
  }
  for (Index i = 0; i < 4; ++i)
    expect_close(results[i], on_cpu(small_network(), noise({i, 3, 9, 9})), rounding);
}

TEST_CASE("a launch whose arguments are not the kernel's is refused") {
  struct Careless : device::Like<Reverse> {
    struct Kernel : device::Kernel {
      static device::Commands plan(PlanContext& node) {
        device::Commands commands{node};
        commands.launch({"reverse", {DeviceReverse::source}}, 1, 1, commands.input(0),
                        commands.output(0), 1, 2);
        return commands;
      }
    };
  };
  const Session session =
      stock()
          .provider(under_test::provider({.kernels = device::kernels<Careless>()}))
          .build(split_network());
  CHECK_REFUSED(session.run({{"x", noise({3, 5})}}), "the arguments do not match the kernel's");
}

}  // namespace
}  // namespace tenon::tests
