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

// Fills a value of this type as `input` describes. A sequence gets four items.
inline Tensor make_values(const Workload::Input& input, DataType type) {
  if (type.is_map())
    return Tensor::container(type,
                             {make_values(input, type.key()), make_values(input, type.element)});
  if (!type.is_tensor())
    return Tensor::container(
        type, std::vector(type.is_sequence() ? 4 : 1, make_values(input, type.item())));
  Tensor tensor{type, *input.shape};
  if (type.is_plain()) std::memset(tensor.mutable_data(), 0, tensor.bytes());
  const std::vector<double> given = as_doubles(input.values);
  std::minstd_rand generator{1};
  for (Index i = 0; i < tensor.size(); ++i) {
    const auto percent = static_cast<double>(generator() % 100 + 1);
    const double noise = type == type_of<bool>          ? std::floor(percent / 51)
                         : integer_types.contains(type) ? percent
                                                        : 0.5 + percent / 100;
    if (!type.is_plain()) tensor.mutable_view<std::string>()[i] = text(percent);
    if (tenon::detail::holds_numbers(type))
      write_number(type, tensor.mutable_data(), i, given.empty() ? noise : given[i]);
  }
  return tensor;
}

inline Index bytes_in(const Tensor& value) {
  if (value.type().is_tensor()) return value.bytes();
  Index bytes = sizeof(std::vector<Tensor>);
  for (const Tensor& item : value.items()) bytes += bytes_in(item);
  return bytes;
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
    input_types_.resize(inputs.size());
    for (Index i = 0; i < std::ssize(inputs); ++i) {
      node.inputs.push_back(inputs[i].shape ? text("input", i) : "");
      if (!inputs[i].shape) continue;
      const Parameter& parameter = schema.input(i);
      const DataType bound = parameter.constraint < 0 ? DataType{} : types[parameter.constraint];
      input_types_[i] = inputs[i].type.defined() ? inputs[i].type : argument_type(parameter, bound);
      add_input(builder, node.inputs[i], inputs[i], input_types_[i], parameter);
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
    if (!parameter.is(Arg::shape_only)) bytes_read += bytes_in(values);
    if (input.constant) {
      builder.initializer(name, std::move(values));
    } else {
      builder.input({name, type, std::vector<Dimension>(input.shape->begin(), input.shape->end())});
      fed.push_back({name, values});
    }
  }

  // A body that passes its inputs through, or gives one constant if it has no inputs.
  std::shared_ptr<const Graph> make_subgraph(const Schema& schema,
                                             const AttributeSpec& spec) const {
    GraphBuilder body;
    if (spec.graph_input == nullptr)
      return body.initializer("value", make_values(Workload::usual_shape(), type_of<float>))
          .output("value")
          .build_subgraph();
    for (Index i = 0; spec.graph_input(input_types_, i).defined(); ++i) {
      body.input({text("fed", i), spec.graph_input(input_types_, i)});
      if (i >= schema.constraints[schema.outputs[0].constraint].skipped_outputs)
        body.output(text("fed", i));
    }
    return body.build_subgraph();
  }

  // A type that no input binds comes from an attribute.
  void add_type_attributes(const Schema& schema, const BoundTypes& types,
                           Attributes& attributes) const {
    for (const AttributeSpec& spec : schema.attributes) {
      if (find_attribute(attributes, spec.name) != nullptr) continue;
      const std::string name{spec.name};
      if (spec.type == AttributeType::graph) {
        if (spec.required) attributes.emplace_back(name, make_subgraph(schema, spec));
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

  std::vector<DataType> input_types_;
};

}  // namespace tenon::testing::detail::inline TENON_ABI
