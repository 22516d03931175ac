#pragma once

#include <algorithm>
#include <tenon/ops/shape/view.hpp>
#include <vector>

namespace tenon::ops::inline TENON_ABI {

struct Reshape {
  static constexpr auto schema =
      detail::view_schema("Reshape", opsets(5, newest_opset),
                          input<Index>("shape", Arg::decides_shape), attribute<bool>("allowzero"));
  using Kernel = detail::CopyKernel;

  // The dimension for -1. Symbols that both shapes have cancel.
  static Index symbolic_rest(const Shape& data, const Shape& others) {
    std::vector<Index> left(data.begin(), data.end());
    Index divisor = 1;
    for (const Index dim : others) {
      const auto same = std::find(left.begin(), left.end(), dim);
      if (dim != unknown_dim && same != left.end()) {
        left.erase(same);
      } else if (dim <= 0) {
        return unknown_dim;
      } else {
        divisor = checked_multiply(divisor, dim);
      }
    }
    const Index count = symbolic_count(left);
    return divisor == 1 ? count : is_symbol(count) ? unknown_dim : count / divisor;
  }

  static Shape symbolic_result(const ShapedNode& node) {
    Shape result = node.symbolic_ints(1);
    const Shape data = node.has_rank(0) ? node.symbolic_shape(0) : Shape{unknown_dim};
    const bool copies_zeros = !node.attribute("allowzero", false);
    Index inferred = -1;
    for (Index axis = 0; axis < result.rank(); ++axis) {
      const Index own = axis < data.rank() ? data[axis] : unknown_dim;
      Index& dim = result[axis];
      if (dim == -1 && inferred < 0) {
        inferred = axis;
        dim = 1;
      } else if (dim < 0 && !is_symbol(dim)) {
        dim = unknown_dim;
      } else if (copies_zeros && dim <= 0) {
        // A symbol may turn out to be zero.
        dim = dim == 0 || dim == own ? own : unknown_dim;
      }
    }
    if (inferred >= 0) result[inferred] = symbolic_rest(data, result);
    return result;
  }

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return node.set_output(0, symbolic_result(node));
    const Shape& data = node.shape(0);
    const Ints wanted = node.ints(1);
    Shape result{wanted};
    Index inferred = -1;
    for (Index axis = 0; axis < result.rank(); ++axis) {
      if (result[axis] == 0 && !node.attribute("allowzero", false)) {
        if (axis >= data.rank())
          fail("shape ", wanted, " copies axis ", axis, ", which shape ", data, " lacks");
        result[axis] = data[axis];
      } else if (result[axis] == -1) {
        if (inferred >= 0) fail("shape ", wanted, " has more than one -1");
        inferred = axis;
        result[axis] = 1;
      }
    }
    const Index given = result.count();
    if (inferred >= 0 && given > 0) result[inferred] = data.count() / given;
    if (result.count() != data.count() || (inferred >= 0 && given == 0)) {
      fail("cannot reshape ", data, " (", data.count(), " elements) to ", wanted);
    }
    node.set_output(0, result);
  }

  static Workload workload() { return {{Workload::usual_shape(), Workload::list({-1})}}; }
};

struct Flatten {
  static constexpr auto schema =
      detail::view_schema("Flatten", opsets(1, newest_opset), attribute<Index>("axis"));
  using Kernel = detail::CopyKernel;

  static void shape(ShapeContext& node) {
    if (!node.has_rank(0)) return node.set_output(0, {unknown_dim, unknown_dim});
    const Shape& data = node.symbolic_shape(0);
    auto axis = node.attribute<Index>("axis", 1);
    if (axis != data.rank()) axis = checked_axis(axis, data.rank());
    node.set_output(
        0, {symbolic_count(data.dims(0, axis)), symbolic_count(data.dims(axis, data.rank()))});
  }
};

struct Identity {
  static constexpr auto schema = tenon::schema(
      "Identity", opsets(1, newest_opset), input("input", "V", Arg::aliased | Arg::strided),
      output("output", "V"), constraint("V", all_types), Trait::moves);
  static constexpr auto shape = same_shape_as_input;
  using Kernel = detail::CopyKernel;
};

}  // namespace tenon::ops::inline TENON_ABI
