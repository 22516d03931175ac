// Turns a `Workload` into a graph of one node, for one of an operator's kernels.
#pragma once

#include <random>
#include <tenon/graph/graph_builder.hpp>
#include <tenon/kernel/operator_entry.hpp>
#include <tenon/testing/compare.hpp>

namespace tenon::testing::detail::inline TENON_ABI {

using tenon::detail::argument_type;
using BoundTypes = std::vector<DataType>;  // one per constraint

// One combination per kernel. Float stands for all the types of an erased constraint.
inline std::vector<BoundTypes> kernel_rows(std::span<const Served> all_served) {
  std::vector<BoundTypes> rows{{}};
  for (const Served& served : all_served) {
    std::vector<BoundTypes> longer;
    for (const BoundTypes& row : rows) {
      for (int i = 0; i < served.kernels(); ++i) {
        const bool as_float = served.erased && served.types.contains(type_of<float>);
        longer.emplace_back(row).push_back(as_float ? type_of<float> : served.types[i]);
      }
    }
    rows = std::move(longer);
  }
  return rows;
}

inline Tensor make_values(const Workload::Input& input, DataType type) {
  Tensor tensor{type, *input.shape};
  if (type.is_plain()) std::memset(tensor.mutable_data(), 0, tensor.bytes());
  const std::vector<double> given = as_doubles(input.values);
  std::minstd_rand generator{1};
  with_number_type(type, [&]<class T>(T) {
    Index position = 0;
    for (T& value : tensor.mutable_view<T>()) {
      const auto percent = static_cast<double>(generator() % 100 + 1);
      const double noise = std::same_as<T, bool> ? std::floor(percent / 51)
                           : std::integral<T>    ? percent
                                                 : 0.5 + percent / 100;
      value = ops::ConvertTo<T>{}(given.empty() ? noise : given[position++]);
    }
  });
  return tensor;
}

class WorkloadNode {
 public:
  WorkloadNode(const Schema& schema, const Workload& workload, const BoundTypes& types) {
    NodeSpec node{std::string{schema.name}, {}, {},
                  workload.attributes,      {}, std::string{schema.domain}};
    GraphBuilder builder;
    std::vector<Workload::Input> inputs = workload.inputs;
    for (const Parameter& parameter : schema.inputs) {
      if (!workload.inputs.empty() || parameter.is(Arg::optional)) break;
      inputs.resize(inputs.size() + (parameter.is(Arg::variadic) ? 2 : 1), Workload::usual_shape());
    }
    for (Index i = 0; i < std::ssize(inputs); ++i) {
      node.inputs.push_back(inputs[i].shape ? text("input", i) : "");
      if (!inputs[i].shape) continue;
      const Parameter& parameter = schema.input(i);
      const DataType bound = parameter.constraint < 0 ? DataType{} : types[parameter.constraint];
      add_input(builder, node.inputs[i], inputs[i], argument_type(parameter, bound), parameter);
    }
    for (Index i = 0; i < std::max<Index>(workload.outputs, std::ssize(schema.outputs)); ++i) {
      const bool wanted = i < workload.outputs || !schema.output(i).is(Arg::optional);
      node.outputs.push_back(wanted ? text("output", i) : "");
      if (wanted) builder.output(node.outputs[i]);
    }
    add_type_attributes(schema, types, node.attributes);
    graph = builder.opset(schema.domain, schema.opsets.last).node(std::move(node)).build();
  }

  Graph graph;
  std::vector<NamedTensor> fed;
  Index bytes_read = 0;

 private:
  void add_input(GraphBuilder& builder, const std::string& name, const Workload::Input& input,
                 DataType type, const Parameter& parameter) {
    Tensor values = make_values(input, type);
    if (!parameter.is(Arg::shape_only)) bytes_read += values.bytes();
    if (input.constant) {
      builder.initializer(name, std::move(values));
    } else {
      builder.input({name, type, std::vector<Dimension>(input.shape->begin(), input.shape->end())});
      fed.push_back({name, values});
    }
  }

  // A type that no input binds comes from an attribute. A subgraph gives one constant.
  static void add_type_attributes(const Schema& schema, const BoundTypes& types,
                                  Attributes& attributes) {
    for (const AttributeSpec& spec : schema.attributes) {
      if (find_attribute(attributes, spec.name) != nullptr) continue;
      const std::string name{spec.name};
      if (spec.type == AttributeType::graph) {
        GraphBuilder constant;
        constant.initializer("value", make_values(Workload::usual_shape(), type_of<float>));
        attributes.emplace_back(name, constant.output("value").build_subgraph());
        continue;
      }
      for (std::size_t i = 0; i < types.size(); ++i) {
        if (schema.constraints[i].attribute != spec.name) continue;
        attributes.push_back(spec.type == AttributeType::tensor
                                 ? Attribute{name, make_values(Shape{1}, types[i])}
                                 : Attribute{name, types[i]});
      }
    }
  }
};

}  // namespace tenon::testing::detail::inline TENON_ABI
