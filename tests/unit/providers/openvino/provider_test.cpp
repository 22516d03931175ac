// On OpenVINO's CPU device.
#include <tenon/providers/openvino/provider.hpp>

#include "providers/models.hpp"
#include "providers/opencl/application.hpp"
#include "temporary_folder.hpp"

namespace tenon::tests {
namespace {

std::string variant_with(SessionBuilder<Stock> builder, const ProviderOptions& options) {
  return builder.provider("openvino", options).build(small_network()).nodes().at(0).variant;
}

TEST_CASE("a model runs whole, with changing shapes") {
  const Session session =
      stock().provider("openvino").set(options::disable_cpu_fallback, true).build(small_network());
  CHECK(placement_of(session) == "openvino openvino openvino openvino openvino");
  for (const Index n : {1, 3, 1}) {
    const Tensor x = noise({n, 3, 9, 9});
    expect_close(session.run({{"x", x}})[0], on_cpu(small_network(), x), rounding);
  }
}

TEST_CASE("a custom CPU operator in the middle splits the model") {
  SessionBuilder<WithReverse> builder;
  const Tensor x = noise({3, 5});
  const Tensor expected = builder.build(split_network()).run({{"x", x}})[0];
  const Session session = builder.provider(openvino::provider()).build(split_network());
  CHECK(placement_of(session) == "openvino cpu openvino openvino");
  expect_close(session.run({{"x", x}})[0], expected, rounding);
}

TEST_CASE("providers take nodes in the order of preference") {
  GraphBuilder builder;
  builder.input<float>("x", {4}).output("y");
  builder.node("Relu", {"x"}, {"a"}).node("Floor", {"a"}, {"b"}).node("Asin", {"b"}, {"y"});
  const Graph graph = builder.build();
  const Session first = stock().provider("opencl").provider("openvino").build(graph);
  const Session second = stock().provider("openvino").provider("opencl").build(graph);
  CHECK(placement_of(first) == "opencl openvino cpu");
  CHECK(placement_of(second) == "openvino openvino cpu");
  for (const Session& session : {first, second})
    expect_close(session.run({{"x", noise({4})}})[0], on_cpu(graph, noise({4})), rounding);
}

TEST_CASE("a part that OpenVINO refuses goes back to the CPU, unless that is forbidden") {
  GraphBuilder builder;
  builder.input<float>("x", {6}).input<Index>("shape", {"rank"}).output("y");
  const Graph graph = builder.node("Reshape", {"x", "shape"}, {"y"}).build();
  const Session session = stock().provider("openvino").build(graph);
  CHECK(placement_of(session) == "cpu");
  CHECK_SAYS(session.nodes().at(0).unmet, "OpenVINO refuses it");
  expect_close(session.run({{"x", noise({6})}, {"shape", list({3, 2})}})[0],
               noise({6}).with_shape({3, 2}));
  CHECK_REFUSED(stock().provider("openvino").set(options::disable_cpu_fallback, true).build(graph),
                "provider openvino: OpenVINO refuses it");
}

TEST_CASE("the threads are the session's, even if those are set after the provider") {
  const Session session = stock().provider("openvino").threads(2).build(small_network());
  CHECK(session.nodes().at(0).variant == "CPU FP32 threads=2");
  CHECK(variant_with(stock(), {}) == "CPU FP32 threads=1");
  CHECK(variant_with(stock(), {{"num_of_threads", "2"}, {"precision", "ACCURACY"}}) ==
        "CPU ACCURACY threads=2");
}

TEST_CASE("the default precision is FP32 wherever the device has it") {
  using Capabilities = std::vector<std::string>;
  using openvino::detail::default_precision;
  CHECK(default_precision(Capabilities{"FP32", "FP16", "INT8"}) == openvino::Precision::fp32);
  CHECK(default_precision(Capabilities{"FP16", "INT8"}) == openvino::Precision::fp16);
}

TEST_CASE("bad options are refused") {
  CHECK_REFUSED(variant_with(stock(), {{"precision", "FP33"}}), "FP32");
  CHECK_REFUSED(variant_with(stock(), {{"num_of_thread", "1"}}), "num_of_threads");
  CHECK_REFUSED(variant_with(stock(), {{"device_type", "ABACUS"}}), "found 'ABACUS'");
  CHECK_REFUSED(variant_with(stock(), {{"queue", "0x1234"}}), "only the C++ API");
}

TEST_CASE("a context or a queue must be a GPU's, and agree") {
  const Application application;
  const Application stranger;
  const auto build = [](const openvino::Settings& settings) {
    return stock().provider(openvino::provider(settings)).build(small_network());
  };
  openvino::Settings settings{.context = stranger.context.get(), .queue = application.queue.get()};
  CHECK_REFUSED(build(settings), "expected a queue of the given context");
  settings.context = nullptr;
  settings.config.set(openvino::options::device_type, "CPU");
  CHECK_REFUSED(build(settings), "needs device_type GPU, found 'CPU'");
  settings.config.set(openvino::options::device_type, "GPU.99");
  CHECK_REFUSED(build(settings), "found 'GPU.99'");
  CHECK_REFUSED(opencl::Binding{build({})}, "has an OpenCL context");
}

TEST_CASE("a second start compiles nothing") {
  const TemporaryFolder folder;
  const SessionBuilder<Stock> builder = stock().provider("openvino");
  CHECK(compiles_to_run(builder, small_network(), folder / "cache") == 1);
  CHECK(compiles_to_run(builder, small_network(), folder / "cache") == 0);
  CHECK(compiles_to_run(builder, small_network("n", 1), folder / "cache") == 1);
  variant_with(stock(), {{"cache_dir", folder / "own"}});
  CHECK_FALSE(std::filesystem::is_empty(folder / "own"));
}

}  // namespace
}  // namespace tenon::tests
