// What a session spends on each node, and on each token of a growing cache, beyond the arithmetic.
#include <cstdio>
#include <tenon/graph/graph_builder.hpp>
#include <tenon/runtime/session_builder.hpp>
#include <tenon/stock.hpp>

#include "timing.hpp"

namespace {

using namespace tenon;

// The kernel's own time is included.
void time_chain(const std::string& op_type, std::size_t inputs) {
  constexpr int length = 1000;
  GraphBuilder graph;
  graph.input<float>("v0", {1}).output(text("v", length));
  for (int i = 0; i < length; ++i) {
    std::vector<std::string> operands{text("v", i), "v0"};
    operands.resize(inputs);
    graph.node(op_type, operands, {text("v", i + 1)});
  }
  Binding binding = SessionBuilder<Stock>{}.threads(1).build(graph.build()).bind();
  binding.set_input("v0", Tensor::of<float>({1}, {1})).run();
  if (binding.output(0).to_vector<float>()[0] != (inputs == 1 ? 1 : length + 1))
    fail("the chain gives a wrong result");
  std::vector<double> times(101);
  for (double& time : times) time = bench::median_milliseconds([&] { binding.run(); });
  std::printf("%s of one element: %.1f ns per node\n", op_type.c_str(),
              bench::median(times) * 1e6 / length);
}

void time_cache(Index tokens) {
  GraphBuilder graph;
  graph.input<float>("past", {1, 12, "length", 64}).input<float>("new", {1, 12, 1, 64});
  graph.node("Concat", {"past", "new"}, {"present"}, {{"axis", 2}}).output("present");
  const Session session = SessionBuilder<Stock>{}.threads(1).build(graph.build());
  Binding fed = session.bind();
  Binding carried = session.bind();
  carried.carry("present", "past");
  for (Binding* binding : {&fed, &carried})
    binding->set_input("past", bench::noise({1, 12, tokens, 64}))
        .set_input("new", bench::noise({1, 12, 1, 64}));
  const bench::Times times = bench::time_in_turns([&] { fed.run(); }, [&] { carried.run(); });
  std::printf("A token after %d others: %.1f us fed, %.1f us carried\n", static_cast<int>(tokens),
              times.baseline_ms * 1000, times.subject_ms * 1000);
}

}  // namespace

int main() try {
  time_chain("Relu", 1);
  time_chain("Add", 2);
  time_cache(512);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
