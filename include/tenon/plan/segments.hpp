// Cuts a kernel graph where a shape cannot be known until earlier nodes have run.
#pragma once

#include <tenon/plan/kernel_graph.hpp>
#include <utility>

namespace tenon::detail {

class Segmenter {
 public:
  explicit Segmenter(KernelGraph& kernel_graph)
      : kernel_graph_{kernel_graph}, facts_(kernel_graph.values.size()) {}

  void run() {
    for (const std::vector<ValueId>* ids :
         {&kernel_graph_.inputs, &kernel_graph_.captures, &kernel_graph_.outputs}) {
      for (const ValueId id : *ids) {
        KernelValue& value = kernel_graph_.values[id];
        if (value.standalone < 0 && !value.constant.defined())
          value.standalone = kernel_graph_.standalone_count++;
      }
    }
    for (const ValueId id : kernel_graph_.outputs) facts_[id].is_output = true;
    const std::span<KernelNode> nodes = kernel_graph_.nodes;
    std::size_t first = 0;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (must_wait(nodes[i])) {
        close(nodes.subspan(first, i - first));
        first = i;
      }
      add(nodes[i]);
    }
    if (first < nodes.size()) close(nodes.subspan(first));
    number_intermediates();
    find_growing_states();
  }

 private:
  struct Facts {
    Index segment = -1;  // that computes it
    Index numbered_in = -1;
    int number = 0;
    int wave = 0;
    bool from_shapes = false;
    bool late = false;
    bool is_output = false;
    // It may write over the state that it extends, so no other node may read that.
    bool overwrites = false;
    int readers = 0;  // of its elements
  };

  Index current() const { return std::ssize(kernel_graph_.segments); }

  // A standalone tensor passes to another value once the last segment that reads it has run.
  void number_intermediates() {
    std::vector<int> spare;
    for (Index number = 0; number < current(); ++number) {
      std::vector<int> released;
      for (SegmentValue& local : kernel_graph_.segments[number].values) {
        const Facts& facts = facts_[local.id];
        KernelValue& value = kernel_graph_.values[local.id];
        local.is_read_later = facts.is_output || facts.numbered_in > number;
        if (!value.computed || facts.is_output) continue;
        if (facts.segment == number &&
            (local.is_read_later || facts.late || !value.type.is_plain())) {
          if (spare.empty()) spare.push_back(kernel_graph_.standalone_count++);
          value.standalone = spare.back();
          spare.pop_back();
        }
        if (value.standalone >= 0 && !local.is_read_later) released.push_back(value.standalone);
      }
      spare.insert(spare.end(), released.begin(), released.end());
    }
  }

  void find_growing_states() {
    // A plan's key reads these as dense.
    for (const Segment& segment : kernel_graph_.segments) {
      for (const SegmentValue& local : segment.values) {
        if (local.decides_shape) kernel_graph_.values[local.id].may_be_strided = false;
      }
    }
    // Only one output can have a state's spare room.
    std::vector<bool> is_taken(kernel_graph_.values.size());
    for (ValueId id = 0; id < std::ssize(kernel_graph_.values); ++id) {
      KernelValue& value = kernel_graph_.values[id];
      const ValueId state = value.appends_to;
      if (state == no_value || !facts_[id].is_output || facts_[state].is_output || is_taken[state])
        continue;
      if (!value.may_be_strided || !kernel_graph_.values[state].may_be_strided ||
          !value.type.is_plain() ||
          std::count(kernel_graph_.outputs.begin(), kernel_graph_.outputs.end(), id) > 1)
        continue;
      if (facts_[id].overwrites && facts_[state].readers > 1) continue;
      kernel_graph_.has_growing_state = true;
      value.extends = state;
      is_taken[state] = true;
    }
  }

  // Calls `visit(value, flags)` for each value that the node reads.
  template <class Visit>
  static void for_each_read(const KernelNode& node, const Visit& visit) {
    const NodeArguments& arguments = node.arguments;
    for (Index i = 0; i < std::ssize(arguments.ids); ++i) {
      if (arguments.ids[i] == no_value || arguments.is_output(i)) continue;
      Parameter parameter = i < arguments.input_count ? node.kernel.schema().input(i) : Parameter{};
      if (node.for_shapes_alone && !parameter.is(Arg::decides_shape))
        parameter.flags = Arg::shape_only;
      visit(arguments.ids[i], parameter);
    }
  }

  bool must_wait(const KernelNode& node) const {
    bool waits = false;
    for_each_read(node, [&](ValueId id, const Parameter& parameter) {
      const Facts& facts = facts_[id];
      if (facts.segment != current()) return;
      waits = waits || facts.late || (parameter.is(Arg::decides_shape) && !facts.from_shapes);
    });
    return waits;
  }

  void add(KernelNode& node) {
    node.from_shapes = node.can_run_early;
    node.wave = kernel_graph_.runtime->across_nodes.count() > 1 ? 0 : added_++;
    for_each_read(node, [&](ValueId id, const Parameter& parameter) {
      const Facts& facts = facts_[id];
      const bool local = facts.segment == current();
      const bool known =
          kernel_graph_.values[id].constant.defined() || (local && facts.from_shapes);
      node.from_shapes = node.from_shapes && (known || parameter.is(Arg::shape_only));
      if (!parameter.is(Arg::strided | Arg::shape_only))
        kernel_graph_.values[id].may_be_strided = false;
      if (!parameter.is(Arg::shape_only)) ++facts_[id].readers;
      if (local) node.wave = std::max(node.wave, facts.wave + 1);
    });
    for (Index i = 0; i < node.arguments.output_count; ++i) {
      const ValueId id = node.arguments.outputs()[i];
      if (id == no_value) continue;
      const Schema& schema = node.kernel.schema();
      const bool late = schema.output(i).is(Arg::late);
      const bool overwrites = schema.output(i).is(Arg::appended);
      if (overwrites || (i == 0 && schema.is(Trait::appends))) {
        kernel_graph_.values[id].appends_to = node.arguments.ids[i];
        kernel_graph_.values[id].appended_axis = node.appended_axis;
      }
      facts_[id] = {.segment = current(),
                    .wave = node.wave,
                    .from_shapes = node.from_shapes,
                    .late = late,
                    .is_output = facts_[id].is_output,
                    .overwrites = overwrites};
      kernel_graph_.values[id].computed = true;
    }
  }

  void close(std::span<KernelNode> nodes) {
    const Index number = current();
    Segment& segment = kernel_graph_.segments.emplace_back();
    segment.nodes = nodes;
    const auto earlier = [](const KernelNode& a, const KernelNode& b) { return a.wave < b.wave; };
    if (!std::is_sorted(nodes.begin(), nodes.end(), earlier))
      std::stable_sort(nodes.begin(), nodes.end(), earlier);
    for (KernelNode& node : nodes) {
      for (ValueId& id : node.arguments.ids) {
        if (id == no_value) continue;
        id = renumber(segment, number, id);
        segment.values[id].last_use = node.wave;
      }
    }
    mark_what_decides_shapes(segment);
  }

  int renumber(Segment& segment, Index number, ValueId id) {
    Facts& facts = facts_[id];
    if (std::exchange(facts.numbered_in, number) == number) return facts.number;
    facts.number = static_cast<int>(segment.values.size());
    const bool is_input = facts.segment != number && !kernel_graph_.values[id].constant.defined();
    segment.values.push_back({.id = id, .is_input = is_input});
    if (is_input) segment.inputs.push_back(facts.number);
    return facts.number;
  }

  static void mark_what_decides_shapes(Segment& segment) {
    for (auto node = segment.nodes.rbegin(); node != segment.nodes.rend(); ++node) {
      for (const ValueId id : node->arguments.outputs()) {
        node->decides_shape =
            node->decides_shape || (id != no_value && segment.values[id].decides_shape);
      }
      for_each_read(*node, [&](ValueId id, const Parameter& parameter) {
        if (parameter.is(Arg::decides_shape) ||
            (node->decides_shape && !parameter.is(Arg::shape_only))) {
          segment.values[id].decides_shape = true;
        }
      });
    }
  }

  KernelGraph& kernel_graph_;
  std::vector<Facts> facts_;
  int added_ = 0;
};

}  // namespace tenon::detail
