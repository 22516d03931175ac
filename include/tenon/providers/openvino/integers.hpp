// OpenVINO holds int64 as int32, does some integer arithmetic in floats, and saturates bytes where
// ONNX wraps. So it is given integer nodes only where the range of their values is known to be
// safe.
#pragma once

#include <tenon/core/numbers.hpp>
#include <tenon/providers/openvino/operators.hpp>

namespace tenon::openvino::detail {

class IntegerAnalysis {
 public:
  // With `checks_inputs`, each run refuses int64 data that does not fit in 32 bits.
  IntegerAnalysis(const Graph& graph, bool checks_inputs)
      : graph_{graph}, checks_inputs_{checks_inputs} {}

  static bool is_data(const Graph& graph, ValueId id) {
    return std::any_of(graph.nodes.begin(), graph.nodes.end(), [id](const Node& node) {
      const std::span<const ValueId> data = data_inputs(node);
      return std::find(data.begin(), data.end(), id) != data.end();
    });
  }

  // The node is one of the graph's.
  bool is_safe(const Node& node) {
    const Range exact{-exact_in_float, exact_in_float};
    const auto is_exact = [&](ValueId id) {
      if (!is_integer(id)) return true;
      // Elements that are only moved need only fit.
      if (only_moves(node) && graph_.values[id].type != type_of<Index>) return true;
      const bool keeps_values =
          only_moves(node) ||
          (node.is("Cast") && graph_.values[node.outputs[0]].type == type_of<float>);
      if (checks_inputs_ && keeps_values && !graph_.values[id].is_constant()) return true;
      return exact.contains(range_of(id, node));
    };
    const std::span<const ValueId> data = data_inputs(node);
    if (!std::all_of(data.begin(), data.end(), is_exact)) return false;
    if (!is_integer(node.outputs[0]) || only_moves(node)) return true;
    const Range result = result_of(node);
    return exact.contains(result) &&
           Range::of(graph_.values[node.outputs[0]].type).contains(result);
  }

 private:
  static constexpr double exact_in_float = 1 << 24;
  // The assumed upper bound of a dimension. It leaves room to multiply or scale a few, as a model's
  // shape arithmetic does.
  static constexpr double usual_dimension = 1 << 12;

  struct Range {
    double low = -HUGE_VAL;
    double high = HUGE_VAL;

    static Range of(DataType type) {
      if (type == type_of<bool>) return {0, 1};
      if (!integer_types.contains(type)) return {};
      const double count = std::ldexp(1, type.bits());
      return signed_types.contains(type) ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
    }

    bool contains(const Range& other) const { return low <= other.low && other.high <= high; }
    Range with(const Range& other) const {
      return {std::min(low, other.low), std::max(high, other.high)};
    }
  };

  static bool only_moves(const Node& node) {
    return is_any_of(node, {"Concat", "DepthToSpace", "Expand", "Flatten", "Gather",
                            "GatherElements", "GatherND", "Identity", "Reshape", "Slice",
                            "SpaceToDepth", "Split", "Squeeze", "Transpose", "Unsqueeze"});
  }

  // The inputs that hold data. The others are shapes, axes or indices, which are small if valid.
  static std::span<const ValueId> data_inputs(const Node& node) {
    const std::span<const ValueId> all = node.inputs;
    if (is_any_of(node, {"ConstantOfShape", "Shape"})) return {};
    const bool has_one = (only_moves(node) && !node.is("Concat")) ||
                         node.op_type.starts_with("Reduce") ||
                         is_any_of(node, {"Pad", "Resize", "Trilu"});
    return has_one ? all.first(1) : all;
  }

  bool is_integer(ValueId id) const {
    return id != no_value && integer_types.contains(graph_.values[id].type);
  }

  static Range range_of(const Tensor& values) {
    Range range{values.size() == 0 ? 0 : HUGE_VAL, values.size() == 0 ? 0 : -HUGE_VAL};
    for (Index i = 0; i < values.size(); ++i) {
      const double value = read_number(values.type(), values.data(), i);
      range = range.with({value, value});
    }
    return range;
  }

  // NOLINTBEGIN(misc-no-recursion): the visits are limited
  Range range_of(ValueId id, const Node& reader) {
    const Value& value = graph_.values[id];
    const Range any = Range::of(value.type);
    if (!is_integer(id)) return any;
    if (value.is_constant()) return range_of(value.initializer);
    if (++visits_ > most_visits || std::count(graph_.inputs.begin(), graph_.inputs.end(), id) > 0)
      return any;
    for (auto i = &reader - graph_.nodes.data(); i-- > 0;) {
      const Node& node = graph_.nodes[i];
      if (std::count(node.outputs.begin(), node.outputs.end(), id) == 0) continue;
      const Range result = id == node.outputs[0] || only_moves(node) ? result_of(node) : any;
      return any.contains(result) ? result : any;
    }
    return any;
  }

  // The range of the first output, as if nothing overflowed.
  Range result_of(const Node& node) {
    if (is_any_of(node, {"ArgMax", "ArgMin", "Shape"})) return {0, usual_dimension};
    if (node.is("ConstantOfShape"))
      return range_of(read_attribute<Tensor>(node.attributes, "value"));
    const auto input = [&](std::size_t i) { return range_of(node.inputs[i], node); };
    if (only_moves(node) || is_any_of(node, {"Cast", "Clip", "Max", "MaxPool", "Min", "ReduceMax",
                                             "ReduceMin", "Where"})) {
      Range all{HUGE_VAL, -HUGE_VAL};
      for (const ValueId id : data_inputs(node).subspan(node.is("Where") ? 1 : 0)) {
        if (id != no_value) all = all.with(range_of(id, node));
      }
      return all;
    }
    if (node.is("Neg")) return negated(input(0));
    if (node.is("Range")) return input(0).with(input(1));
    if (!is_any_of(node, {"Add", "Div", "Mul", "Sub"})) return {};
    const Range a = input(0);
    const Range b = node.is("Sub") ? negated(input(1)) : input(1);
    // Division by zero must be an error, and a negative quotient must not round down.
    if (node.is("Div")) return a.low >= 0 && b.low > 0 ? Range{0, a.high / b.low} : Range{};
    if (!node.is("Mul")) return {a.low + b.low, a.high + b.high};
    const auto [low, high] =
        std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    return {low, high};
  }
  // NOLINTEND(misc-no-recursion)

  static Range negated(const Range& range) { return {-range.high, -range.low}; }

  static constexpr int most_visits = 256;

  const Graph& graph_;
  bool checks_inputs_;
  int visits_ = 0;
};

}  // namespace tenon::openvino::detail
