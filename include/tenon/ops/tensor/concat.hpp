#pragma once

#include <tenon/compute/movement/copy_pieces.hpp>
#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/kernel/operator.hpp>
#include <utility>

namespace tenon::ops::inline TENON_ABI {

struct Concat {
  static constexpr auto schema = tenon::schema(
      "Concat", opsets(4, newest_opset), input("inputs", "T", Arg::variadic | Arg::strided),
      output("result", "T"), constraint("T", tensor_types), required_attribute<Index>("axis"),
      Trait::appends, Trait::joins, Trait::widens, Trait::moves);

  static bool channels_last(const ChannelsLastForm& form) { return form.move_axis("axis", 0); }
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});

  static constexpr auto built_for = kernel_types(addressable_types);

  // PyTorch and ONNX Runtime let an empty input have any shape, as a cache does at its start.
  // Returns the shape that the other inputs must match.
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
    struct Part {
      Index offset = 0;                            // in the result, in elements
      Index length = 0;                            // of its piece of each row
      std::optional<compute::StridedCopy> copy{};  // absent if it is copied row by row
    };
    struct Plan {
      std::vector<Part> parts;
      Index rows;
      Index growing_axis = -1;  // set for a growing cache, whose plan must suit any length
    };

    static Plan plan(PlanContext& node) {
      const Index joined = axis(node);
      if (node.is_growing(0) && node.input_count() == 2) {
        node.accept_any_shape({0, 1});
        return {{}, 0, joined};
      }
      const Shape& result = node.output_shape(0);
      StridedView place{node.output_strides(0)};
      Plan plan{std::vector<Part>(node.input_count()), result.count(0, joined)};
      const bool has_rows =
          node.input_type(0).is_plain() && plan.rows >= 16 && is_dense(result, place.strides);
      for (Index i = 0; i < node.input_count(); ++i) {
        const Shape& shape = node.shape(i);
        if (shape.count() == 0) continue;
        plan.parts[i] = {place.first, shape.count(joined, shape.rank())};
        if (!has_rows || !is_dense(shape, node.strides(i)))
          plan.parts[i].copy = {node.input_type(0), shape, StridedView{node.strides(i)}, place};
        place.first += shape[joined] * place.strides[joined];
      }
      return plan;
    }

    static std::optional<Reach> reach(const BandContext& node) {
      if (node.axis >= axis(node)) return {};
      Reach result;
      for (Index i = 0; i < node.input_count(); ++i) result.inputs.push_back(i);
      return result;
    }

    static void append(const Threads& threads, Index axis, Variadic<In<Any>> inputs,
                       Out<Any> result) {
      StridedView place{result.strides()};
      for (const In<Any> part : inputs) {
        if (part.size() == 0) continue;
        if (place.first > 0 || part.data() != result.data())
          compute::StridedCopy{part.type(), part.shape(), StridedView{part.strides()}, place}(
              threads, part.data(), result.data());
        place.first += part.shape()[axis] * place.strides[axis];
      }
    }

    static void run(RunContext& context, const Plan& plan, Variadic<In<Any>> inputs,
                    Out<Any> result) {
      if (plan.growing_axis >= 0)
        return append(context.threads(), plan.growing_axis, inputs, result);
      const auto is_missing = [&](Index i) {
        return inputs[i].size() > 0 &&
               !(result.type().is_plain() ? inputs[i].data() == result.at(plan.parts[i].offset)
                                          : i == 0 && inputs[i].data() == result.data());
      };
      bool has_pieces = false;
      for (Index i = 0; i < inputs.size(); ++i) {
        if (!is_missing(i)) continue;
        const std::optional<compute::StridedCopy>& copy = plan.parts[i].copy;
        if (copy) (*copy)(context.threads(), inputs[i].data(), result.data());
        has_pieces = has_pieces || !copy;
      }
      if (!has_pieces) return;
      // Copy all the inputs' pieces for a few rows at a time, while those rows are in the cache.
      const Index width = result.size() / plan.rows;
      const Index element = result.type().bits() / 8;
      const Index together = divide_up(8192, width * element);
      context.threads().for_ranges(plan.rows, width, [&](Index begin, Index end) {
        for (Index row = begin; row < end; row += together) {
          for (Index i = 0; i < inputs.size(); ++i) {
            const Part& part = plan.parts[i];
            if (part.copy || !is_missing(i)) continue;
            compute::copy_pieces(inputs[i].at(row * part.length), part.length * element,
                                 result.at(row * width + part.offset), width * element,
                                 std::min(together, end - row), part.length * element);
          }
        }
      });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
