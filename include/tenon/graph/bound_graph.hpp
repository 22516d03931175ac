// The graph that the passes edit. Each edit keeps the kernel matches, types and links up to date,
// and `settle` updates the order of the nodes and the shapes.
#pragma once

#include <tenon/graph/links.hpp>
#include <tenon/graph/shape_inference.hpp>
#include <tenon/graph/sort_nodes.hpp>

namespace tenon::detail {

class BoundGraph final : public GraphEditor {
 public:
  // It has no matches, types or shapes until `bind`.
  BoundGraph(Graph graph, const KernelTable& table, const KernelEnvironment& environment)
      : all_{std::move(graph)}, table_{table}, binder_{table}, inference_{environment} {
    all_.matches.resize(all_.graph.nodes.size());
    states_.resize(all_.matches.size());
    relink();
  }

  void bind() {
    all_.matches = binder_.bind(all_.graph);
    is_bound_ = true;
    relink();
    forget_shapes();
  }

  // Discards the inferred shapes, for use after a pass that may have changed what a value holds.
  void forget_shapes() {
    all_.known.assign(all_.graph.values.size(), {});
    for (const ValueId id : all_.graph.constant_initializers())
      all_.known[id] = ShapeInference::of_constant(value(id).initializer);
    for (const ValueId id : all_.graph.inputs) {
      try {
        all_.known[id] = inference_.of_input(value(id));
        all_.slot(id);  // refuses a size that overflows
      } catch (...) {
        rethrow_in(text("input ", Quoted{value(id).name}));
      }
    }
    for (State& state : states_) state.is_stale = true;
  }

  // Ends a pass. The nodes are numbered anew.
  void settle() {
    if (std::exchange(is_reordered_, false)) reorder();
    for (NodeId id = 0; id < std::ssize(states_) && is_bound_; ++id) refresh(id);
  }

  // Infers the node's shapes again, if more has become known of its inputs.
  void refresh(NodeId id) {
    if (!std::exchange(states_[id].is_stale, false)) return;
    throw_if_cancelled();
    inference_.infer(all_, id, [&](ValueId output) { mark_readers(output); });
  }

  const AnalyzedGraph& analyzed() const { return all_; }
  AnalyzedGraph take() && { return std::move(all_); }
  const Graph& graph() const { return all_.graph; }
  const KernelTable& table() const { return table_; }
  const Links::OfValue& links(ValueId id) const { return links_[id]; }
  bool contains(NodeId id) const { return id != no_node && !states_[id].is_removed; }
  const KernelMatch& match(NodeId id) const { return all_.matches[id]; }
  const Schema& schema(NodeId id) const { return match(id).entry->schema; }

  const GraphRules& rules(NodeId id) const {
    static constexpr GraphRules none;
    return match(id).entry->rules == nullptr ? none : *match(id).entry->rules;
  }

  bool is_replaced(const Node& node) const {
    const KernelTable::Entries entries = table_.find(node.domain, node.op_type);
    return !entries.empty() && entries.front()->replaces;
  }

  // Gives the outputs of a node that is not in the graph their types.
  KernelMatch bind(Node& node) {
    const auto is_foreign = [&](ValueId id) {
      return id < no_value || id >= std::ssize(all_.graph.values);
    };
    std::size_t captures = 0;
    for (const Attribute& attribute : node.attributes)
      captures += subgraph_in(attribute) == nullptr ? 0 : subgraph_in(attribute)->captures.size();
    for (const std::vector<ValueId>* ids : {&node.inputs, &node.outputs, &node.captures}) {
      if (std::any_of(ids->begin(), ids->end(), is_foreign) || node.captures.size() != captures)
        fail("its inputs, outputs and captures must be values of this graph");
    }
    const KernelMatch found = binder_.bind(all_.graph, node);
    grow();
    return found;
  }

  // Call it before removing the node that computes the value.
  void make_constant(ValueId id, Tensor values) {
    all_.known[id] = ShapeInference::of_constant(values);
    all_.graph.values[id].initializer = std::move(values);
    mark_readers(id);
  }

  std::vector<NodeId> nodes() const override {
    std::vector<NodeId> present;
    for (NodeId id = 0; id < std::ssize(states_); ++id) {
      if (contains(id)) present.push_back(id);
    }
    return present;
  }
  const Node& node(NodeId id) const override {
    return all_.graph.nodes[checked(id, states_.size(), "node")];
  }
  const Value& value(ValueId id) const override {
    return all_.graph.values[checked(id, all_.known.size(), "value")];
  }
  Index opset(const Node& node) const override { return opset_of(all_.graph, node); }
  int uses(ValueId id) const override { return id == no_value ? 0 : links_[id].uses; }
  std::optional<Shape> shape(ValueId id) const override {
    return id == no_value ? std::nullopt : all_.known[id].shape;
  }

  bool is(NodeId id, std::string_view op_type) const override {
    if (!contains(id)) return false;
    const Node& found = node(id);
    const auto [its_domain, its_type] = split_operator(op_type);
    return found.op_type == its_type && found.domain == its_domain && !is_replaced(found);
  }

  bool is(NodeId id, Trait trait) const override {
    return is_bound_ && contains(id) && schema(id).is(trait) && !is_replaced(node(id));
  }

  NodeId producer(ValueId id) const override {
    const NodeId source = id == no_value ? no_node : links_[id].producer;
    if (source == no_node) return no_node;
    const std::vector<ValueId>& outputs = node(source).outputs;
    const auto is_omitted = [](ValueId other) { return other == no_value; };
    return outputs[0] == id && std::all_of(outputs.begin() + 1, outputs.end(), is_omitted)
               ? source
               : no_node;
  }

  KernelMatch find_kernel(const Node& node) const {
    std::vector<DataType> types(node.inputs.size());
    for (std::size_t i = 0; i < types.size(); ++i) types[i] = all_.slot(node.inputs[i]).type;
    const Index version = opset(node) == 0 ? newest_opset_in(table_, node.domain) : opset(node);
    return match_kernel(table_, {node.domain, node.op_type, version, types, node.attributes});
  }

  bool can_run(const Node& node) const override {
    return !(node.domain.empty() && is_replaced(node)) && find_kernel(node);
  }

  ValueId add_value(Value value) override {
    if (value.is_constant()) value.type = value.initializer.type();
    const ValueId id = all_.graph.add_value(std::move(value));
    grow();
    if (const Tensor* values = constant(id)) all_.known[id] = ShapeInference::of_constant(*values);
    return id;
  }

  NodeId insert(NodeId before, Node node) override {
    const KernelMatch found = bind_or_blame(node);
    const auto id = static_cast<NodeId>(states_.size());
    states_.push_back({before == no_node ? INT32_MAX : states_[checked(before, id, "node")].place});
    all_.matches.push_back(found);
    links_.add(id, all_.graph.nodes.emplace_back(std::move(node)), schema_if_any(id));
    is_reordered_ = true;
    return id;
  }

  void replace(NodeId id, Node node) override {
    const KernelMatch found = bind_or_blame(node);
    const Node& old = this->node(id);
    is_reordered_ = is_reordered_ || node.inputs != old.inputs || node.outputs != old.outputs;
    if (contains(id)) links_.remove(id, old, schema_if_any(id));
    all_.matches[id] = found;
    links_.add(id, all_.graph.nodes[id] = std::move(node), schema_if_any(id));
    states_[id] = {states_[id].place};
  }

  void remove(NodeId id) override {
    if (!contains(id)) return;
    links_.remove(id, node(id), schema_if_any(id));
    all_.graph.nodes[id] = {};
    states_[id].is_removed = is_reordered_ = true;
  }

  bool forward(ValueId from, ValueId to) override {
    if (value(from).type != value(to).type && is_bound_)
      fail(Quoted{value(to).name}, " is ", value(to).type, ", so it cannot stand for one of ",
           value(from).type);
    if (links_[from].is_output) return false;
    if (from == to) return true;
    if (all_.known[from] != all_.known[to] || value(to).is_constant()) mark_readers(from);
    links_.forward(all_.graph.nodes, from, to);
    return is_reordered_ = true;
  }

  void prune(ValueId id) override {
    const auto is_unused = [&](ValueId one) { return uses(one) == 0; };
    for (std::vector<ValueId> open{id}; !open.empty();) {
      id = open.back();
      open.pop_back();
      if (id == no_value || !is_unused(id)) continue;
      if (value(id).is_constant()) all_.graph.values[id].initializer = {};
      const NodeId source = links_[id].producer;
      if (source == no_node || !is_bound_ || !can_run_early(node(source), schema(source)) ||
          !std::all_of(node(source).outputs.begin(), node(source).outputs.end(), is_unused))
        continue;
      node(source).for_each_use([&](ValueId input) { open.push_back(input); });
      remove(source);
    }
  }

 private:
  struct State {
    int place = 0;  // an inserted node shares the place of the node that it goes before
    bool is_stale = true;
    bool is_removed = false;
  };

  static int checked(int id, std::size_t count, const char* kind) {
    if (id < 0 || std::cmp_greater_equal(id, count))
      fail("the graph has no ", kind, " numbered ", id);
    return id;
  }

  const Schema* schema_if_any(NodeId id) const { return is_bound_ ? &schema(id) : nullptr; }

  KernelMatch bind_or_blame(Node& node) {
    try {
      return bind(node);
    } catch (...) {
      rethrow_in(node_label(node));
    }
  }

  void grow() {
    links_.resize(all_.graph.values.size());
    all_.known.resize(all_.graph.values.size());
  }

  void mark_readers(ValueId id) {
    for (const Links::Reader& reader : links_[id].readers) states_[reader.node].is_stale = true;
  }

  void reorder() {
    std::vector<NodeId> order = nodes();
    // An original node's id equals its place. It sorts after the nodes inserted before it.
    const auto key = [&](NodeId id) {
      return std::pair{states_[id].place, states_[id].place == id};
    };
    std::stable_sort(order.begin(), order.end(),
                     [&](NodeId a, NodeId b) { return key(a) < key(b); });
    order = topological_order(all_.graph, order, find_producers(all_.graph));
    keep_in_order(all_.graph.nodes, order);
    keep_in_order(all_.matches, order);
    keep_in_order(states_, order);
    relink();
  }

  // Rebuilds the links, and refuses a value that is defined twice or never.
  void relink() {
    const Graph& graph = all_.graph;
    links_ = {};
    grow();
    std::vector<bool> is_defined(graph.values.size());
    const auto define = [&](ValueId id) {
      if (is_defined[id]) fail(Quoted{value(id).name}, " is defined twice");
      is_defined[id] = true;
    };
    const auto read = [&](ValueId id) {
      if (!is_defined[id] && !value(id).is_constant())
        fail(Quoted{value(id).name}, " is read, but nothing defines it");
    };
    std::for_each(graph.inputs.begin(), graph.inputs.end(), define);
    std::for_each(graph.captures.begin(), graph.captures.end(), define);
    for (NodeId id = 0; id < std::ssize(states_); ++id) {
      states_[id].place = id;
      node(id).for_each_use(read);
      for (const ValueId output : node(id).outputs) {
        if (output != no_value) define(output);
      }
      links_.add(id, node(id), schema_if_any(id));
    }
    for (const ValueId id : graph.outputs) {
      read(id);
      links_.add_output(id);
    }
  }

  AnalyzedGraph all_;
  const KernelTable& table_;
  GraphBinder binder_;
  ShapeInference inference_;
  Links links_;
  std::vector<State> states_;  // by node
  bool is_bound_ = false;
  bool is_reordered_ = false;
};

}  // namespace tenon::detail
