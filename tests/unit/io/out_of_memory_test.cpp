// Fails each allocation in turn.
#include <tenon/io/onnx.hpp>

#include "allocations.hpp"
#include "busy_graph.hpp"
#include "temporary_folder.hpp"

namespace tenon::tests {
namespace {

// `work` says whether its result is right. Returns how many allocations it makes.
long fail_each_allocation(FunctionRef<bool()> work) {
  long number = 0;
  for (bool is_reached = true; is_reached; ++number) {
    for (const bool lasting : {false, true}) {
      bool is_right = true;
      const long before = live_bytes();
      is_reached = with_failing_allocation(number, lasting, [&] {
        try {
          is_right = work();
        } catch (const Error&) {
        } catch (const std::bad_alloc&) {
          // There was no memory for a message either.
          is_right = lasting;
        }
      });
      const long leaked = live_bytes() - before;
      if (!is_right || leaked != 0)
        FAIL(text("allocation ", number, ": leaked ", leaked, " bytes, right ", is_right));
    }
  }
  return number;
}

std::string field(int number, const std::string& content) {
  return text(std::string{static_cast<char>(number << 3 | 2)}, number < 16 ? "" : "\1",
              std::string{static_cast<char>(content.size())}, content);
}

// Appended to a model, it adds the function `own.Twice`, and a node that calls it on "x".
std::string with_function(const std::string& model) {
  const std::string sum = field(1, "a") + field(1, "a") + field(2, "b") + field(4, "Add");
  const std::string function =
      field(1, "Twice") + field(4, "a") + field(5, "b") + field(7, sum) + field(10, "own");
  const std::string call =
      field(1, "x") + field(2, "doubled") + field(4, "Twice") + field(7, "own");
  return model + field(25, function) + field(7, field(1, call) + field(12, field(1, "doubled")));
}

TEST_CASE("a load, a build and a run survive the failure of any allocation") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder / "model.onnx";
  GraphBuilder stored;
  stored.initializer("w", noise({400})).output("w");
  save_onnx(stored.build(), path, 0);
  const std::string bytes = with_function(serialize_onnx(busy_graph()));
  const auto load = [&] { return load_onnx(std::as_bytes(std::span{bytes})); };
  const std::vector<NamedTensor> inputs{{"x", noise({2, 2, 4, 3})}};
  const auto builder = stock();
  const Outputs expected = builder.build(load()).run(inputs);
  REQUIRE(expected.size() == 4);
  CHECK(fail_each_allocation([&] { return load_onnx(path).values[0].initializer.size() == 400; }) >
        20);
  // A node that cannot be folded for want of memory runs instead, and may round otherwise.
  CHECK(fail_each_allocation([&] {
          const Outputs found = builder.build(load()).run(inputs);
          const TensorView<const float> ours = found[0].view<float>();
          const TensorView<const float> theirs = expected[0].view<float>();
          return std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                            [](float a, float b) { return std::abs(a - b) < 1e-5; });
        }) > 1000);
}

TEST_CASE("a session and a binding work after the failure of any allocation") {
  const std::vector<NamedTensor> inputs{{"x", noise({2, 2, 4, 3})}};
  const Graph graph = busy_graph();
  const Outputs expected = stock().build(graph).run(inputs);
  bool is_reached = true;
  for (long number = 0; is_reached; ++number) {
    const Session session = stock().threads(2).set(options::spin_us, 0).build(graph);
    Binding binding = session.bind();
    binding.set_input("x", inputs[0].tensor);
    is_reached = with_failing_allocation(number, false, [&] {
      try {
        binding.run();
        session.run(inputs);
      } catch (const Error&) {
        // It is what comes next that matters.
      }
    });
    binding.run();
    expect_close(binding.output(0), expected[0]);
    REQUIRE(have_same_bits(session.run(inputs), expected));
  }
}

}  // namespace
}  // namespace tenon::tests
