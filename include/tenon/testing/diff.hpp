// Finds where a model's values begin to differ from a reference's, and why.
//
// Only the values that the session keeps are compared, so its fusions stay as they are. The model
// runs once with those as outputs, and once more with their readers fed from the reference. What
// error is left in the second run is each node's own.
#pragma once

#include <functional>
#include <tenon/graph/add_outputs.hpp>
#include <tenon/runtime/session.hpp>
#include <tenon/testing/diff_report.hpp>
#include <unordered_map>
#include <unordered_set>

namespace tenon::testing {

// Gives the reference's values, by their names in the model. It may give fewer or more than those
// that are wanted.
using Reference = std::function<std::vector<NamedTensor>(const std::vector<std::string>& wanted)>;

// The settings of `diff`.
struct DiffOptions {
  double tolerance = 1e-4;  // of a value's relative L2 error
  std::function<RunOptions()> run_options = [] { return RunOptions{}; };  // for each build and run
};

namespace detail {
inline namespace TENON_MODE {

class Differ {
 public:
  Differ(const Graph& graph, const KernelTable& kernels, const SessionSettings& settings,
         std::span<const NamedTensor> inputs, const DiffOptions& options)
      : graph_{graph},
        kernels_{kernels},
        settings_{settings},
        inputs_{inputs.begin(), inputs.end()},
        options_{options},
        values_(graph.values.size()) {
    for (ValueId id = 0; id < std::ssize(values_); ++id) ids_.emplace(graph.values[id].name, id);
    trace_inputs();
  }

  DiffReport compare_with(const Reference& reference) {
    const Outputs plain = run_plainly();
    DiffReport report{.tolerance = options_.tolerance};
    ask(reference, report);
    for (const NamedTensor& output : plain) {
      const Tensor& expected = facts(output.name).expected;
      if (expected.defined()) {
        report.outputs.emplace_back(output.name, distance(output.tensor, expected));
      } else {
        report.missing.push_back(output.name);
      }
    }
    const std::vector<std::string> compared = choose_values();
    const std::vector<std::string> constants = choose_constants();
    if (compared.empty() && constants.empty() && report.outputs.empty())
      fail("the reference has none of the values that the model computes");
    report.compared = std::ssize(compared) + std::ssize(constants);
    measure(compared);
    // A separate run, since making a weight an output prevents its fusion.
    if (!constants.empty()) measure(constants);
    try {
      measure_own(compared, true);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      measure_own(compared, false);  // The reference's shapes do not suit the model.
    }
    explain(report);
    return report;
  }

 private:
  struct Facts {
    const Node* producer = nullptr;
    bool varies = false;   // with the inputs' elements, or at random
    bool is_kept = false;  // by the passes
    bool is_compared = false;
    Tensor expected;
    Shape shape;  // as it is found
    double error = 0;
    double own_error = 0;
  };

  Facts& facts(std::string_view name) { return values_[ids_.at(name)]; }

  static bool reads_only_shapes(const Node& node) { return node.is("Shape") || node.is("Size"); }

  bool is_random(const Node& node) const {
    const KernelTable::Entries entries = kernels_.find(node.domain, node.op_type);
    return !entries.empty() && entries[0]->schema.is(Trait::random);
  }

  void trace_inputs() {
    for (const ValueId id : graph_.inputs) values_[id].varies = true;
    for (const Node& node : graph_.nodes) {
      bool varies = is_random(node);
      node.for_each_use([&](ValueId id) { varies = varies || values_[id].varies; });
      for (const ValueId id : node.outputs) {
        if (id == no_value) continue;
        values_[id].producer = &node;
        values_[id].varies = varies && !reads_only_shapes(node);
      }
    }
  }

  Session build(Graph graph) const {
    return {std::move(graph), kernels_, settings_, options_.run_options()};
  }

  Outputs run_plainly() {
    const Session session = build(graph_);
    for (const NodeInfo& node : session.nodes()) {
      for (std::string_view name : node.outputs) {
        constexpr std::string_view layout = "/channels_last";
        if (name.ends_with(layout)) name.remove_suffix(layout.size());
        if (ids_.contains(name)) facts(name).is_kept = node.variant != "shape only";
      }
    }
    for (const ValueId id : graph_.outputs) values_[id].is_kept = true;
    return session.run(inputs_, options_.run_options());
  }

  void ask(const Reference& reference, DiffReport& report) {
    std::vector<std::string> wanted;
    for (ValueId id = 0; id < std::ssize(values_); ++id) {
      if (values_[id].is_kept &&
          (values_[id].varies || std::count(graph_.outputs.begin(), graph_.outputs.end(), id) > 0))
        wanted.push_back(graph_.values[id].name);
    }
    for (NamedTensor& value : reference(wanted)) {
      if (ids_.contains(value.name)) {
        facts(value.name).expected = std::move(value.tensor);
      } else {
        report.unknown.push_back(value.name);
      }
    }
  }

  // A value that a fusion removes is compared only if the reference lacks that fusion's result.
  std::vector<std::string> choose_values() {
    std::vector<std::string> names;
    std::vector<bool> is_covered(values_.size());
    for (std::size_t position = graph_.nodes.size(); position-- > 0;) {
      const Node& node = graph_.nodes[position];
      bool covers = false;
      for (const ValueId id : node.outputs) {
        if (id == no_value) continue;
        Facts& value = values_[id];
        value.is_compared = value.varies && tenon::detail::holds_numbers(value.expected.type()) &&
                            (value.is_kept || !is_covered[id]);
        if (value.is_compared) names.push_back(graph_.values[id].name);
        covers = covers || value.is_compared || (is_covered[id] && !value.is_kept);
      }
      if (covers) node.for_each_use([&](ValueId id) { is_covered[id] = true; });
    }
    return names;
  }

  // The values that depend only on weights and shapes, if the reference gave them without being
  // asked.
  std::vector<std::string> choose_constants() {
    std::vector<std::string> names;
    for (ValueId id = 0; id < std::ssize(values_); ++id) {
      Facts& value = values_[id];
      if (value.varies || value.producer == nullptr ||
          !tenon::detail::holds_numbers(value.expected.type()))
        continue;
      value.is_compared = true;
      names.push_back(graph_.values[id].name);
    }
    return names;
  }

  void measure(const std::vector<std::string>& names) {
    const std::unordered_set<std::string_view> wanted{names.begin(), names.end()};
    for (const auto& [name, found] :
         build(add_outputs(graph_, names)).run(inputs_, options_.run_options())) {
      Facts& value = facts(name);
      if (!wanted.contains(name)) continue;
      value.shape = found.shape();
      value.error = distance(found, value.expected);
      // A file may hold float32 for a type that NumPy lacks.
      if (found.type() != value.expected.type())
        value.expected = converted(value.expected, found.type());
    }
  }

  void measure_own(const std::vector<std::string>& names, bool feeds_other_shapes) {
    Graph cut = add_outputs(graph_, names);
    std::vector<NamedTensor> inputs = inputs_;
    std::vector<ValueId> fed(values_.size(), no_value);
    const auto read_the_reference = [&](ValueId& id) {
      if (id == no_value || !values_[id].is_compared) return;
      const Facts& value = values_[id];
      const Tensor& given = value.expected;
      if ((!feeds_other_shapes && given.shape() != value.shape) ||
          (!value.varies && value.error <= options_.tolerance))
        return;
      if (fed[id] == no_value) {
        std::string name = graph_.values[id].name + "/reference";
        while (ids_.contains(name)) name += '_';
        const std::vector<Dimension> dims(given.shape().begin(), given.shape().end());
        fed[id] = cut.add_value({{name, given.type(), dims}, value.varies ? Tensor{} : given});
        if (value.varies) {
          cut.inputs.push_back(fed[id]);
          inputs.push_back({name, given});
        }
      }
      id = fed[id];
    };
    for (Node& node : cut.nodes) {
      for (ValueId& id : node.inputs) read_the_reference(id);
      for (ValueId& id : node.captures) read_the_reference(id);
    }
    try {
      for (const auto& [name, found] : build(std::move(cut)).run(inputs, options_.run_options())) {
        if (Facts& value = facts(name); value.is_compared && value.varies)
          value.own_error = distance(found, value.expected);
      }
    } catch (...) {
      tenon::detail::rethrow_in("on the reference's values");
    }
  }

  // The nodes that lead from compared values to this node, in the model's order.
  std::vector<const Node*> nodes_up_to(const Node& last) const {
    std::vector<const Node*> nodes{&last};
    std::unordered_set<const Node*> seen;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      nodes[i]->for_each_use([&](ValueId id) {
        const Facts& value = values_[id];
        if (value.varies && !value.is_compared && value.producer != nullptr &&
            seen.insert(value.producer).second)
          nodes.push_back(value.producer);
      });
    }
    std::sort(nodes.begin(), nodes.end());
    return nodes;
  }

  Difference difference_of(ValueId id, double input_error) const {
    constexpr double magnification = 10;
    const Facts& value = values_[id];
    Difference found{graph_.values[id].name, {}, value.error, input_error, value.own_error};
    if (value.shape != value.expected.shape())
      found.shapes = text(value.shape, " against ", value.expected.shape());
    if (value.error > magnification * input_error) found.cause = Cause::magnified;
    if (!value.varies && input_error <= options_.tolerance) found.own_error = value.error;
    if (found.own_error > options_.tolerance) found.cause = Cause::own;
    for (const Node* node : nodes_up_to(*value.producer)) {
      found.nodes.push_back(tenon::detail::node_label(*node));
      if (found.cause == Cause::own && is_random(*node)) found.cause = Cause::random;
    }
    return found;
  }

  void explain(DiffReport& report) const {
    // Of each value, or of the compared values that it comes from.
    std::vector<double> errors(values_.size());
    for (const Node& node : graph_.nodes) {
      double input_error = 0;
      node.for_each_use([&](ValueId id) { input_error = std::max(input_error, errors[id]); });
      if (reads_only_shapes(node) && std::isfinite(input_error)) input_error = 0;
      for (const ValueId id : node.outputs) {
        if (id == no_value) continue;
        const Facts& value = values_[id];
        errors[id] = value.is_compared ? value.error : input_error;
        if (std::max(value.error, value.own_error) > options_.tolerance)
          report.differences.push_back(difference_of(id, input_error));
      }
    }
  }

  const Graph& graph_;
  const KernelTable& kernels_;
  const SessionSettings& settings_;
  std::vector<NamedTensor> inputs_;
  const DiffOptions& options_;
  std::vector<Facts> values_;
  std::unordered_map<std::string_view, ValueId> ids_;
};

}  // namespace TENON_MODE
}  // namespace detail

inline namespace TENON_MODE {

// Runs the graph with these kernels and settings, compares its values with the reference's, and
// reports where they begin to differ.
inline DiffReport diff(const Graph& graph, const KernelTable& kernels,
                       const SessionSettings& settings, std::span<const NamedTensor> inputs,
                       const Reference& reference, const DiffOptions& options = {}) {
  return detail::Differ{graph, kernels, settings, inputs, options}.compare_with(reference);
}

}  // namespace TENON_MODE

}  // namespace tenon::testing
