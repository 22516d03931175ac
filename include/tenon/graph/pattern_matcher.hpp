// Finds a pattern in a graph. It matches only where nothing else reads the values inside it.
#pragma once

#include <cmath>
#include <tenon/graph/bound_graph.hpp>
#include <tenon/graph/pipeline_settings.hpp>

namespace tenon::detail {

struct PatternMatch {
  std::vector<ValueId> inputs;  // by the schema's position
  Attributes attributes{};
  std::vector<int> nodes{};                        // the root first, and none that are shared
  std::vector<ValueId> reads{};                    // of those nodes
  std::vector<std::pair<int, ValueId>> defined{};  // by the position of each definition so far
  int terms = 0;                                   // matched so far
};

class PatternMatcher {
 public:
  using Take = FunctionRef<bool(const PatternMatch&)>;

  // With a `report`, it notes why the attempt that got furthest has failed.
  PatternMatcher(const BoundGraph& graph, const Pattern& pattern, const Schema& schema,
                 PatternReport* report = nullptr)
      : graph_{graph}, pattern_{&pattern}, schema_{&schema}, report_{report} {}

  // Offers `take` each way in which the pattern ends at this node, until it takes one.
  bool match(NodeId root, Take take) const {
    const Node& node = graph_.node(root);
    if (node.outputs.empty() || !can_be(pattern_->root, node)) return false;
    return solve({{pattern_->root, node.outputs[0], root}},
                 {std::vector(schema_->inputs.size(), no_value)}, take);
  }

  // Records why a match failed, if it got further than any before. Always returns false.
  template <class... Parts>
  bool miss(const PatternMatch& match, const Parts&... why) const {
    if (report_ == nullptr || match.nodes.empty() || match.terms <= report_->terms) return false;
    *report_ = {report_->entry, report_->fused, match.terms,
                node_label(graph_.node(match.nodes[0])), text(why...)};
    return false;
  }

 private:
  // These are put into words only for a report.
  struct NodeLabel {
    const Node& node;
    friend void append_text(std::string& out, NodeLabel label) { out += node_label(label.node); }
  };
  NodeLabel label(NodeId id) const { return {graph_.node(id)}; }
  Quoted name_of(ValueId id) const { return {graph_.value(id).name}; }

  using Kind = PatternTerm::Kind;

  // A term that is still to be matched to a value, which a node reads.
  struct Goal {
    int term;
    ValueId value;
    int reader;
  };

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

  bool commutes(NodeId id) const {
    return graph_.node(id).inputs.size() == 2 && graph_.schema(id).is(Trait::commutative);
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
      if (term.kind == Kind::wildcard) continue;
      if (goal.value == no_value) {
        if (term.kind == Kind::input && schema_->inputs[term.index].is(Arg::optional)) continue;
        return miss(match, label(goal.reader), " omits an input that the pattern has");
      }
      if (term.kind != Kind::node) {
        if (!(term.kind == Kind::reference ? bind_reference(term, goal, goals, match)
                                           : bind_leaf(term, goal, match)))
          return false;
        continue;
      }
      const NodeId producer = graph_.producer(goal.value);
      if (producer == no_node)
        return miss(match, "expected ", name_of(goal.value), " to be the only output of ",
                    term.name);
      if (!bind_node(goal.term, producer, goals, match)) return false;
      if (!commutes(producer) || argument_count(goal.term) != 2) continue;
      if (solve(goals, match, take)) return true;
      std::swap(goals.end()[-1].value, goals.end()[-2].value);
    }
    return !match.nodes.empty() && is_private(match) && take(match);
  }

  static bool is_attribute(const PatternTerm& term) {
    return term.kind == Kind::required_attribute || term.kind == Kind::copied_attribute ||
           term.kind == Kind::ignored_attribute;
  }

  int argument_count(int position) const {
    int count = 0;
    for (int i = position + 1; i < pattern_->terms[position].end; i = pattern_->terms[i].end)
      count += is_attribute(pattern_->terms[i]) ? 0 : 1;
    return count;
  }

  bool bind_node(int position, int producer, std::vector<Goal>& goals, PatternMatch& match) const {
    const Node& node = graph_.node(producer);
    const PatternTerm& term = pattern_->terms[position];
    if (!graph_.is(producer, term.name))
      return miss(match, "expected ", term.name, ", found ", label(producer),
                  graph_.is_replaced(node) ? ", which the engine replaces" : "");
    ++match.terms;
    if ((!term.shared || match.nodes.empty()) &&
        std::find(match.nodes.begin(), match.nodes.end(), producer) == match.nodes.end()) {
      match.nodes.push_back(producer);
      node.for_each_use([&](ValueId id) { match.reads.push_back(id); });
    }
    Index inputs = 0;
    std::vector<std::string_view> named;
    for (int i = position + 1; i < term.end; i = pattern_->terms[i].end) {
      const PatternTerm& part = pattern_->terms[i];
      if (!is_attribute(part)) {
        goals.push_back({i, node.input(inputs++), producer});
      } else if (bind_attribute(
                     part, find_attribute(node.attributes, named.emplace_back(part.name)), match)) {
        ++match.terms;
      } else {
        return miss(match, "attribute ", Quoted{part.name}, " of ", label(producer),
                    " is not as in the pattern");
      }
    }
    // An attribute or an input that the pattern does not know of would change the meaning.
    for (; inputs < std::ssize(node.inputs); ++inputs) {
      if (node.inputs[inputs] != no_value)
        return miss(match, label(producer), " has an input ", inputs, ", which the pattern lacks");
    }
    for (const Attribute& attribute : node.attributes) {
      if (std::find(named.begin(), named.end(), attribute.name) == named.end())
        return miss(match, label(producer), " has attribute ", Quoted{attribute.name},
                    ", which the pattern does not name");
    }
    return true;
  }

  bool bind_reference(const PatternTerm& term, const Goal& goal, std::vector<Goal>& goals,
                      PatternMatch& match) const {
    for (const auto& [definition, value] : match.defined) {
      if (definition != term.index) continue;
      if (value != goal.value)
        return miss(match, term.name, " would be both ", name_of(value), " and ",
                    name_of(goal.value));
      ++match.terms;
      return true;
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
    if (term.kind == Kind::ignored_attribute) return true;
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

  Index least_rank(ValueId id) const {
    return id == no_value ? 0 : graph_.analyzed().known[id].least_rank;
  }

  // A constant of shape [1, 1] adds axes to a value that has fewer.
  bool keeps_rank(const Goal& constant) const {
    const Index rank = least_rank(constant.value);
    const std::vector<ValueId>& operands = graph_.node(constant.reader).inputs;
    return rank == 0 || std::any_of(operands.begin(), operands.end(), [&](ValueId id) {
             return !graph_.is_single_constant(id) && least_rank(id) >= rank;
           });
  }

  bool bind_input(const PatternTerm& term, ValueId id, PatternMatch& match) const {
    const ValueId earlier = std::exchange(match.inputs[term.index], id);
    if (earlier != no_value && earlier != id)
      return miss(match, term.name, " would be both ", name_of(earlier), " and ", name_of(id));
    const auto least = static_cast<Index>(term.number);
    return least_rank(id) >= least ||
           miss(match, name_of(id), " is not known to have rank ", least, " or more");
  }

  bool bind_scalar(const PatternTerm& term, const Goal& goal, PatternMatch& match) const {
    const ValueId id = goal.value;
    const Tensor& constant = graph_.value(id).initializer;
    if (!graph_.is_single_constant(id) || !types<Index, float>.contains(constant.type()))
      return miss(match, "expected ", name_of(id), " to be a single constant of float32 or int64");
    if (!keeps_rank(goal))
      return miss(match, "the constant ", name_of(id), " may add axes to the other operand");
    Attribute scalar{std::string{term.name}, Index{0}};
    if (constant.type() == type_of<Index>) scalar.value = constant.view<Index>()[0];
    if (constant.type() == type_of<float>) scalar.value = constant.view<float>()[0];
    const double found = read_number(constant.type(), constant.data(), 0);
    if (term.kind == Kind::scalar_attribute)
      return set(term, scalar, match) || miss(match, "attribute ", Quoted{term.name},
                                              " cannot be the ", constant.type(), " ", found);
    return is_near(found, term.number) ||
           miss(match, "expected ", name_of(id), " to be ", term.number, ", found ", found);
  }

  bool bind_leaf(const PatternTerm& term, const Goal& goal, PatternMatch& match) const {
    const bool is_bound = term.kind == Kind::input ? bind_input(term, goal.value, match)
                                                   : bind_scalar(term, goal, match);
    match.terms += is_bound ? 1 : 0;
    return is_bound;
  }

  bool is_private(const PatternMatch& match) const {
    return std::all_of(match.nodes.begin() + 1, match.nodes.end(), [&](NodeId node) {
      const ValueId id = graph_.node(node).outputs[0];
      const Links::OfValue& links = graph_.links(id);
      return (std::count(match.reads.begin(), match.reads.end(), id) ==
                  links.uses - links.shape_uses &&
              std::count(match.inputs.begin(), match.inputs.end(), id) == 0) ||
             miss(match, name_of(id), ", the output of ", label(node),
                  ", is also read outside the pattern");
    });
  }

  const BoundGraph& graph_;
  const Pattern* pattern_;
  const Schema* schema_;
  PatternReport* report_;
};

}  // namespace tenon::detail
