// Finds a pattern in a graph. It matches only where nothing else reads the values inside it.
#pragma once

#include <cmath>
#include <tenon/graph/passes/pass.hpp>

namespace tenon::detail {

struct PatternMatch {
  std::vector<ValueId> inputs;  // by the schema's position
  Attributes attributes{};
  std::vector<int> nodes{};      // the root first
  std::vector<ValueId> reads{};  // of those nodes
  Index scalar_rank = 0;         // the highest among the constants that were taken as scalars
};

class PatternMatcher {
 public:
  using Take = FunctionRef<bool(const PatternMatch&)>;

  PatternMatcher(const Graph& graph, const PassContext& context)
      : graph_{graph},
        context_{context},
        uses_{graph.use_counts()},
        producers_(graph.values.size(), -1) {
    for (int i = 0; i < std::ssize(graph.nodes); ++i) {
      const std::vector<ValueId>& outputs = graph.nodes[i].outputs;
      const auto omitted = std::count(outputs.begin(), outputs.end(), no_value);
      if (omitted + 1 == std::ssize(outputs) && outputs[0] != no_value) producers_[outputs[0]] = i;
    }
  }

  // Offers `take` each way in which the pattern ends at this node, until it takes one.
  bool match(const Pattern& pattern, const Schema& schema, int root, Take take) {
    const Node& node = graph_.nodes[root];
    if (node.outputs.empty() || !is_named(node, pattern.terms[0].name)) return false;
    pattern_ = &pattern;
    schema_ = &schema;
    return solve({{0, node.outputs[0]}}, {std::vector(schema.inputs.size(), no_value)}, take);
  }

  void note_replaced(const PatternMatch& match, const Node& replacement) {
    for (const ValueId id : match.reads) --uses_[id];
    replacement.for_each_use([&](ValueId id) { ++uses_[id]; });
  }

 private:
  using Kind = PatternTerm::Kind;

  // A term that is still to be matched to a value.
  struct Goal {
    int term;
    ValueId value;
  };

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
      if (goal.value == no_value) return false;
      if (term.kind != Kind::node) {
        if (!bind_leaf(term, goal.value, match)) return false;
        continue;
      }
      const int producer = producers_[goal.value];
      if (producer < 0 || !bind_node(goal.term, producer, goals, match)) return false;
      if (!commutes(graph_.nodes[producer])) continue;
      if (solve(goals, match, take)) return true;
      std::swap(goals.end()[-1].value, goals.end()[-2].value);
    }
    return is_private(match) && take(match);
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
        goals.push_back({i, inputs < node.inputs.size() ? node.inputs[inputs] : no_value});
        ++inputs;
      }
    }
    // An attribute or an input that the pattern does not know of would change the meaning.
    for (; inputs < node.inputs.size(); ++inputs) {
      if (node.inputs[inputs] != no_value) return false;
    }
    if (std::find(match.nodes.begin(), match.nodes.end(), producer) == match.nodes.end()) {
      match.nodes.push_back(producer);
      node.for_each_use([&](ValueId id) { match.reads.push_back(id); });
    }
    return attributes == node.attributes.size();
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

  bool bind_leaf(const PatternTerm& term, ValueId id, PatternMatch& match) const {
    if (term.kind == Kind::input) {
      const ValueId earlier = std::exchange(match.inputs[term.index], id);
      return earlier == no_value || earlier == id;
    }
    const Tensor& constant = graph_.values[id].initializer;
    if (!graph_.values[id].is_constant() || constant.size() != 1) return false;
    match.scalar_rank = std::max(match.scalar_rank, constant.shape().rank());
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
      return std::count(match.reads.begin(), match.reads.end(), id) == uses_[id] &&
             std::count(match.inputs.begin(), match.inputs.end(), id) == 0;
    });
  }

  const Graph& graph_;
  const PassContext& context_;
  std::vector<int> uses_;
  std::vector<int> producers_;  // by value, where it is the only output
  const Pattern* pattern_ = nullptr;
  const Schema* schema_ = nullptr;
};

}  // namespace tenon::detail
