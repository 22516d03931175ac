#include "allocations.hpp"
#include "decoders.hpp"

namespace tenon::tests {
namespace {

// Feeds the tokens that follow those in the cache. It allocates nothing of its own.
class Conversation {
 public:
  explicit Conversation(Binding binding) : binding{std::move(binding)} {}
  explicit Conversation(const Session& session) : binding{session.bind()} {
    binding.carry_caches();
  }

  const Tensor& say(Index count, Index variant = 0, const RunOptions& options = {}) {
    const Index first = binding.cache_length();
    for (Index i = 0; i < count; ++i) tokens_[i] = (7 * (first + i) + variant) % 50;
    binding.set_input("input_ids", TensorView{tokens_.data(), {1, count}});
    binding.set_input("attention_mask", TensorView{ones_.data(), {1, first + count}});
    binding.run(options);
    return binding.output(0);
  }

  Binding binding;

 private:
  Position tokens_ = Position(4096);
  Position ones_ = Position(4096, 1);
};

struct PlanCounter : Tracer {
  void record(const TraceSpan& span) override { plans += span.category == "plan" ? 1 : 0; }

  int plans = 0;
};

Session session_of(Decoder form, DataType type = type_of<float>, Index window = -1) {
  return stock().build(DecoderGraph{form, type, window}.build());
}

TEST_CASE("carried caches give what the model's own nodes give when they are fed") {
  for (const Decoder form : decoders) {
    for (const DataType type : {type_of<float>, type_of<Float16>}) {
      const Graph graph = DecoderGraph{form, type, type == type_of<float> ? 9 : -1}.build();
      const Session plain = stock().set("graph.optimize", "none").build(graph);
      Conversation carried{stock().threads(2).build(graph)};
      Tensor k{type, {1, 2, 0, 16}};
      Tensor v = k;
      for (Index total = 0, turn = 0; total < 140; ++turn) {
        const Index count = turn % 23 == 0 ? 11 : 1;
        const Tensor tokens = tabulate(
            {1, count}, [&](const Position& p) { return 7 * (total + p[1]) % 50; }, type_of<Index>);
        total += count;
        const Outputs fed = plain.run({{"input_ids", tokens},
                                       {"attention_mask", ints({1, total}, Position(total, 1))},
                                       {"past_key_values.0.key", k},
                                       {"past_key_values.0.value", v}});
        expect_close(carried.say(count), fed[0], {type == type_of<float> ? 1e-5 : 4e-3});
        k = fed[1];
        v = fed[2];
      }
      expect_close(carried.binding.output("present.0.key"), k, {0, 0});
    }
  }
}

TEST_CASE("a step of generation neither plans nor allocates, until the cache must grow") {
  for (const Decoder form : decoders) {
    for (const DataType type : {type_of<float>, type_of<Float16>}) {
      INFO(static_cast<int>(form), " ", text(type));
      const Graph graph = DecoderGraph{form, type}.build();
      const auto counter = std::make_shared<PlanCounter>();
      Conversation traced{stock().tracer(counter).build(graph)};
      Conversation plain{stock().threads(2).build(graph)};
      for (Conversation* one : {&traced, &plain}) {
        one->say(130);
        one->say(1);
      }
      const int plans = counter->plans;
      for (Index length = 131; length < 256; ++length) {
        traced.say(1);
        REQUIRE(allocations_in([&] { plain.say(1); }) == 0);
      }
      CHECK(counter->plans == plans);
      for (Index length = 256; length < 512; ++length) traced.say(1);
      CHECK(counter->plans == plans + 2);
    }
  }
}

TEST_CASE("attention's memory grows in step with the length, under each kind of mask") {
  for (const Decoder form : decoders) {
    for (const Index window : {-1, 100}) {
      const auto arena_for = [&](Index length) {
        Conversation conversation{session_of(form, type_of<float>, window)};
        conversation.say(length);
        return conversation.binding.arena_bytes();
      };
      const Index long_arena = arena_for(4096);
      CHECK(long_arena < 5 * arena_for(1024));
      CHECK(long_arena < Index{4096} * 2048);
    }
  }
}

TEST_CASE("an exported mask gives the same as arithmetic, also to the queries that are padding") {
  for (const Index steps : {1, 3, 70}) {
    const Tensor mask = tabulate(
        {3, steps + 5},
        [](const Position& p) { return p[0] == 0   ? p[1] >= 7
                                       : p[0] == 1 ? p[1] % 3 != 0
                                                   : 1; },
        type_of<Index>);
    const std::string left = optimized(DecoderGraph{Decoder::exported, type_of<float>, 20}.build(),
                                       {{"input_ids", noise({3, steps}, 1, 0, 49, type_of<Index>)},
                                        {"attention_mask", mask},
                                        {"past_key_values.0.key", noise({3, 2, 5, 16}, 2)},
                                        {"past_key_values.0.value", noise({3, 2, 5, 16}, 3)}});
    CHECK_SAYS(left, "GroupedAttention");
  }
}

TEST_CASE("rewinding forgets tokens, without moving the rest") {
  for (const Decoder form : decoders) {
    const Session session = session_of(form);
    Conversation direct{session};
    direct.say(20);
    const Tensor expected = direct.say(3, 1).clone();

    Conversation changed{session};
    changed.binding.rewind(0);
    changed.say(20);
    for (int i = 0; i < 60; ++i) changed.say(1, 2);
    CHECK(allocations_in([&] { changed.binding.rewind(20); }) == 0);
    CHECK(changed.binding.cache_length() == 20);
    expect_close(changed.say(3, 1), expected);
    expect_close(changed.binding.output("present.0.value"),
                 direct.binding.output("present.0.value"));
    CHECK_THROWS_WITH(changed.binding.rewind(24), Contains("the caches hold 23"));

    changed.binding.rewind(0);
    changed.say(20);
    expect_close(changed.say(3, 1), expected);
    CHECK(changed.binding.carry_caches().cache_length() == 0);
  }
}

TEST_CASE("a cache whose heads are not declared still grows along its tokens") {
  for (const Decoder form : decoders) {
    Graph graph = DecoderGraph{form}.build();
    for (const Index input : {2, 3}) (*graph.values[graph.inputs[input]].dimensions)[1] = "heads";
    Conversation declared{session_of(form)};
    Conversation free{stock().build(graph)};
    for (Conversation* one : {&declared, &free}) {
      one->say(5);
      CHECK(one->binding.cache_length() == 5);
      one->binding.rewind(3);
    }
    expect_close(free.say(2, 1), declared.say(2, 1), {1e-6});
  }
}

TEST_CASE("a cache grows along the axis of its Concat") {
  GraphBuilder graph;
  graph.input<float>("past", {1, "tokens", "heads", 3}).input<float>("x", {1, "new", 2, 3});
  graph.node("Concat", {"past", "x"}, {"present"}, {{"axis", 1}}).output("present");
  Binding binding = stock().build(graph.build()).bind();
  binding.carry("present", "past").set_input("past", noise({1, 0, 2, 3}));
  binding.set_input("x", noise({1, 5, 2, 3})).run();
  CHECK(binding.cache_length() == 5);
  binding.rewind(4);
  binding.run();
  CHECK(binding.output("present").shape() == Shape{1, 9, 2, 3});
}

TEST_CASE("a cache that some node must read densely is rewound by a copy") {
  const Session session = stock()
                              .set("graph.optimize", "none")
                              .build(DecoderGraph{Decoder::exported, type_of<Float16>}.build());
  Conversation direct{session};
  Conversation changed{session};
  direct.say(6);
  changed.say(6);
  changed.say(5, 1);
  Conversation forked{changed.binding.fork()};
  forked.binding.rewind(6);
  expect_close(forked.say(2), direct.say(2));
  CHECK(changed.binding.cache_length() == 11);
}

TEST_CASE("a step that is cancelled after it has written to the cache adds no token") {
  struct Canceller : Tracer {
    void record(const TraceSpan& span) override {
      if (is_armed && span.detail.ends_with("Attention")) flag = true;
    }

    CancelFlag flag = false;
    bool is_armed = false;
  };
  for (const Decoder form : decoders) {
    DecoderGraph graph{form};
    graph.builder().node("Neg", {"y"}, {"after"}).output("after");
    const auto canceller = std::make_shared<Canceller>();
    const Session session = stock().tracer(canceller).build(graph.build());
    Conversation direct{session};
    Conversation stopped{session};
    direct.say(20);
    stopped.say(20);
    stopped.say(10, 3);
    const Tensor expected = direct.say(1).clone();
    canceller->is_armed = true;
    CHECK_THROWS_AS(stopped.say(9, 4, {.cancel = &canceller->flag}), Cancelled);
    CHECK(stopped.binding.cache_length() == 30);
    stopped.binding.rewind(20);
    expect_close(stopped.say(1), expected);
  }
}

TEST_CASE("forks share a prefix, and then go their own ways") {
  for (const Decoder form : decoders) {
    const Session session = session_of(form);
    Conversation parent{session};
    parent.say(20);
    Conversation child{parent.binding.fork()};
    Conversation grandchild{child.binding.fork()};
    grandchild.binding.rewind(12);
    std::vector<Conversation> alone;
    for (const Index length : {20, 20, 12}) alone.emplace_back(session).say(length);
    for (int turn = 0; turn < 20; ++turn) {
      Index variant = 0;
      for (Conversation* one : {&parent, &child, &grandchild}) {
        expect_close(one->say(1, variant), alone[variant].say(1, variant));
        ++variant;
      }
    }
  }
}

TEST_CASE("recurrent state starts as zeros, and can be forked but not rewound") {
  DecoderGraph graph{Decoder::built};
  graph.builder().input<float>("past.1.sum", {2, "batch"}).initializer("one", Tensor::scalar(1.0F));
  graph.builder().node("Add", {"past.1.sum", "one"}, {"present.1.sum"}).output("present.1.sum");
  Conversation parent{stock().build(graph.build())};
  parent.say(5);
  Conversation child{parent.binding.fork()};
  parent.say(1);
  parent.say(1);
  child.say(1);
  expect_close(parent.binding.output("present.1.sum"), floats({2, 1}, {3, 3}));
  expect_close(child.binding.output("present.1.sum"), floats({2, 1}, {2, 2}));
  CHECK_THROWS_WITH(parent.binding.rewind(5),
                    Contains("'past.1.sum' does not grow with each token"));
  CHECK(parent.binding.cache_length() == 7);
}

TEST_CASE("a model without caches cannot carry them") {
  const Graph graph =
      GraphBuilder{}.input<float>("x", {1}).node("Neg", {"x"}, {"y"}).output("y").build();
  CHECK_THROWS_WITH(stock().build(graph).bind().carry_caches(), Contains("the model has no cache"));
}

}  // namespace
}  // namespace tenon::tests
