// Each Reduce operator takes its axes from an attribute up to some opset, and then from an input.
#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

inline constexpr TypeSet summable_types =
    float_types | index_types | types<std::uint32_t, std::uint64_t>;

// Drops default attributes, and rewrites `axes` that name only the last axis as -1.
inline void normalize_reduction(GraphEditor& graph, NodeId id) {
  drop_defaults(graph, id, {{"keepdims", 1}, {"noop_with_empty_axes", 0}});
  Node node = graph.node(id);
  const Index rank = graph.rank(node.inputs[0]).value_or(0);
  if (rank == 0 || constant_axes(graph, node, 1) != Shape{rank - 1}) return;
  set_axes(graph, node, 1, {-1});
  graph.replace(id, std::move(node));
}

inline bool reduce_channels_last(const ChannelsLastForm& form) {
  return read_attribute(form.node.attributes, "keepdims", true) && form.move_axes(1);
}

inline constexpr GraphRules reduce_rules{.normalize = normalize_reduction,
                                         .channels_last = reduce_channels_last};

template <class Kind, class Body>
struct ReduceByAttribute : Body {
  static constexpr auto schema = tenon::schema(
      Kind::name, opsets(1, Kind::axes_input_since - 1), input("data", "T"), output("reduced", "T"),
      constraint("T", Kind::allowed), attribute<Ints>("axes"), attribute<bool>("keepdims"));
  static constexpr auto rules = graph_rules(schema, reduce_rules);
};

template <class Kind, class Body>
struct ReduceByInput : Body {
  static constexpr auto schema =
      tenon::schema(Kind::name, opsets(Kind::axes_input_since, newest_opset), input("data", "T"),
                    input<Index>("axes", Arg::optional | Arg::decides_shape),
                    output("reduced", "T"), constraint("T", Kind::allowed),
                    attribute<bool>("keepdims"), attribute<bool>("noop_with_empty_axes"));
  static constexpr auto rules = graph_rules(schema, reduce_rules);
};

}  // namespace tenon::ops::inline TENON_ABI::detail
