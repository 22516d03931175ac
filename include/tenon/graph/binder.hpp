// Matches every node of a graph to a kernel, and so gives every value its type.
#pragma once

#include <tenon/graph/graph.hpp>
#include <tenon/graph/part_step.hpp>
#include <tenon/graph/unsupported.hpp>
#include <tenon/kernel/kernel_match.hpp>

namespace tenon::detail {

// A copy of `subgraph` whose captured values have their types and constants from `outer`.
inline Graph in_scope(const Graph& subgraph, const Graph& outer,
                      std::span<const ValueId> captured) {
  Graph inner = subgraph;
  inner.ir_version = outer.ir_version;
  inner.opsets = outer.opsets;
  for (std::size_t i = 0; i < inner.captures.size(); ++i) {
    const Value& source = outer.values[captured[i]];
    Value& value = inner.values[inner.captures[i]];
    value.type = source.type;
    if (source.is_constant()) value.initializer = source.initializer;
  }
  return inner;
}

// Calls `visit(attribute name, graph)` for each of a node's subgraphs, as `in_scope` gives it.
template <class Visit>
void for_each_subgraph(const Graph& outer, const Node& node, const Visit& visit) {
  std::span<const ValueId> captured = node.captures;
  for (const Attribute& attribute : node.attributes) {
    const Graph* subgraph = subgraph_in(attribute);
    if (subgraph == nullptr) continue;
    visit(attribute.name, in_scope(*subgraph, outer, captured));
    captured = captured.subspan(subgraph->captures.size());
  }
}

// Exporters declare the shapes of the one iteration that they traced, and others may differ.
inline void forget_input_dimensions(Graph& subgraph) {
  for (const ValueId id : subgraph.inputs) subgraph.values[id].dimensions.reset();
}

inline Index opset_of(const Graph& graph, std::string_view domain) {
  return domain == internal_domain ? 1 : graph.opset(domain);
}

inline Index opset_of(const Graph& graph, const Node& node) {
  return node.opset == 0 || node.domain == internal_domain ? opset_of(graph, node.domain)
                                                           : node.opset;
}

inline Index newest_opset_in(const KernelTable& table, std::string_view domain) {
  Index newest = 0;
  for (const OperatorEntry* entry : table.entries()) {
    if (entry->schema.domain == domain) newest = std::max<Index>(newest, entry->schema.opsets.last);
  }
  return newest;
}

// The kernel of a node in an epilogue, whose opset is always given.
inline KernelMatch match_step(const KernelTable& table, const Node& step) {
  return match_kernel(
      table, {step.domain, step.op_type, step.opset, {&type_of<float>, 1}, step.attributes});
}

// Fills in the missing types of a subgraph's inputs. An input that the kernel never feeds keeps its
// default, as a constant.
inline void complete_inputs(Attribute& attribute, const AttributeSpec& spec,
                            DataTypes node_inputs) {
  const Graph& graph = *subgraph_in(attribute);
  const auto is_complete = [&](ValueId id) {
    return graph.values[id].type.defined() && !graph.values[id].overridable;
  };
  if (std::all_of(graph.inputs.begin(), graph.inputs.end(), is_complete)) return;
  Graph completed = graph;
  const auto fed = [&](std::size_t position) {
    return spec.graph_input == nullptr
               ? DataType{}
               : spec.graph_input(node_inputs, static_cast<Index>(position));
  };
  if (!fed(graph.inputs.size() - 1).defined()) completed.inputs = graph.required_inputs();
  for (const ValueId id : graph.inputs) completed.values[id].overridable = false;
  for (std::size_t i = 0; i < completed.inputs.size(); ++i) {
    Value& input = completed.values[completed.inputs[i]];
    input.initializer = {};
    if (!input.type.defined()) input.type = fed(i);
  }
  attribute.value = std::make_shared<const Graph>(std::move(completed));
}

class GraphBinder {
 public:
  explicit GraphBinder(const KernelTable& table) : table_{table} {}

  // Returns one match per node. It continues past a node that fails, to report all failures at
  // once.
  std::vector<KernelMatch> bind(Graph& graph) {
    std::vector<KernelMatch> matches = bind_nodes(graph, "");
    if (!faults_.empty()) throw UnsupportedNodes{std::move(faults_)};
    return matches;
  }

  KernelMatch bind(Graph& graph, Node& node) {
    const KernelMatch match = bind_node(graph, node, "");
    if (!faults_.empty()) throw UnsupportedNodes{std::exchange(faults_, {})};
    if (!match) fail("an input has no type, since no node produces it yet");
    return match;
  }

 private:
  KernelMatch bind_node(Graph& graph, Node& node, const std::string& scope) {
    if (node.part != nullptr) return {&node.part->entry(), node.part->entry().kernels.data(), {}};
    if (opset_of(graph, node) == 0) import_newest(graph, node.domain);
    const Index opset = opset_of(graph, node);
    drop_surplus_omissions(node, opset);
    bool typed = true;
    types_.clear();
    for (const ValueId id : node.inputs) {
      types_.push_back(id == no_value ? DataType{} : graph.values[id].type);
      typed = typed && (id == no_value || types_.back().defined());
    }
    if (!typed) {
      // An earlier node has failed. Only this one's name and opset can still be judged.
      const std::string absence = explain_absence(table_, node.domain, node.op_type, opset);
      if (!absence.empty()) fail(absence);
      return {};
    }

    const NodeQuery query{node.domain, node.op_type, opset, types_, node.attributes};
    KernelMatch match = match_kernel(table_, query);
    if (!match) match = match_between_casts(table_, query);
    if (!match) fail(explain_mismatch(table_, query));
    const Schema& schema = match.entry->schema;
    check_attributes(schema, node.attributes);
    name_variadic_outputs(graph, schema, node);
    fit_output_count(schema, node);
    for (Attribute& attribute : node.attributes) {
      for (const AttributeSpec& spec : schema.attributes) {
        if (subgraph_in(attribute) != nullptr && spec.name == attribute.name)
          complete_inputs(attribute, spec, types_);
      }
    }
    std::vector<std::pair<std::string, Graph>> subgraphs;
    for_each_subgraph(graph, node, [&](const std::string& name, Graph subgraph) {
      bind_nodes(subgraph, text(scope, node_label(node), ", in ", Quoted{name}, ", "));
      subgraphs.emplace_back(name, std::move(subgraph));
    });
    for (Index i = 0; i < std::ssize(node.outputs); ++i) {
      if (node.outputs[i] == no_value) continue;
      Value& output = graph.values[node.outputs[i]];
      if (!schema.output(i).is(Arg::heterogeneous)) {
        set_type(output, match.output_type(i));
      } else if (!subgraphs.empty() || !output.type.defined()) {
        set_type(output, subgraph_output_type(schema, i, subgraphs));
      }
    }
    return match;
  }

  std::vector<KernelMatch> bind_nodes(Graph& graph, const std::string& scope) {
    std::vector<KernelMatch> matches(graph.nodes.size());
    for (const ValueId id : graph.inputs) {
      if (!graph.values[id].type.defined())
        fail(ErrorCode::unsupported, "input ", Quoted{graph.values[id].name},
             " has no supported type");
    }
    for (std::size_t i = 0; i < matches.size(); ++i) {
      throw_if_cancelled();
      try {
        matches[i] = bind_node(graph, graph.nodes[i], scope);
      } catch (const Cancelled&) {
        throw;
      } catch (const Error& fault) {
        faults_.push_back({scope + node_label(graph.nodes[i]), fault.what()});
      }
    }
    return matches;
  }

  // As in ONNX Runtime, a model that imports any opset may use a known domain without importing it.
  void import_newest(Graph& graph, const std::string& domain) const {
    const Index newest = newest_opset_in(table_, domain);
    if (newest == 0 || graph.opsets.empty())
      fail("the model imports no opset for domain ", Quoted{domain});
    graph.opsets.push_back({domain, newest});
  }

  // Some tools end a node with more empty names than its operator has inputs.
  void drop_surplus_omissions(Node& node, Index opset) const {
    if (node.inputs.empty() || node.inputs.back() != no_value) return;
    std::size_t formal = 0;
    for (const OperatorEntry* entry : table_.find(node.domain, node.op_type)) {
      if (entry->schema.opsets.contains(opset))
        formal = std::max(formal, entry->schema.inputs.size());
    }
    while (node.inputs.size() > formal && node.inputs.back() == no_value) node.inputs.pop_back();
  }

  // A model may omit variadic outputs that it does not need, but a kernel writes them all.
  static void name_variadic_outputs(Graph& graph, const Schema& schema, Node& node) {
    for (Index i = 0; i < std::ssize(node.outputs); ++i) {
      const Parameter& parameter = schema.output(i);
      if (node.outputs[i] == no_value && parameter.is(Arg::variadic) &&
          !parameter.is(Arg::optional))
        node.outputs[i] = graph.add_value({{text(node.op_type, "/", graph.values.size())}});
    }
  }

  // Drops omitted outputs beyond the schema's, since kernels rely on the number of outputs.
  static void fit_output_count(const Schema& schema, Node& node) {
    const Index formal = std::ssize(schema.outputs);
    const Index given = std::ssize(node.outputs);
    for (Index i = 0; i < std::max(formal, given); ++i) {
      const bool present = i < given && node.outputs[i] != no_value;
      if (i >= formal && !schema.output(i).is(Arg::variadic)) {
        if (present) fail("expected at most ", formal, " outputs, found ", given);
      } else if (!present && !schema.output(i).is(Arg::optional)) {
        fail("output ", i, " (", schema.output(i).name, ") is required");
      }
    }
    if (given > formal && !schema.outputs.back().is(Arg::variadic)) node.outputs.resize(formal);
  }

  static DataType subgraph_output_type(const Schema& schema, Index position,
                                       std::span<const std::pair<std::string, Graph>> subgraphs) {
    const Parameter& parameter = schema.output(position);
    const Constraint& source = schema.constraints[parameter.constraint];
    for (const auto& [name, graph] : subgraphs) {
      if (const Index own = position + source.skipped_outputs;
          name == source.attribute && own < std::ssize(graph.outputs))
        return argument_type(parameter, graph.values[graph.outputs[own]].type);
    }
    fail("output ", position, " has no counterpart in attribute ", Quoted{source.attribute});
  }

  static void set_type(Value& value, DataType type) {
    if (value.type.defined() && type.defined() && value.type != type) {
      fail("output ", Quoted{value.name}, " is declared as ", value.type, ", but the node gives ",
           type);
    }
    value.type = type;
  }

  const KernelTable& table_;
  std::vector<DataType> types_;
  std::vector<UnsupportedNodes::Entry> faults_;
};

}  // namespace tenon::detail
