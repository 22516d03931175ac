#include <random>
#include <tenon/kernel/engine.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

// Lists the operators that run.
struct RunList : Tracer {
  void record(const TraceSpan& span) override {
    if (span.category == "node") runs += text(span.detail, " ");
  }

  std::string runs;
};

// Every value is [4, 6, 4], so any two can meet.
Graph random_views(std::mt19937& generator) {
  GraphBuilder graph;
  graph.input<float>("x", {4, 6, 4})
      .initializer("same", list({4, 6, 4}))
      .initializer("square", noise({4, 6, 6}));
  std::vector<std::string> names{"x"};
  const auto pick = [&] {
    return names[generator() % 2 == 0 ? names.size() - 1 : generator() % names.size()];
  };
  int lists = 0;
  const auto given = [&](const Position& values) {
    graph.initializer(text("list", ++lists), list(values));
    return text("list", lists);
  };
  for (int i = 0; i < 10; ++i) {
    const std::string a = pick();
    const std::string y = text("v", i);
    const auto axis = static_cast<Index>(generator() % 3);
    switch (generator() % 10) {
      case 0: graph.node("Transpose", {a}, {y}); break;
      case 1:
        graph.node("Reshape",
                   {a, given(std::array<Position, 3>{{{2, 12, 4}, {4, 2, 12}, {8, 3, 4}}}[axis])},
                   {y + "r"});
        graph.node("Transpose", {y + "r"}, {y + "t"}, {{"perm", {1, 0, 2}}})
            .node("Reshape", {y + "t", "same"}, {y});
        break;
      case 2:
        graph.node("Slice", {a, given({-1}), given({-99}), given({axis}), given({-1})}, {y});
        break;
      case 3:
        graph.node("Slice", {a, given({2}), given({3}), given({axis})}, {y + "s"})
            .node("Expand", {y + "s", "same"}, {y});
        break;
      case 4:
        graph.node("Split", {a}, {y + "a", y + "b"}, {{"axis", axis}, {"num_outputs", 2}});
        graph.node("Neg", {y + "b"}, {y + "n"})
            .node("Concat", {y + "n", y + "a"}, {y}, {{"axis", axis}});
        break;
      case 5:
        // Two parts of one buffer that overlap.
        graph.node("Concat", {a, pick()}, {y + "c"}, {{"axis", 0}})
            .node("Slice", {y + "c", given({0}), given({4})}, {y + "a"});
        graph.node("Slice", {y + "c", given({1}), given({5})}, {y + "b"})
            .node("Sub", {y + "b", y + "a"}, {y});
        break;
      case 6: graph.node("MatMul", {"square", a}, {y}); break;
      case 7: graph.node("Tanh", {a}, {y}); break;
      default: graph.node("Add", {a, pick()}, {y});
    }
    names.push_back(y);
  }
  return graph.output(names.back()).output(pick()).build();
}

TEST_CASE("random chains of views give what copies give") {
  std::mt19937 generator{1};
  const std::vector<NamedTensor> inputs{{"x", noise({4, 6, 4})}};
  for (int trial = 0; trial < 300; ++trial) {
    INFO(trial);
    const Graph graph = random_views(generator);
    const Outputs found =
        (trial % 3 == 0 ? stock().threads(3).parallel() : stock()).build(graph).run(inputs);
    const Outputs expected =
        stock().set(options::optimize, Optimize::none).build(with_all_outputs(graph)).run(inputs);
    for (Index i = 0; i < found.size(); ++i) CHECK_NOTHROW(expect_close(found[i], expected[i]));
  }
}

// One layer of a decoder.
Graph decoder() {
  GraphBuilder graph;
  graph.input<float>("new", {2, "tokens", 3})
      .input<float>("past", {2, "length", 3})
      .output("y")
      .output("present");
  graph.node("Concat", {"past", "new"}, {"present"}, {{"axis", -2}})
      .node("Transpose", {"present"}, {"keys"}, {{"perm", {0, 2, 1}}});
  return graph.node("MatMul", {"new", "keys"}, {"s"})
      .node("Softmax", {"s"}, {"p"})
      .node("MatMul", {"p", "present"}, {"y"})
      .build();
}

TEST_CASE("a transpose that its reader absorbs never runs") {
  const auto tracer = std::make_shared<RunList>();
  stock().tracer(tracer).build(decoder()).run(
      {{"new", noise({2, 1, 3})}, {"past", noise({2, 4, 3})}});
  CHECK(tracer->runs == "Concat FusedAttention ");
}

TEST_CASE("a carried cache gives what a fed one gives, as it outgrows its room and starts afresh") {
  const Session session = stock().build(decoder());
  Binding binding = session.bind();
  binding.carry("present", "past");
  for (const Index start : {0, 5}) {
    Tensor past = noise({2, start, 3});
    binding.set_input("past", past);
    for (int step = 0; step < 70; ++step) {
      const Tensor tokens = noise({2, step % 9 == 8 ? 0 : 1 + step % 2, 3}, step);
      const Outputs expected = session.run({{"new", tokens}, {"past", past}});
      binding.set_input("new", tokens).run();
      INFO(step);
      CHECK_NOTHROW(expect_close(binding.output("y"), expected[0]));
      if (step % 4 == 0) CHECK_NOTHROW(expect_close(binding.output("present"), expected[1]));
      if (step == 20) CHECK_REFUSED(binding.set_input("new", noise({3, 1, 3})), "new");
      past = expected[1];
    }
  }
}

TEST_CASE(
    "a state that two outputs extend, or that decides a shape, is right whichever is carried") {
  for (const char* carried : {"a", "b"}) {
    for (const bool decides_shape : {false, true}) {
      GraphBuilder graph;
      graph.input<Index>("new", {2, 1}).input<Index>("past", {2, "length"}).output("a").output("b");
      graph.node("Concat", {"past", "new"}, {"a"}, {{"axis", 1}})
          .node("Concat", {"past", "new", "new"}, {"b"}, {{"axis", 1}});
      if (decides_shape) {
        graph.initializer("last", list({-1}))
            .initializer("end", list({99}))
            .node("Slice", {"a", "last", "end", "last"}, {"column"});
        graph.node("Reshape", {"column", "last"}, {"dims"})
            .node("ConstantOfShape", {"dims"}, {"c"})
            .output("c");
      }
      const Session session = stock().build(graph.build());
      Tensor past = ints({2, 1}, {7, 8});
      Binding binding = session.bind();
      binding.carry(carried, "past").set_input("past", past);
      for (Index step = 1; step < 5; ++step) {
        const Tensor column = ints({2, 1}, {1, step});
        const Outputs expected = session.run({{"new", column}, {"past", past}});
        binding.set_input("new", column).run();
        for (Index i = 0; i < expected.size(); ++i)
          CHECK_NOTHROW(expect_close(binding.output(i), expected[i]));
        past = expected[carried];
      }
    }
  }
}

// Notes where its input is.
struct Locate {
  static constexpr auto schema =
      tenon::schema("Locate", opsets(1, 1), domain("test"), input<float>("X", Arg::strided),
                    output<Index>("address"));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    static void run(RunContext& /*context*/, In<float> x, Out<Index> address) {
      address[0] = reinterpret_cast<std::intptr_t>(x.data());
    }
  };
};

TEST_CASE("a carried cache moves only when its room doubles") {
  GraphBuilder graph;
  graph.opset("test", 1)
      .input<float>("new", {2, 1, 3})
      .input<float>("past", {2, "length", 3})
      .output("address")
      .output("present");
  graph.node("Concat", {"past", "new"}, {"present"}, {{"axis", 1}})
      .node({"Locate", {"present"}, {"address"}, {}, "", "test"});
  KernelTable kernels = Stock::table();
  kernels.add(Engine<Locate>::table().entries());
  Binding binding = Session{graph.build(), kernels}.bind();
  binding.carry("present", "past")
      .set_input("past", noise({2, 0, 3}))
      .set_input("new", noise({2, 1, 3}));
  Position moves;
  for (Index length = 1, last = 0; length <= 200; ++length) {
    binding.run();
    const Index address = binding.output("address").to_vector<Index>()[0];
    if (std::exchange(last, address) != address) moves.push_back(length);
  }
  CHECK(moves == Position{1, 33, 65, 129});
}

TEST_CASE("grouped-query attention gives the same with its cache carried as with it fed") {
  GraphBuilder graph;
  graph.opset("com.microsoft", 1).input<float>("x", {1, "steps", 64});
  graph.input<float>("past_k", {1, 2, "past", 8}).input<float>("past_v", {1, 2, "past", 8});
  graph.input<std::int32_t>("last", {1}).input<std::int32_t>("total", {});
  graph.node({"GroupQueryAttention",
              {"x", "", "", "past_k", "past_v", "last", "total"},
              {"y", "k", "v"},
              {{"num_heads", 4}, {"kv_num_heads", 2}},
              "",
              "com.microsoft"});
  const Session session = stock().build(graph.output("y").output("k").output("v").build());
  CHECK(operators_of(session) == "CachedAttention");

  Tensor k = noise({1, 2, 0, 8});
  Tensor v = k;
  Binding binding = session.bind();
  binding.set_input("past_k", k).set_input("past_v", v);
  binding.carry("k", "past_k").carry("v", "past_v");
  for (std::int32_t total = 5; total < 40; ++total) {
    const Tensor x = noise({1, total == 5 ? 5 : 1, 64}, total);
    const Tensor last = Tensor::of<std::int32_t>({1}, {total - 1});
    const Outputs fed = session.run(
        {{"x", x}, {"past_k", k}, {"past_v", v}, {"last", last}, {"total", Tensor::scalar(total)}});
    binding.set_input("x", x)
        .set_input("last", last)
        .set_input("total", Tensor::scalar(total))
        .run();
    expect_close(binding.output("y"), fed[0]);
    k = fed[1];
    v = fed[2];
  }
  expect_close(binding.output("k"), k);
}

}  // namespace
}  // namespace tenon::tests
