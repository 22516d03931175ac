// Finds a pattern in a graph. It matches only where nothing else reads the values inside it.
#pragma once

#include <cmath>
#include <tenon/graph/partial_shapes.hpp>

namespace tenon::detail {

struct PatternMatch {
  std::vector<ValueId> inputs;  // by the schema's position
  Attributes attributes{};
  std::vector<int> nodes{};                        // the root first, and none that are shared
  std::vector<ValueId> reads{};                    // of those nodes
  std::vector<std::pair<int, ValueId>> defined{};  // by the position of each definition so far
};

class PatternMatcher {
 public:
  using Take = FunctionRef<bool(const PatternMatch&)>;

  PatternMatcher(const Graph& graph, const PassContext& context,
                 std::span<const KernelMatch> matches, const PartialShapes& shapes)
      : graph_{graph},
        context_{context},
        matches_{matches},
        shapes_{shapes},
        uses_{graph.use_counts()},
        shape_uses_(uses_.size()),
        producers_{sole_producers(graph)} {
    for (std::size_t i = 0; i < matches.size(); ++i) {
      for (Index k = 0; k < std::ssize(graph.nodes[i].inputs); ++k) {
        const ValueId id = graph.nodes[i].inputs[k];
        if (id != no_value && matches[i].entry->schema.input(k).is(Arg::shape_only))
          ++shape_uses_[id];
      }
    }
  }

  // Offers `take` each way in which the pattern ends at this node, until it takes one.
  bool match(const Pattern& pattern, const Schema& schema, int root, Take take) {
    const Node& node = graph_.nodes[root];
    pattern_ = &pattern;
    schema_ = &schema;
    if (node.outputs.empty() || !can_be(pattern.root, node)) return false;
    return solve({{pattern.root, node.outputs[0], root}},
                 {std::vector(schema.inputs.size(), no_value)}, take);
  }

  // Call it before the root is replaced. It marks the nodes that nothing then reads. The others
  // stay for their shapes.
  void note_replaced(const PatternMatch& match, const Node& replacement,
                     std::vector<bool>& dropped) {
    replacement.for_each_use([&](ValueId id) { ++uses_[id]; });
    release(match.nodes[0], dropped);
  }

 private:
  using Kind = PatternTerm::Kind;

  // A term that is still to be matched to a value, which a node reads.
  struct Goal {
    int term;
    ValueId value;
    int reader;
  };

  void release(int node, std::vector<bool>& dropped) {
    graph_.nodes[node].for_each_use([&](ValueId id) {
      const int producer = producers_[id];
      if (--uses_[id] > 0 || producer < 0 ||
          !can_run_early(graph_.nodes[producer], matches_[producer].entry->schema))
        return;
      dropped[producer] = true;
      release(producer, dropped);
    });
  }

  // A quick look at the operator alone.
  bool can_be(int position, const Node& node) const {
    const PatternTerm& term = pattern_->terms[position];
    if (term.kind == Kind::reference) return can_be(term.index + 1, node);
    for (int i = position + 1; term.kind == Kind::choice && i < term.end;
         i = pattern_->terms[i].end) {
      if (can_be(i, node)) return true;
    }
    return term.kind == Kind::node && term.name.ends_with(node.op_type);
  }

  bool is_named(const Node& node, std::string_view name) const {
    const auto dot = name.rfind('.');
    if (dot == std::string_view::npos) return context_.is_standard(node, name);
    return node.domain == name.substr(0, dot) && node.op_type == name.substr(dot + 1);
  }

  static bool commutes(const Node& node) {
    return node.inputs.size() == 2 && (node.is("Add") || node.is("Mul") || node.is("Sum") ||
                                       node.is("And") || node.is("Or") || node.is("Equal"));
  }

  // Constants in a pattern are typed out, so they may differ in a float's last digit.
  static bool is_near(double found, double wanted) {
    return std::fabs(found - wanted) <= 1e-6 * std::fabs(wanted);
  }

  bool solve(std::vector<Goal> goals, PatternMatch match, Take take) const {
    while (!goals.empty()) {
      const Goal goal = goals.back();
      goals.pop_back();
      const PatternTerm& term = pattern_->terms[goal.term];
      if (term.kind == Kind::choice) {
        for (int i = goal.term + 1; i < term.end; i = pattern_->terms[i].end) {
          std::vector<Goal> chosen = goals;
          chosen.push_back({i, goal.value, goal.reader});
          if (solve(std::move(chosen), match, take)) return true;
        }
        return false;
      }
      if (goal.value == no_value) {
        if (term.kind == Kind::input && schema_->inputs[term.index].is(Arg::optional)) continue;
        return false;
      }
      if (term.kind != Kind::node) {
        if (!(term.kind == Kind::reference ? bind_reference(term, goal, goals, match)
                                           : bind_leaf(term, goal, match)))
          return false;
        continue;
      }
      const int producer = producers_[goal.value];
      if (producer < 0 || !bind_node(goal.term, producer, goals, match)) return false;
      if (!commutes(graph_.nodes[producer])) continue;
      if (solve(goals, match, take)) return true;
      std::swap(goals.end()[-1].value, goals.end()[-2].value);
    }
    return !match.nodes.empty() && is_private(match) && take(match);
  }

  bool bind_node(int position, int producer, std::vector<Goal>& goals, PatternMatch& match) const {
    const Node& node = graph_.nodes[producer];
    const PatternTerm& term = pattern_->terms[position];
    if (!is_named(node, term.name)) return false;
    std::size_t inputs = 0;
    std::size_t attributes = 0;
    for (int i = position + 1; i < term.end; i = pattern_->terms[i].end) {
      const PatternTerm& part = pattern_->terms[i];
      if (part.kind == Kind::required_attribute || part.kind == Kind::copied_attribute) {
        const Attribute* found = find_attribute(node.attributes, part.name);
        if (!bind_attribute(part, found, match)) return false;
        attributes += found == nullptr ? 0 : 1;
      } else {
        goals.push_back(
            {i, inputs < node.inputs.size() ? node.inputs[inputs] : no_value, producer});
        ++inputs;
      }
    }
    // An attribute or an input that the pattern does not know of would change the meaning.
    for (; inputs < node.inputs.size(); ++inputs) {
      if (node.inputs[inputs] != no_value) return false;
    }
    if ((!term.shared || match.nodes.empty()) &&
        std::find(match.nodes.begin(), match.nodes.end(), producer) == match.nodes.end()) {
      match.nodes.push_back(producer);
      node.for_each_use([&](ValueId id) { match.reads.push_back(id); });
    }
    return attributes == node.attributes.size();
  }

  bool bind_reference(const PatternTerm& term, const Goal& goal, std::vector<Goal>& goals,
                      PatternMatch& match) const {
    for (const auto& [definition, value] : match.defined) {
      if (definition == term.index) return value == goal.value;
    }
    match.defined.emplace_back(term.index, goal.value);
    goals.push_back({term.index + 1, goal.value, goal.reader});
    const PatternTerm& definition = pattern_->terms[term.index];
    return definition.index < 0 || set(definition, {std::string{term.name}, 1}, match);
  }

  static std::optional<double> number_in(const Attribute::Value& value) {
    if (const auto* real = std::get_if<float>(&value)) return *real;
    if (const auto* integer = std::get_if<Index>(&value)) return static_cast<double>(*integer);
    const auto* list = std::get_if<std::vector<Index>>(&value);
    if (list != nullptr && list->size() == 1) return static_cast<double>(list->front());
    return std::nullopt;
  }

  bool bind_attribute(const PatternTerm& term, const Attribute* found, PatternMatch& match) const {
    if (term.kind == Kind::copied_attribute) return found == nullptr || set(term, *found, match);
    const std::optional<double> number = found == nullptr ? std::nullopt : number_in(found->value);
    return number && is_near(*number, term.number);
  }

  // An attribute that is named twice must be the same number in both places.
  bool set(const PatternTerm& term, const Attribute& attribute, PatternMatch& match) const {
    if (attribute.type() != schema_->attributes[term.index].type) return false;
    if (const Attribute* earlier = find_attribute(match.attributes, attribute.name))
      return number_in(attribute.value) && number_in(attribute.value) == number_in(earlier->value);
    match.attributes.push_back(attribute);
    return true;
  }

  // A constant of shape [1, 1] adds axes to a value that has fewer.
  bool keeps_rank(const Goal& constant) const {
    const Index rank = shapes_.rank(constant.value).least;
    const std::vector<ValueId>& operands = graph_.nodes[constant.reader].inputs;
    return rank == 0 || std::any_of(operands.begin(), operands.end(), [&](ValueId id) {
             return !is_single_constant(graph_, id) && shapes_.rank(id).least >= rank;
           });
  }

  bool bind_leaf(const PatternTerm& term, const Goal& goal, PatternMatch& match) const {
    const ValueId id = goal.value;
    if (term.kind == Kind::input) {
      const ValueId earlier = std::exchange(match.inputs[term.index], id);
      return (earlier == no_value || earlier == id) &&
             static_cast<double>(shapes_.rank(id).least) >= term.number;
    }
    const Tensor& constant = graph_.values[id].initializer;
    if (!is_single_constant(graph_, id) || !keeps_rank(goal)) return false;
    Attribute scalar{std::string{term.name}, Index{0}};
    if (constant.type() == type_of<Index>) {
      scalar.value = constant.view<Index>()[0];
    } else if (constant.type() == type_of<float>) {
      scalar.value = constant.view<float>()[0];
    } else {
      return false;
    }
    if (term.kind == Kind::scalar_attribute) return set(term, scalar, match);
    return is_near(*number_in(scalar.value), term.number);
  }

  bool is_private(const PatternMatch& match) const {
    return std::all_of(match.nodes.begin() + 1, match.nodes.end(), [&](int node) {
      const ValueId id = graph_.nodes[node].outputs[0];
      return std::count(match.reads.begin(), match.reads.end(), id) ==
                 uses_[id] - shape_uses_[id] &&
             std::count(match.inputs.begin(), match.inputs.end(), id) == 0;
    });
  }

  const Graph& graph_;
  const PassContext& context_;
  std::span<const KernelMatch> matches_;
  const PartialShapes& shapes_;
  std::vector<int> uses_;
  std::vector<int> shape_uses_;
  std::vector<int> producers_;
  const Pattern* pattern_ = nullptr;
  const Schema* schema_ = nullptr;
};

}  // namespace tenon::detail
