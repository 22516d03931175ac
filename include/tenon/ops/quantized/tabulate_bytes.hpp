// A chain of pointwise nodes from one tensor of bytes to another has only 256 results. A copy of
// the chain computes them from a constant, which folding then turns into a table.
#pragma once

#include <map>
#include <numeric>
#include <tenon/graph/rules.hpp>
#include <tenon/ops/quantized/byte_types.hpp>
#include <vector>

namespace tenon::ops::inline TENON_ABI::detail {

class ByteTabulation {
 public:
  explicit ByteTabulation(GraphEditor& graph) : graph_{graph} {}

  // From the last node back, so that a chain is found before those inside it.
  void run() {
    const std::vector<NodeId> nodes = graph_.nodes();
    for (const NodeId id : nodes) trace(id);
    std::for_each(nodes.rbegin(), nodes.rend(), [&](NodeId id) {
      if (graph_.is(id, "QuantizeLinear")) tabulate(id);
    });
  }

 private:
  // The max chain length. Each chain is copied, so without a limit the pass would be quadratic.
  static constexpr Index most_nodes = 64;

  // What a value is computed from, element by element.
  struct Origin {
    ValueId bytes = no_value;  // `no_value` for a scalar that is the same in every run
    Index rank = 0;            // the max rank of the scalars that are broadcast with it
    Index nodes = 0;           // an upper bound on the chain's length
  };

  bool is_bytes(ValueId id) const { return byte_types.contains(graph_.value(id).type); }

  std::optional<Origin> origin_of(ValueId id) const {
    if (const auto found = origins_.find(id); found != origins_.end()) return found->second;
    if (graph_.is_single_constant(id)) return {{no_value, graph_.constant(id)->shape().rank()}};
    return is_bytes(id) && graph_.constant(id) == nullptr ? std::optional{Origin{id}}
                                                          : std::nullopt;
  }

  void trace(NodeId id) {
    const Node& node = graph_.node(id);
    const bool converts = (graph_.is(id, "QuantizeLinear") || graph_.is(id, "DequantizeLinear")) &&
                          !node.has("block_size");
    if (node.outputs.size() != 1 || node.outputs[0] == no_value ||
        !(converts || graph_.is(id, Trait::elementwise)))
      return;
    // Integer arithmetic could fail, as by dividing by zero, for a byte that never occurs.
    if (graph_.is(id, Trait::random) || !(graph_.value(node.outputs[0]).type == type_of<float> ||
                                          (converts && is_bytes(node.outputs[0]))))
      return;
    Origin own{.nodes = 1};
    for (Index i = 0; i < std::ssize(node.inputs); ++i) {
      if (node.inputs[i] == no_value) continue;
      const std::optional<Origin> origin = origin_of(node.inputs[i]);
      if (!origin ||
          (origin->bytes != no_value &&
           ((converts && i > 0) || (own.bytes != no_value && own.bytes != origin->bytes))))
        return;
      own = {std::max(own.bytes, origin->bytes),
             std::max(own.rank, converts && i > 0 ? 0 : origin->rank), own.nodes + origin->nodes};
    }
    if (own.nodes <= most_nodes) origins_[node.outputs[0]] = own;
  }

  void tabulate(NodeId id) {
    const Node last = graph_.node(id);
    const auto found = origins_.find(last.outputs[0]);
    if (found == origins_.end()) return;
    const Origin origin = found->second;
    if (origin.bytes == no_value || origin.rank > graph_.rank(origin.bytes).value_or(0)) return;
    Node lookup{.name = last.name,
                .op_type = {},
                .inputs = {origin.bytes, last.outputs[0]},
                .outputs = last.outputs,
                .position = last.position};
    lookup.set_operator("tenon.ByteLookup");
    if (!graph_.can_run(lookup)) return;

    // The bytes get the full rank, since operators such as PRelu do not let a constant add axes.
    Shape shape;
    for (Index axis = 1; axis < origin.rank; ++axis) shape.push_back(1);
    shape.push_back(256);
    Tensor all{graph_.value(origin.bytes).type, shape};
    auto* entries = static_cast<std::uint8_t*>(all.mutable_data());
    std::iota(entries, entries + all.size(), 0);
    std::map<ValueId, ValueId> copies{
        {origin.bytes, graph_.add_constant(last, "/every_byte", all)}};
    lookup.inputs[1] = copy(last.outputs[0], id, copies);
    graph_.replace(id, std::move(lookup));
    graph_.prune(last.inputs[0]);
  }

  ValueId copy(ValueId id, NodeId before, std::map<ValueId, ValueId>& copies) {
    if (const auto found = copies.find(id); found != copies.end()) return found->second;
    if (!origins_.contains(id)) return id;
    Node node = graph_.node(graph_.producer(id));
    for (ValueId& input : node.inputs) input = copy(input, before, copies);
    node.outputs = {copies[id] = graph_.add_value({{graph_.value(id).name + "/table"}})};
    graph_.insert(before, std::move(node));
    return copies[id];
  }

  GraphEditor& graph_;
  std::map<ValueId, Origin> origins_;
};

inline constexpr GraphRules::OwnPass tabulate_bytes{
    "tabulate_bytes", Phase::lowered, [](GraphEditor& graph) { ByteTabulation{graph}.run(); }};

}  // namespace tenon::ops::inline TENON_ABI::detail
