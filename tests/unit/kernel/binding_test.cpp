#include <tenon/kernel/kernel_match.hpp>

#include "allocations.hpp"
#include "support.hpp"

namespace tenon::tests {
namespace {

constexpr auto example =
    schema("Example", opsets(1, 1), input("A", "T"), input<Index>("B", Arg::optional),
           input("C", "U", Arg::variadic), output("Y", "T"), constraint("T", types<float, double>),
           constraint("U", index_types));

constexpr detail::TypeBinding bind(std::initializer_list<DataType> inputs) {
  return detail::bind_types(example.view(), example.view().inputs, {inputs.begin(), inputs.size()});
}

using Fault = detail::TypeBinding::Fault;
constexpr DataType f32 = type_of<float>;
constexpr DataType i32 = type_of<std::int32_t>;
constexpr DataType i64 = type_of<Index>;

// The rule that graphs use at load also runs in the compiler.
static_assert(bind({f32, i64, i32, i32}).ok() && bind({f32, {}, i32}).bound[1] == i32);
static_assert(bind({f32, i64}).fault == Fault::missing);
static_assert(bind({i32, i64, i32}).fault == Fault::not_allowed);
static_assert(bind({f32, i32, i32}).fault == Fault::not_allowed);
static_assert(bind({f32, i64, i32, i64}).fault == Fault::inconsistent &&
              bind({f32, i64, i32, i64}).position == 3);
static_assert(types<double, float, Sequence<float>>[1] == type_of<double> &&
              all_types.position(all_types[70]) == 70);

TEST_CASE("binding a node allocates nothing, even with thousands of arguments") {
  const KernelTable table = Stock::table();
  const Attributes attributes{{"to", type_of<double>}};
  std::vector<DataType> inputs(5000, f32);
  detail::KernelMatch wide;
  detail::KernelMatch cast;
  detail::KernelMatch mixed;
  CHECK(allocations_in([&] {
          wide = detail::match_kernel(table, {"", "Concat", 13, inputs, attributes});
          cast = detail::match_kernel(table, {"", "Cast", 13, {inputs.data(), 1}, attributes});
          inputs.back() = i32;
          mixed = detail::match_kernel(table, {"", "Concat", 13, inputs, attributes});
        }) == 0);
  CHECK(wide.output_type(0) == f32);
  CHECK(cast.output_type(0) == type_of<double>);
  CHECK(!mixed);
  std::string counted;
  CHECK(allocations_in([&] { counted.resize(100); }) == 1);
}

TEST_CASE("a failed match lists the node's types and those on offer") {
  const std::string message = node("Sqrt").input(list({4})).refusal();
  CHECK_SAYS(message, "node #0 (Sqrt): no kernel for input types (int64)");
  CHECK_SAYS(message, "T in {float32, float64}");
  CHECK_SAYS(node("Add").input(noise({1})).input(list({1})).refusal(),
             "input 1 (B) must be float32");
  CHECK_SAYS(node("Add").input(noise({1})).refusal(), "requires input 1 (B)");
  CHECK_SAYS(node("Relu").input(noise({1})).input(noise({1})).refusal(), "at most 1 inputs");
  CHECK_SAYS(node("Relu").input(noise({1})).refusal(2), "at most 1 outputs");
  CHECK_SAYS(
      node("Cast", 21, {{"to", DataType{ElementType::complex64}}}).input(noise({1})).refusal(),
      "(found complex64)");
}

TEST_CASE("a kernel serves only the opsets that it names") {
  CHECK(node("Relu", newest_opset).input(noise({1})).refusal().empty());
  CHECK_SAYS(node("Relu", newest_opset + 1).input(noise({1})).refusal(),
             text("no kernel for opset ", newest_opset + 1,
                  "; this engine has the operator for opsets 6 to ", newest_opset)
                 .c_str());
  CHECK_SAYS(node("Gelu", 19).input(noise({1})).refusal(), "no kernel for opset 19");
}

TEST_CASE("attributes are checked against the schema") {
  CHECK_SAYS(node("LeakyRelu", 21, {{"alpha", "0.1"}}).input(noise({1})).refusal(),
             "'alpha' must be a float, found a string");
  CHECK_SAYS(node("LeakyRelu", 21, {{"alfa", 0.1F}}).input(noise({1})).refusal(),
             "unknown attribute 'alfa'; expected alpha");
  CHECK_SAYS(node("Concat").input(noise({1})).refusal(), "'axis' is required");
}

}  // namespace
}  // namespace tenon::tests
