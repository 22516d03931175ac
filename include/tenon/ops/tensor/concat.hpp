#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/kernel/operator.hpp>
#include <utility>

namespace tenon::ops::inline TENON_ABI {

struct Concat {
  static constexpr auto schema = tenon::schema(
      "Concat", opsets(4, newest_opset), input("inputs", "T", Arg::variadic | Arg::strided),
      output("result", "T"), constraint("T", tensor_types), required_attribute<Index>("axis"),
      Trait::appends, Trait::widens, Trait::moves);

  static bool channels_last(const ChannelsLastForm& form) { return form.move_axis("axis", 0); }
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});

  static constexpr auto built_for = kernel_types(addressable_types);

  // PyTorch and ONNX Runtime let an empty input have another shape, as a cache does at its start.
  // This is the shape that the others must go with.
  static const Shape& leading_shape(const ShapedNode& node) {
    const Shape* found = &node.shape(0);
    for (Index i = 1; i < node.input_count() && found->count() == 0; ++i) {
      if (node.shape(i).count() > 0 || *found == Shape{0}) found = &node.shape(i);
    }
    return *found;
  }

  static Index axis(const ShapedNode& node) {
    return checked_axis(node.attribute<Index>("axis"), leading_shape(node).rank());
  }

  static bool is_left_out(const Shape& input, Index rank, Index joined) {
    return input == Shape{0} || (input.rank() == rank && input[joined] == 0);
  }

  // An input that may be empty says nothing of the other axes, unless all inputs agree.
  static Shape symbolic_result(const ShapedNode& node) {
    Index rank = 0;
    for (Index i = 0; i < node.input_count(); ++i) {
      if (node.has_rank(i)) rank = std::max(rank, node.symbolic_shape(i).rank());
    }
    const Index joined = checked_axis(node.attribute<Index>("axis"), rank);
    Shape result;
    Shape filled;
    Index length = 0;
    for (Index i = 0; i < node.input_count(); ++i) {
      const Shape part =
          rank > 1 && !node.has_rank(i) ? Shape::filled(rank, unknown_dim) : node.symbolic_shape(i);
      if (part.rank() != rank) continue;
      if (result.rank() == 0) result = part;
      if (part[joined] > 0) filled = part;
      for (Index axis = 0; axis < rank; ++axis)
        result[axis] = result[axis] == part[axis] ? part[axis] : unknown_dim;
      length = is_symbol(length) || is_symbol(part[joined]) ? unknown_dim
                                                            : checked_add(length, part[joined]);
    }
    if (filled.rank() > 0) result = filled;
    result[joined] = length;
    return result;
  }

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return node.set_output(0, symbolic_result(node));
    const Index joined = axis(node);
    const Shape& leading = leading_shape(node);
    Shape result = leading;
    result[joined] = 0;
    for (Index i = 0; i < node.input_count(); ++i) {
      Shape part = node.shape(i);
      if (is_left_out(part, result.rank(), joined)) continue;
      const Index length =
          part.rank() == result.rank() ? std::exchange(part[joined], result[joined]) : 0;
      if (part != result)
        fail("input ", i, " has shape ", node.shape(i), ", which differs from ", leading,
             " outside axis ", joined);
      result[joined] = checked_add(result[joined], length);
    }
    node.set_output(0, result);
  }

  static Workload workload() {
    return {{Workload::usual_shape(), Workload::usual_shape()}, {{"axis", 1}}};
  }

  struct Kernel {
    using Plan = std::vector<compute::StridedCopy>;

    static Plan plan(PlanContext& node) {
      const Index joined = axis(node);
      StridedView place{node.output_strides(0)};
      Plan copies(node.input_count());
      for (Index i = 0; i < node.input_count(); ++i) {
        if (node.shape(i).count() == 0) continue;
        copies[i] = {node.input_type(0), node.shape(i), StridedView{node.strides(i)}, place};
        place.first += node.shape(i)[joined] * place.strides[joined];
      }
      return copies;
    }

    static void run(RunContext& context, const Plan& copies, Variadic<In<Any>> inputs,
                    Out<Any> result) {
      for (Index i = inputs[0].data() == result.data() ? 1 : 0; i < inputs.size(); ++i) {
        if (inputs[i].size() > 0) copies[i](context.threads(), inputs[i].data(), result.data());
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
