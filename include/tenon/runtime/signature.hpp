// A model's inputs and outputs by name, and the checks on what a caller passes for them.
#pragma once

#include <map>
#include <tenon/core/option.hpp>
#include <tenon/graph/graph.hpp>

namespace tenon::detail {

inline void check_input(const ValueInfo& input, const Tensor& value) {
  if (value.type() != input.type || !input.accepts(value.shape())) {
    fail("input ", Quoted{input.name}, " must be ", describe_type(input), ", found ", value);
  }
}

inline void expect_fed(const ValueInfo& input, const Tensor& value) {
  if (!value.defined())
    fail("input ", Quoted{input.name}, " (", describe_type(input), ") is missing");
}

struct Signature {
  explicit Signature(const Graph& graph) : ir_version{graph.ir_version} {
    for (const ValueId id : graph.inputs) {
      const Value& value = graph.values[id];
      input_positions.emplace(value.name, std::ssize(inputs));
      inputs.push_back(value);
      (value.overridable ? overridable : required).push_back(value.info());
    }
    for (const ValueId id : graph.constant_initializers())
      constants.push_back(graph.values[id].info());
    for (const ValueId id : graph.outputs) {
      output_positions.emplace(graph.values[id].name, std::ssize(outputs));
      outputs.push_back(graph.values[id].info());
    }
  }

  Index input_position(std::string_view name) const {
    if (const auto found = input_positions.find(name); found != input_positions.end())
      return found->second;
    const auto has_name = [&](const ValueInfo& constant) { return constant.name == name; };
    if (std::none_of(constants.begin(), constants.end(), has_name))
      refuse_name("input", name, input_positions);
    if (ir_version >= Graph::first_overridable_ir) {
      fail(Quoted{name},
           " is a constant initializer and cannot be fed; to override it, list it among the "
           "graph's inputs");
    }
    fail(Quoted{name}, " is an initializer, and in a model of IR version ", ir_version,
         " all initializers are constant; to override it, raise the IR version to 4");
  }

  Index output_position(std::string_view name) const {
    if (const auto found = output_positions.find(name); found != output_positions.end())
      return found->second;
    refuse_name("output", name, output_positions);
  }

  using Positions = std::map<std::string, Index, std::less<>>;

  Index ir_version;
  std::vector<Value> inputs;  // required and overridable, the latter with their defaults
  std::vector<ValueInfo> required;
  std::vector<ValueInfo> overridable;
  std::vector<ValueInfo> constants;
  std::vector<ValueInfo> outputs;
  Positions input_positions;
  Positions output_positions;

 private:
  [[noreturn]] static void refuse_name(std::string_view kind, std::string_view name,
                                       const Positions& known) {
    if (known.empty())
      fail("the model has no ", kind, "s, but ", Quoted{name}, " was named as one");
    std::vector<std::string_view> names;
    for (const auto& entry : known) names.emplace_back(entry.first);
    fail("the model has no ", kind, " ", Quoted{name}, ". Did you mean ",
         Quoted{nearest(name, names)}, "?");
  }
};

}  // namespace tenon::detail
