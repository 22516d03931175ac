// What an operator tells the passes, which name no operator themselves:
//
//   static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});
#pragma once

#include <cmath>
#include <tenon/graph/channels_last_form.hpp>
#include <tenon/kernel/node_view.hpp>

namespace tenon {

// Where an operator made by `with_epilogue` takes the inputs of the steps that join it.
struct EpilogueInputs {
  Index addend;
  Index bias = -1;
  Index columns = 0;  // a constant list of this length is taken as the bias
};

struct ClampLimits {
  float low = -INFINITY;
  float high = INFINITY;
};

// When a node of constants is folded, if not at the first chance and within the size limits.
enum class Folding : std::uint8_t {
  usual,
  after_patterns,  // a fusion may take the input as it is stored
  only_for_a_run,  // the same, and a file keeps the input too
  whatever_its_size,
  whatever_its_size_after_patterns,  // providers are offered the result, though
};

struct GraphRules {
  // Gives one spelling to what exporters write in several, so that patterns need only that one.
  void (*normalize)(GraphEditor&, NodeId) = nullptr;

  Folding (*folding)(const GraphEditor&, const Node&) = nullptr;

  // The elements of an output that is a short list of int64. They may be symbols.
  Shape (*elements)(const ShapedNode&) = nullptr;

  // An operator that is `Trait::elementwise` needs none.
  bool (*channels_last)(const ChannelsLastForm&) = nullptr;

  // Where this input is constant, the node goes channels-last even if its data has to be transposed
  // first. The input must have the data's rank. Other nodes only stay in that layout.
  Index filters_input = -1;

  // Makes a copy of the node into one that takes an epilogue, if it is not one already.
  std::optional<EpilogueInputs> (*epilogue)(const GraphEditor&, Node&) = nullptr;

  // For a node that only limits its input. An epilogue does that in registers.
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

// For an operator's `rules` member. An operator of another name does not inherit them.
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
