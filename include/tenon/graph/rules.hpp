// What an operator tells the passes, which name no operator themselves:
//
//   static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});
#pragma once

#include <cmath>
#include <tenon/graph/channels_last_form.hpp>
#include <tenon/kernel/node_view.hpp>

namespace tenon {

// What an `epilogue` rule returns: where an operator made by `with_epilogue` takes the operands of
// an Add that is fused into it.
struct EpilogueInputs {
  Index addend;       // the position of the input that is added to the whole result
  Index bias = -1;    // the position of the bias input, or -1
  Index columns = 0;  // a constant list of this length is taken as the bias
};

// What a `clamp` rule returns: the range to which a node limits its input.
struct ClampLimits {
  float low = -INFINITY;
  float high = INFINITY;
};

// What a `folding` rule returns: when a node whose inputs are all constant is folded.
enum class Folding : std::uint8_t {
  usual,              // at the first chance, within the size limits
  after_patterns,     // after the pattern fusions, which may take the input as it is stored
  only_for_a_run,     // as `after_patterns`, but never in a model that is saved to a file
  whatever_its_size,  // at the first chance, ignoring the size limits except for a file
  whatever_its_size_after_patterns,  // both; with providers, as `whatever_its_size`
};

// What an operator tells the graph passes about itself. Every rule is optional. See `graph_rules`.
struct GraphRules {
  // Rewrites the forms that exporters use for a node into one, so that patterns need only that one.
  void (*normalize)(GraphEditor&, NodeId) = nullptr;

  // Says when a node of constants is folded.
  Folding (*folding)(const GraphEditor&, const Node&) = nullptr;

  // The elements of an output that is a short list of int64. They may be symbols.
  Shape (*elements)(const ShapedNode&) = nullptr;

  // Adapts a node to channels-last data, or returns false. An operator that is `Trait::elementwise`
  // needs no such rule.
  bool (*channels_last)(const ChannelsLastForm&) = nullptr;

  // The position of a filters input. Where that is constant, the node goes channels-last even if
  // its data has to be transposed first; other nodes do so only if their data already is. The input
  // must have the data's rank.
  Index filters_input = -1;

  // Turns the given copy of a node into one that takes an epilogue, if it is not one already.
  std::optional<EpilogueInputs> (*epilogue)(const GraphEditor&, Node&) = nullptr;

  // Gives the limits of a node that only clamps its input. An epilogue does that in registers.
  std::optional<ClampLimits> (*clamp)(const GraphEditor&, const Node&) = nullptr;

  // A pass over the whole graph, which runs in every engine that holds the operator.
  struct OwnPass {
    std::string_view name;
    Phase phase;
    void (*rewrite)(GraphEditor&);
  } pass{};
};

namespace detail {

struct OwnedRules : GraphRules {
  std::string_view domain;
  std::string_view name;

  constexpr bool belong_to(const Schema& schema) const {
    return domain == schema.domain && name == schema.name;
  }
};

}  // namespace detail

// Makes an operator's `rules` member. A derived operator with another name does not inherit them.
template <class SchemaTable>
consteval detail::OwnedRules graph_rules(const SchemaTable& schema, const GraphRules& rules) {
  return {rules, schema.view().domain, schema.view().name};
}

// For a `normalize` rule: removes each of these attributes that has this value.
[[gnu::noinline]] inline void drop_defaults(GraphEditor& graph, NodeId id,
                                            const Attributes& defaults) {
  const auto is_default = [&](const Attribute& attribute) {
    const Attribute* usual = find_attribute(defaults, attribute.name);
    const auto same = [&]<class T>(const T* value) {
      return value != nullptr && *value == std::get<T>(usual->value);
    };
    return usual != nullptr && usual->type() == attribute.type() &&
           (same(std::get_if<Index>(&attribute.value)) ||
            same(std::get_if<float>(&attribute.value)) ||
            same(std::get_if<std::vector<Index>>(&attribute.value)));
  };
  const Attributes& given = graph.node(id).attributes;
  if (std::none_of(given.begin(), given.end(), is_default)) return;
  Node node = graph.node(id);
  std::erase_if(node.attributes, is_default);
  graph.replace(id, std::move(node));
}

}  // namespace tenon
