// This program is built without any of what it loads.
#include <tenon/runtime/plugin.hpp>

#include "providers/models.hpp"

namespace tenon::tests {
namespace {

SessionBuilder<Stock> with_sample() { return stock().plugin(load_plugin(SAMPLE_PLUGIN)); }

Graph one_node(const char* op_type, const char* domain = "") {
  GraphBuilder graph;
  graph.opset("sample", 1).input<float>("x", {"n"}).output("y");
  return graph.node({op_type, {"x"}, {"y"}, {}, "only", domain}).build();
}

TEST_CASE("a plug-in's operators and providers get the session's final options and threads") {
  CHECK_REFUSED(stock().build(one_node("Report", "sample")), "sample.Report");
  SessionBuilder<Stock> builder = with_sample().provider("witness");
  builder.threads(3).set("sample.gain", "2.5");
  expect_close(builder.build(one_node("Report", "sample")).run({{"x", floats({1}, {2})}})[0],
               floats({2}, {5, 3}));
  expect_close(builder.build(one_node("Abs")).run({{"x", floats({2}, {0, 0})}})[0],
               floats({2}, {3, 2.5}));
}

TEST_CASE("a plug-in's pass runs, and can be switched off") {
  const Tensor x = floats({1}, {1.5});
  expect_close(with_sample().build(one_node("Floor")).run({{"x", x}})[0], floats({1}, {2}));
  expect_close(with_sample()
                   .set(options::disable_passes, "floors_to_ceilings")
                   .build(one_node("Floor"))
                   .run({{"x", x}})[0],
               floats({1}, {1}));
}

TEST_CASE("limits and deadlines hold inside a plug-in, on every thread") {
  for (const int threads : {1, 2}) {
    const Session session = with_sample()
                                .threads(threads)
                                .set("memory.limit_bytes", "1M")
                                .build(one_node("Hog", "sample"));
    CHECK_NOTHROW(session.run({{"x", floats({1}, {1000})}}));
    CHECK_REFUSED(session.run({{"x", floats({1}, {2e6})}}),
                  "node 'only' (sample.Hog): out of memory");
    const RunOptions soon{.deadline =
                              std::chrono::steady_clock::now() + std::chrono::milliseconds{20}};
    CHECK_THROWS_AS(session.run({{"x", floats({1}, {-1})}}, soon), Cancelled);
  }
}

TEST_CASE("a plug-in may be added twice, but may not clash with what is there") {
  const Plugin plugin = load_plugin(SAMPLE_PLUGIN);
  CHECK_NOTHROW(with_sample().plugin(plugin).build(one_node("Report", "sample")));
  Plugin clashing{"other.so"};
  clashing.providers = {{"witness", {}, nullptr}};
  CHECK_REFUSED(with_sample().plugin(clashing),
                "plug-in other.so: there is a provider 'witness' already");
  const Plugin narrow{"narrow.so", {{plugin.kernels.entries()}, {}, {}}};
  CHECK_REFUSED(stock().plugin(narrow), "the plug-in's ISAS must include it");
}

}  // namespace
}  // namespace tenon::tests
