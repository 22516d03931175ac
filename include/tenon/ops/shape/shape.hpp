#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

// ONNX's Shape. `tenon::Shape` is the class of shapes, hence this name.
struct ShapeOf {
  static constexpr auto schema = tenon::schema(
      "Shape", opsets(1, newest_opset), input("data", "T", Arg::shape_only), output<Index>("shape"),
      constraint("T", tensor_types), attribute<Index>("start"), attribute<Index>("end"));

  static Index clamped_axis(const ShapedNode& node, std::string_view name, Index fallback) {
    const Index rank = node.symbolic_shape(0).rank();
    const auto axis = node.attribute<Index>(name, fallback);
    return std::clamp<Index>(axis < 0 ? axis + rank : axis, 0, rank);
  }

  static Shape elements(const ShapedNode& node) {
    const Index start = clamped_axis(node, "start", 0);
    return Shape{
        node.symbolic_shape(0).dims(start, std::max(start, clamped_axis(node, "end", max_rank)))};
  }
  static constexpr auto rules = graph_rules(schema, {.elements = elements});

  static void shape(ShapeContext& node) {
    node.set_output(0, {node.has_rank(0) ? elements(node).rank() : unknown_dim});
  }

  struct Kernel {
    static Index plan(PlanContext& node) {
      node.accept_any_shape({0});
      return clamped_axis(node, "start", 0);
    }

    static void run(RunContext& /*context*/, Index start, In<Any> data, Out<Index> shape) {
      std::copy_n(data.shape().begin() + start, shape.size(), shape.data());
    }
  };
};

struct Size {
  static constexpr auto schema =
      tenon::schema("Size", opsets(1, newest_opset), input("data", "T", Arg::shape_only),
                    output<Index>("size"), constraint("T", tensor_types));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    static void run(RunContext& /*context*/, In<Any> data, Out<Index> size) {
      size[0] = data.size();
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
