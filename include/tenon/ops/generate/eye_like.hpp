#pragma once

#include <tenon/ops/common/elements.hpp>

namespace tenon::ops::inline TENON_ABI {

struct EyeLike {
  static constexpr auto schema =
      tenon::schema("EyeLike", opsets(9, newest_opset), input("input", "T1", Arg::shape_only),
                    output("output", "T2"), constraint("T1", numeric_types | types<bool>),
                    constraint("T2", numeric_types | types<bool>)
                        .from_attribute("dtype")
                        .deduced(type_of_input<0>),
                    attribute<Index>("dtype"), attribute<Index>("k"));

  static void shape(ShapeContext& node) {
    expect_rank("input", node.shape(0), 2);
    same_shape_as_input(node);
  }

  struct Kernel {
    static Index plan(PlanContext& node) {
      return std::clamp(node.attribute<Index>("k"), -node.shape(0)[0], node.shape(0)[1]);
    }

    static void run(RunContext& /*context*/, Index diagonal, In<Any> /*input*/, Out<Any> y) {
      const Index columns = y.shape()[1];
      detail::fill_elements(y.type(), nullptr, y.data(), y.size());
      for (Index row = std::max<Index>(-diagonal, 0);
           row < std::min(y.shape()[0], columns - diagonal); ++row)
        y.set_number(row * columns + row + diagonal, 1);
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
