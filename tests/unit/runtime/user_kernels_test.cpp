// Abilities that no built-in operator uses yet, through the public API alone.
#include <set>
#include <tenon/kernel/engine.hpp>
#include <tenon/ops/math/unary.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

struct Collect {
  static constexpr auto schema =
      tenon::schema("Collect", opsets(1, 1), domain("test"), input("items", "T", Arg::variadic),
                    output("list", "T", Arg::sequence), constraint("T", types<float, std::string>));
  static constexpr auto shape = no_shapes;

  template <class T>
  struct Kernel {
    static void run(RunContext& /*context*/, Variadic<In<T>> items, Out<Sequence<T>> list) {
      for (const In<T> item : items) list.value().push_back(item.clone());
    }
  };
};

struct Last {
  static constexpr auto schema =
      tenon::schema("Last", opsets(1, 1), domain("test"), input("list", "T", Arg::sequence),
                    output("item", "T", Arg::late), constraint("T", tensor_types));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    static void run(RunContext& /*context*/, In<Sequence<Any>> list, LateOut<Any> item) {
      item.copy_from(list.value().back());
    }
  };
};

TEST_CASE("a user's kernels can take and give sequences and strings") {
  GraphBuilder graph;
  graph.opset("test", 1)
      .input<std::string>("a", {})
      .input<std::string>("b", {"n"})
      .output("y")
      .output("list");
  graph.node({"Collect", {"a", "b"}, {"list"}, {}, "", "test"})
      .node({"Last", {"list"}, {"y"}, {}, "", "test"});
  Binding binding = SessionBuilder<Engine<Collect, Last>>{}.build(graph.build()).bind();
  const Tensor b = Tensor::of<std::string>({2}, {"p", "q"});
  binding.set_input("a", Tensor::scalar<std::string>("o")).set_input("b", b).run();
  binding.run();
  expect_close(binding.output("y"), b);
  CHECK(binding.output("list").items().size() == 2);
}

// Copies its input if that is positive, and otherwise forgets its output.
struct Careless {
  static inline std::set<const float*> buffers;

  static constexpr auto schema = tenon::schema("Careless", opsets(1, 1), domain("test"),
                                               input<float>("X"), output<float>("Y", Arg::late));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    static void run(RunContext& /*context*/, In<float> x, LateOut<float> y) {
      if (x[0] > 0) buffers.insert(std::copy(x.begin(), x.end(), y.allocate(x.shape())));
    }
  };
};

TEST_CASE("segments pass their tensors on, and a late output must be allocated in every run") {
  GraphBuilder graph;
  graph.opset("test", 1).input<float>("v0", {}).output("v20");
  for (int i = 0; i < 20; ++i)
    graph.node({"Careless", {text("v", i)}, {text("v", i + 1)}, {}, "", "test"});
  const Session session = SessionBuilder<Engine<Careless>>{}.build(graph.build());
  expect_close(session.run({{"v0", floats({}, {7})}})[0], floats({}, {7}));
  CHECK(Careless::buffers.size() == 3);
  CHECK_REFUSED(session.run({{"v0", floats({}, {-1})}}),
                "node #0 (test.Careless): the kernel did not allocate");
}

// A cache with room to grow: each run writes one more element, and copies the rest only if it must.
struct Append {
  static inline int copies = 0;

  static constexpr auto schema =
      tenon::schema("Append", opsets(1, 1), domain("test"), input<float>("past", Arg::reusable),
                    input<Index>("length"), output<float>("present"));
  static constexpr auto shape = same_shape_as_input;

  struct Kernel {
    static void run(RunContext& /*context*/, In<float> past, In<Index> length, Out<float> present) {
      copies += past.data() == present.data() ? 0 : 1;
      copy_elements(past.type(), past.data(), present.data(), past.size());
      present[length.value()] = 1;
    }
  };
};

TEST_CASE("a carried cache grows in place, unless something else still needs the old one") {
  for (const bool read_later : {false, true}) {
    GraphBuilder graph;
    graph.opset("test", 1).input<float>("past", {4}).input<Index>("length", {}).output("present");
    graph.node({"Append", {"past", "length"}, {"present"}, {}, "", "test"});
    if (read_later) graph.node("Neg", {"past"}, {"old"}).output("old");
    Binding binding = SessionBuilder<Engine<Append, ops::Neg>>{}.build(graph.build()).bind();
    const Tensor empty = floats({4}, {0, 0, 0, 0});
    binding.carry("present", "past").set_input("past", empty);
    Append::copies = 0;
    for (Index length = 0; length < 3; ++length)
      binding.set_input("length", ints({}, {length})).run();
    CHECK(Append::copies == (read_later ? 3 : 1));
    const Tensor kept = binding.output("present");
    binding.set_input("length", ints({}, {3})).run();
    expect_close(empty, floats({4}, {0, 0, 0, 0}));
    expect_close(kept, floats({4}, {1, 1, 1, 0}));
    expect_close(binding.output("present"), floats({4}, {1, 1, 1, 1}));
  }
}

// Gives its input to its body.
struct Apply {
  static constexpr auto schema =
      tenon::schema("Apply", opsets(1, 1), domain("test"), input<float>("X"),
                    output<float>("Y", Arg::late), required_attribute<Graph>("body"));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    explicit Kernel(const KernelInfo& info) : body{&info.subgraph("body")} {}
    void run(RunContext& context, In<float> x, LateOut<float> y) const {
      const std::array inputs{Tensor{TensorView{x.data(), x.shape()}}};
      body->run(context, inputs, [&](Index, const Tensor& value) { y.copy_from(value); });
    }
    const Subgraph* body;
  };
};

TEST_CASE("a user's control flow can feed a subgraph its declared types, in any shape") {
  const auto body =
      GraphBuilder{}.input<float>("a", {2}).node("Neg", {"a"}, {"b"}).output("b").build_subgraph();
  const KernelTester apply =
      KernelTester{Engine<Apply, ops::Neg>::table(), "Apply", 1, "test"}.attributes(
          {{"body", body}});
  KernelTester{apply}.input(floats({2}, {1, 2})).expect(floats({2}, {-1, -2}));
  CHECK(KernelTester{apply}.input(noise({3})).refusal().empty());
}

}  // namespace
}  // namespace tenon::tests
