// Partitioning, with a provider that hands its parts to sessions of their own.
#include <random>
#include <set>
#include <tenon/runtime/provider.hpp>

#include "providers/models.hpp"
#include "temporary_folder.hpp"

namespace tenon::tests {
namespace {

class Delegate final : public Provider {
 public:
  Delegate(const ProviderContext& context, std::set<std::string> operators)
      : context_{context}, operators_{std::move(operators)} {}

  bool supports(const Graph& /*graph*/, const Node& node) const override {
    return operators_.contains(node.op_type);
  }

  std::unique_ptr<Partition> compile(Graph part) override {
    return std::make_unique<Part>(stock().threads(context_.threads).build(std::move(part)));
  }

 private:
  struct Part final : Partition {
    explicit Part(Session built) : session{std::move(built)} {}

    void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const override {
      std::vector<NamedTensor> feeds(inputs.size());
      for (std::size_t i = 0; i < inputs.size(); ++i)
        feeds[i] = {session.inputs()[i].name, inputs[i]};
      const Outputs results = session.run(feeds);
      for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = results[i];
    }

    void describe(std::vector<NodeInfo>& nodes) const override {
      for (NodeInfo& node : nodes) node.variant = text("threads=", session.threads());
    }

    Session session;
  };

  const ProviderContext& context_;
  std::set<std::string> operators_;
};

ProviderChoice delegate(std::string name, std::set<std::string> operators) {
  return make_provider<Delegate>(std::move(name), std::move(operators));
}

TEST_CASE("random graphs give the same results however they are shared") {
  const std::array<std::string, 6> operators{"Add", "Sub", "Max", "Tanh", "Neg", "Sin"};
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    GraphBuilder builder;
    builder.input<float>("v0", {"n"}).initializer("v1", noise({3}, 1));
    const unsigned count = 3 + random() % 14;
    for (unsigned i = 2; i < count; ++i) {
      const std::size_t which = random() % operators.size();
      std::vector<std::string> inputs(which < 3 ? 2 : 1);
      for (std::string& input : inputs) input = text("v", random() % i);
      builder.node(operators[which], inputs, {text("v", i)});
      if (i == count - 1 || random() % 4 == 0) builder.output(text("v", i));
    }
    std::array<std::set<std::string>, 2> taken;
    for (std::set<std::string>& some : taken) {
      for (const std::string& name : operators) {
        if (random() % 3 == 0) some.insert(name);
      }
    }
    const Graph graph = builder.build();
    const Session shared =
        stock().provider(delegate("a", taken[0])).provider(delegate("b", taken[1])).build(graph);
    for (const NodeInfo& node : shared.nodes()) {
      CHECK(node.provider == (taken[0].contains(node.op_type)   ? "a"
                              : taken[1].contains(node.op_type) ? "b"
                                                                : "cpu"));
    }
    const Outputs found = shared.run({{"v0", noise({3})}});
    const Outputs expected = stock().build(graph).run({{"v0", noise({3})}});
    for (Index i = 0; i < expected.size(); ++i)
      CHECK_NOTHROW(expect_close(found[i], expected[i], rounding));
  }
}

// It takes Neg, and counts its plans.
struct Negator final : Provider {
  struct Plan final : PartitionPlan {
    explicit Plan(const Shape& shape) : shape{shape} {}
    std::span<const Shape> output_shapes() const override { return {&shape, 1}; }
    void run(RunContext& context, std::span<const Tensor> inputs,
             std::span<Tensor> outputs) const override {
      context.threads().for_ranges(inputs[0].size(), 1, [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i)
          outputs[0].mutable_view<float>()[i] = -inputs[0].view<float>()[i];
      });
    }
    Shape shape;
  };

  struct Part final : PlannedPartition {
    explicit Part(int* plans) : plans{plans} {}
    std::shared_ptr<const PartitionPlan> plan(std::span<const Tensor> inputs) const override {
      ++*plans;
      return std::make_shared<Plan>(inputs[0].shape());
    }
    int* plans;
  };

  Negator(const ProviderContext& /*context*/, int* plans) : plans{plans} {}
  bool supports(const Graph& /*graph*/, const Node& node) const override { return node.is("Neg"); }
  std::unique_ptr<Partition> compile(Graph /*part*/) override {
    return std::make_unique<Part>(plans);
  }
  int* plans;
};

TEST_CASE("a planned part is planned with the nodes around it, and not again in each run") {
  GraphBuilder graph;
  graph.input<float>("x", {"n"})
      .node("Abs", {"x"}, {"a"})
      .node("Neg", {"a"}, {"b"})
      .node("Sub", {"b", "a"}, {"y"})
      .output("y");
  int plans = 0;
  const Session session =
      stock().provider(make_provider<Negator>("negator", &plans)).build(graph.build());
  CHECK(placement_of(session) == "cpu negator cpu");
  expect_close(session.run({{"x", floats({2}, {1, -3})}})[0], floats({2}, {-2, -6}));
  const int after_one_run = plans;
  expect_close(session.run({{"x", floats({2}, {2, 0})}})[0], floats({2}, {-4, 0}));
  CHECK(plans == after_one_run);
  expect_close(session.run({{"x", floats({1}, {5})}})[0], floats({1}, {-10}));
  CHECK(plans > after_one_run);
}

TEST_CASE("a provider sees the session's final settings, whatever the order of the calls") {
  const Session session =
      stock().provider(delegate("a", {"Conv"})).threads(3).build(small_network());
  CHECK(session.nodes().at(0).variant == "threads=3");
}

TEST_CASE("without the CPU to fall back on, every node that is left is listed") {
  SessionBuilder<Stock> builder = stock().set(options::disable_cpu_fallback, true);
  CHECK_REFUSED(builder.build(small_network()), "(Conv): no provider takes it");
  builder.provider(delegate("a", {"Conv", "GlobalAveragePool", "Flatten"}));
  const std::string error = error_of([&] { builder.build(small_network()); });
  CHECK_SAYS(error, "(Relu): no provider takes it");
  CHECK_SAYS(error, "(MatMul): no provider takes it");
  CHECK(error.find("Conv") == std::string::npos);
  CHECK(placement_of(builder.provider(delegate("b", {"Relu", "MatMul"})).build(small_network())) ==
        "a b a a b");
}

TEST_CASE("a part that follows a function takes its output at any shape") {
  GraphBuilder graph;
  graph.input<float>("x", {2}).node("Mish", {"x"}, {"a"}).node("Neg", {"a"}, {"y"}).output("y");
  const Session session = stock().provider(delegate("a", {"Neg"})).build(graph.build());
  expect_close(session.run({{"x", floats({2}, {1, -3})}})[0],
               floats({2}, {-0.8650984F, 0.1456475F}), rounding);
}

TEST_CASE("a provider is offered the nodes of a branch") {
  GraphBuilder yes;
  yes.node("Neg", {"x"}, {"a"}).output("a");
  GraphBuilder no;
  no.node("Abs", {"x"}, {"b"}).output("b");
  GraphBuilder graph;
  graph.input<float>("x", {1}).input<bool>("c", {}).output("y");
  graph.node("If", {"c"}, {"y"},
             {{"then_branch", yes.build_subgraph()}, {"else_branch", no.build_subgraph()}});
  const Session session = stock().provider(delegate("a", {"Neg", "If"})).build(graph.build());
  for (const NodeInfo& node : session.nodes())
    CHECK(node.provider == (node.op_type == "Neg" ? "a" : "cpu"));
  expect_close(session.run({{"x", floats({1}, {2})}, {"c", Tensor::scalar(true)}})[0],
               floats({1}, {-2}));
}

TEST_CASE("a provider that is not built in is refused, with those that are") {
  CHECK_REFUSED(SessionBuilder<WithReverse>{}.provider("opencl"), "this program has cpu. To add");
  CHECK_REFUSED(stock().provider("cpu", {{"device", "0"}}), "expected no options");
}

TEST_CASE("a cache of format version 1 opens, but not under another identity") {
  const TemporaryFolder folder;
  std::filesystem::copy_file(FIXTURES "/programs_v1.ctx", folder / "cache");
  for (const bool is_same : {true, false}) {
    ProgramCache cache;
    cache.open(folder / "cache", is_same ? 7 : 8);
    CHECK(cache.find("first").value_or("none") == (is_same ? "mortise" : "none"));
    CHECK(cache.find("second").value_or("none") == (is_same ? "tenon" : "none"));
  }
}

}  // namespace
}  // namespace tenon::tests
