#pragma once

#include <tenon/ops/tensor/strided_kernel.hpp>

namespace tenon::ops::inline TENON_ABI {

// A view whose axes are named as in Einsum: by letters, and by one '.' for any number of others. A
// letter that `from` repeats is a diagonal, and one that only `to` has is an axis of size one.
struct Relabel {
  static constexpr auto schema = tenon::schema(
      "Relabel", opsets(1, 1), domain(internal_domain), input("X", "T", Arg::strided),
      output("Y", "T"), constraint("T", addressable_types),
      required_attribute<std::string_view>("from"), required_attribute<std::string_view>("to"));
  using Kernel = detail::StridedKernel<Relabel>;

  static FunctionBuilder::Value of(FunctionBuilder& f, FunctionBuilder::Value x, std::string from,
                                   std::string to) {
    return f("tenon.Relabel", {x}, {{"from", std::move(from)}, {"to", std::move(to)}});
  }

  // The output's shape and strides.
  static std::pair<Shape, Shape> axes(const ShapedNode& node, const Shape& strides) {
    const Shape& x = node.shape(0);
    const auto to = node.attribute<std::string_view>("to");
    std::string from{node.attribute<std::string_view>("from")};
    if (const std::size_t rest = from.find('.'); rest != std::string::npos)
      from.replace(rest, 1,
                   to.find('.') == std::string::npos
                       ? 0
                       : std::max<Index>(x.rank() + 1 - std::ssize(from), 0),
                   '.');
    if (std::ssize(from) != x.rank())
      fail("expected an operand with ", from.size(), " axes, found shape ", x);
    for (const char label : from) {
      if (std::count(to.begin(), to.end(), label) != 1)
        fail("attribute 'to' must have each label of ", Quoted{from}, " once, found ", Quoted{to});
    }
    Shape shape;
    Shape steps;
    for (const char label : to) {
      const Index first = shape.rank();
      for (Index axis = 0; axis < x.rank(); ++axis) {
        if (from[axis] != label) continue;
        if (label == '.' || shape.rank() == first) {
          shape.push_back(x[axis]);
          steps.push_back(0);
        }
        if (shape.back() != x[axis])
          fail("the axes named ", std::string(1, label), " must have one size, found shape ", x);
        // The stride of an axis of size one is never used, and adding it could overflow.
        if (x[axis] > 1 || steps.back() == 0) steps[steps.rank() - 1] += strides[axis];
      }
      if (label == '.' || shape.rank() > first) continue;
      shape.push_back(1);
      steps.push_back(0);
    }
    return {shape, steps};
  }

  static void shape(ShapeContext& node) {
    node.set_output(0, axes(node, node.shape(0).strides()).first);
  }

  static StridedView view(const PlanContext& node, Index /*output*/) {
    return {axes(node, node.strides(0)).second};
  }

  static Workload workload() { return {.attributes = {{"from", "ab"}, {"to", "ba"}}}; }
};

}  // namespace tenon::ops::inline TENON_ABI
