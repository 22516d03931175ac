// Placement, the limits of a device, and the cache.
#include <fstream>
#include <tenon/ops/activation/hard.hpp>
#include <tenon/providers/opencl/kernels.hpp>
#include <tenon/providers/opencl/map.hpp>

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

TEST_CASE("a kernel is written with the names in `opencl` too") {
  using Doubling = opencl::Map<ops::Softsign, "2 * a">;
  GraphBuilder graph;
  graph.input<float>("x", {1}).node("Softsign", {"x"}, {"y"}).output("y");
  const Session session = stock()
                              .provider(opencl::provider({.kernels = opencl::kernels<Doubling>()}))
                              .build(graph.build());
  expect_close(session.run({{"x", floats({1}, {3})}})[0], floats({1}, {6}));
}

struct Crowded : opencl::Like<Reverse> {
  struct Kernel : opencl::Kernel {
    static opencl::Commands plan(PlanContext& node) {
      opencl::Commands commands{node};
      commands.launch(
          {"crowded", {"kernel void crowded(OUT(float, y)) { y[y_at] = get_local_size(0); }"}}, 1,
          1 << 20, commands.output(0));
      return commands;
    }
  };
};

TEST_CASE("a kernel that counts on larger groups than the device has is refused") {
  const Session session = stock()
                              .provider(opencl::provider({.kernels = opencl::kernels<Crowded>()}))
                              .build(split_network());
  CHECK_REFUSED(session.run({{"x", noise({3, 5})}}),
                "the kernel needs groups of 1048576 work-items");
}

// It takes three times the largest allocation, so it is run only where that is small.
TEST_CASE("an arena may be larger than one allocation, though a tensor may not" * doctest::skip()) {
  const Application application;
  const auto largest = opencl::detail::query<cl_ulong>(clGetDeviceInfo, application.device,
                                                       CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  REQUIRE(largest <= 1U << 28);
  GraphBuilder graph;
  graph.input<float>("row", {1, 1024})
      .input<float>("column", {"n", 1})
      .initializer("axes", list({1}))
      .output("y");
  graph.node("Add", {"row", "column"}, {"a"})
      .node("Mul", {"row", "column"}, {"b"})
      .node("Sub", {"row", "column"}, {"c"});
  graph.node("Max", {"a", "b", "c"}, {"d"}).node("ReduceMax", {"d", "axes"}, {"y"});
  const Graph model = graph.build();
  const Session session = application.builder().build(model);
  const auto feeds = [&](double share) {
    return std::vector<NamedTensor>{
        {"row", noise({1, 1024})},
        {"column", noise({static_cast<Index>(share * static_cast<double>(largest) / 4096), 1}, 1)}};
  };
  expect_close(session.run(feeds(0.4))[0], stock().build(model).run(feeds(0.4))[0]);
  CHECK_REFUSED(session.run(feeds(1.1)), "the device allocates at most");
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
