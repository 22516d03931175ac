// Placement, custom kernels, faults and the cache.
#include <fstream>
#include <tenon/ops/activation/exponential.hpp>
#include <tenon/ops/activation/hard.hpp>
#include <tenon/providers/opencl/kernels.hpp>
#include <tenon/providers/opencl/map.hpp>
#include <thread>

#include "application.hpp"
#include "providers/models.hpp"
#include "temporary_folder.hpp"

namespace tenon::tests {
namespace {

TEST_CASE("a custom CPU operator in the middle splits the model") {
  const Application application;
  SessionBuilder<WithReverse> builder;
  const Tensor x = noise({3, 5});
  const Tensor expected = builder.build(split_network()).run({{"x", x}})[0];
  builder.provider(opencl::provider({.queue = application.queue.get()}));
  const Session session = builder.build(split_network());
  CHECK(placement_of(session) == "opencl cpu opencl opencl");
  expect_close(session.run({{"x", x}})[0], expected, rounding);

  opencl::Binding binding{session};
  const Handle output = application.upload(noise({3, 7}));
  binding.set_input("x", floats_in(application.upload(x), {3, 5}))
      .set_output("y", floats_in(output, {3, 7}));
  CHECK_REFUSED(binding.enqueue(), "the CPU runs 'middle' (Reverse)");
  binding.run();
  expect_close(application.download(output, {3, 7}), expected, rounding);

  builder.set(options::disable_cpu_fallback, true);
  CHECK_REFUSED(builder.build(split_network()), "node 'middle' (test.Reverse)");
}

TEST_CASE("a binding carries an output to an input on the device") {
  GraphBuilder graph;
  graph.input<float>("total", {2})
      .input<float>("x", {2})
      .node("Add", {"total", "x"}, {"next"})
      .output("next");
  opencl::Binding binding{stock().provider("opencl").build(graph.build())};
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
  const Session session = stock().provider("opencl").build(
      graph.node("Reshape", {"a", "dims"}, {"y"}).output("y").build());
  expect_close(session.run({{"x", floats({1, 2}, {1, 2})}})[0], floats({2, 1}, {-1, -2}));
}

struct DeviceReverse : opencl::Like<Reverse> {
  static constexpr std::string_view source = R"(
    kernel void reverse(IN(float, x), OUT(float, y), int count) {
      const int i = get_global_id(0);
      if (i < count) y[y_at + i] = x[x_at + count - 1 - i];
    })";

  struct Kernel : opencl::Kernel {
    static opencl::Commands plan(PlanContext& node) {
      opencl::Commands commands{node};
      const Index count = node.shape(0).count();
      commands.launch({"reverse", {source}}, count, 64, commands.input(0), commands.output(0),
                      count);
      return commands;
    }
  };
};

using DeviceSoftsign = opencl::Map<ops::Softsign, "a / (1 + fabs(a))">;

TEST_CASE("a user's expression joins the epilogue of a product on the device") {
  GraphBuilder builder;
  builder.input<float>("x", {5, 19})
      .initializer("w", noise({19, 21}, 1))
      .node("MatMul", {"x", "w"}, {"a"});
  const Graph graph = builder.node("Elu", {"a"}, {"b"}, {{"alpha", 0.5F}})
                          .node("Tanh", {"b"}, {"y"})
                          .output("y")
                          .build();
  using DeviceElu = opencl::Map<ops::Elu, "a > 0 ? a : {alpha=1} * expm1(a)">;
  const Session session =
      stock().provider(opencl::provider({.kernels = opencl::kernels<DeviceElu>()})).build(graph);
  CHECK(operators_of(session) == "FusedMatMul");
  CHECK(placement_of(session) == "opencl");
  const Tensor x = noise({5, 19});
  expect_close(session.run({{"x", x}})[0], stock().build(graph).run({{"x", x}})[0], rounding);
}

TEST_CASE("a user's OpenCL kernels keep the model whole, with or without a CPU kernel") {
  const ProviderChoice device =
      opencl::provider({.kernels = opencl::kernels<DeviceReverse, DeviceSoftsign>()});
  const Tensor x = noise({3, 5});
  const Tensor expected = SessionBuilder<WithReverse>{}.build(split_network()).run({{"x", x}})[0];
  for (const Session& session :
       {stock().provider(device).build(split_network()),
        SessionBuilder<WithReverse>{}.provider(device).build(split_network())}) {
    CHECK(placement_of(session) == "opencl opencl opencl opencl");
    expect_close(session.run({{"x", x}})[0], expected, rounding);
  }
  GraphBuilder graph;
  graph.input<float>("x", {2}).node("Softsign", {"x"}, {"y"}).output("y");
  const Session session = stock().provider(device).build(graph.build());
  CHECK(placement_of(session) == "opencl");
  expect_close(session.run({{"x", floats({2}, {1, -3})}})[0], floats({2}, {0.5, -0.75}), rounding);
}

TEST_CASE("a kernel that does not compile is reported with its node and the compiler's words") {
  GraphBuilder graph;
  graph.input<float>("x", {2}).node({"Softsign", {"x"}, {"y"}, {}, "gate"}).output("y");
  const std::string error = error_of([&] {
    stock()
        .provider(
            opencl::provider({.kernels = opencl::kernels<opencl::Map<ops::Softsign, "oops">>()}))
        .build(graph.build());
  });
  CHECK_SAYS(error, "node 'gate' (Softsign): OpenCL cannot compile");
  CHECK_SAYS(error, "oops");
}

TEST_CASE("an index out of range fails its run, and not the next") {
  GraphBuilder graph;
  graph.input<Index>("i", {2}).initializer("table", floats({3}, {5, 6, 7})).output("y");
  graph.node({"Gather", {"table", "i"}, {"y"}, {}, "lookup"});
  const Session session = stock().provider("opencl").build(graph.build());
  CHECK_REFUSED(session.run({{"i", list({0, 3})}}), "'lookup' (Gather): an index is out of range");
  expect_close(session.run({{"i", list({-1, 0})}})[0], floats({2}, {7, 5}));
  opencl::Binding binding{session};
  binding.set_input("i", list({INT64_MIN, 0})).enqueue();
  CHECK_REFUSED(binding.wait(), "an index is out of range");
  binding.set_input("i", list({1, 2})).run();
  expect_close(binding.download("y"), floats({2}, {6, 7}));
}

TEST_CASE("an input that decides shapes must be on the host, for a run not to wait") {
  const Application application;
  GraphBuilder graph;
  graph.input<float>("x", {6}).input<Index>("shape", {2}).output("y");
  graph.node("Reshape", {"x", "shape"}, {"r"}).node("Softmax", {"r"}, {"y"});
  opencl::Binding binding{application.builder().build(graph.build())};
  binding.set_input("x", floats({6}, {1, 1, 1, 1, 1, 1}))
      .set_input("shape", list({3, 2}))
      .enqueue();
  expect_close(binding.download("y"), floats({3, 2}, {0.5, 0.5, 0.5, 0.5, 0.5, 0.5}), rounding);
  binding.set_input("shape", {application.upload(list({6, 1})).get(), type_of<Index>, {2}});
  CHECK_REFUSED(binding.enqueue(), "input 'shape' decides shapes");
  binding.run();
  expect_close(binding.download("y"), floats({6, 1}, {1, 1, 1, 1, 1, 1}), rounding);
}

TEST_CASE("threads share a session, with changing shapes") {
  const Session session = stock().provider("opencl").build(small_network());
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

TEST_CASE("a second start compiles nothing, and a stale or damaged cache is rebuilt") {
  const TemporaryFolder folder;
  const std::string cache = folder / "network.ctx";
  const SessionBuilder<Stock> builder = stock().provider("opencl", {{"tiles", "registers"}});
  const auto compiles = [&] { return compiles_to_run(builder, small_network(), cache); };
  const int all = compiles();
  CHECK(all > 2);
  CHECK(compiles() == 0);

  const auto size = static_cast<std::streamoff>(std::filesystem::file_size(cache));
  std::fstream{cache, std::ios::in | std::ios::out}.seekp(size - 9).write("damaged", 7);
  CHECK(compiles() == 1);
  CHECK(compiles() == 0);
  std::filesystem::resize_file(cache, 30);
  CHECK(compiles() == all);

  CHECK(compiles_to_run(builder, small_network("n", 1), cache) == all);
  CHECK(compiles() == all);
  CHECK(compiles_to_run(stock().provider("opencl", {{"tiles", "local"}}), small_network(), cache) >
        2);
  CHECK_REFUSED(compiles_to_run(builder, small_network(), folder / "absent/network.ctx"), "absent");
}

}  // namespace
}  // namespace tenon::tests
