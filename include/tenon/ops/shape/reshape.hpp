#pragma once

#include <tenon/ops/shape/view.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Reshape {
  static constexpr auto schema =
      detail::view_schema("Reshape", opsets(5, newest_opset),
                          input<Index>("shape", Arg::decides_shape), attribute<bool>("allowzero"));
  using Kernel = detail::CopyKernel;

  static void shape(ShapeContext& node) {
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
    const Shape& data = node.shape(0);
    auto axis = node.attribute<Index>("axis", 1);
    if (axis != data.rank()) axis = checked_axis(axis, data.rank());
    node.set_output(0, {data.count(0, axis), data.count(axis, data.rank())});
  }
};

struct Identity {
  static constexpr auto schema = tenon::schema("Identity", opsets(1, newest_opset),
                                               input("input", "V", Arg::aliased | Arg::strided),
                                               output("output", "V"), constraint("V", all_types));
  static constexpr auto shape = same_shape_as_input;
  using Kernel = detail::CopyKernel;
};

}  // namespace tenon::ops::inline TENON_ABI
