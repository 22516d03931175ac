#include "support.hpp"

namespace tenon::tests {
namespace {

Graph one_node(const char* op_type, const Attributes& attributes = {}) {
  return GraphBuilder{}
      .input<float>("x", {"n"})
      .node(op_type, {"x"}, {"y"}, attributes)
      .output("y")
      .build();
}

TEST_CASE("an error's code says whose fault it is") {
  using enum ErrorCode;
  const Session session = stock().build(one_node("Relu"));
  CHECK(code_of([&] { session.run({{"z", noise({2})}}); }) == invalid_argument);
  CHECK(code_of([] { stock().set("no.such_option", "1").build(one_node("Relu")); }) ==
        invalid_argument);
  CHECK(code_of([] { stock().build(one_node("Negg")); }) == unsupported);
  CHECK(code_of([] {
          stock().build(one_node("Gelu", {{"approximate", "roughly"}}));
        }) == invalid_model);
  CHECK(code_of([] { GraphBuilder{}.node("Relu", {"nothing"}, {"y"}).output("y").build(); }) ==
        invalid_model);

  const Session limited = stock().set("memory.limit_bytes", "64K").build(one_node("Relu"));
  CHECK(code_of([&] { limited.run({{"x", noise({100000})}}); }) == out_of_memory);
  CHECK(code_of([&] {
          session.run({{"x", noise({2})}}, {.deadline = std::chrono::steady_clock::time_point{}});
        }) == cancelled);
}

}  // namespace
}  // namespace tenon::tests
