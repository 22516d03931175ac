#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct CastLike {
  static constexpr TypeSet castable = tensor_types - complex_types;

  static constexpr auto schema = tenon::schema(
      "CastLike", opsets(15, newest_opset), input("input", "T1"), input("target_type", "T2"),
      output("output", "T2"), constraint("T1", castable), constraint("T2", castable),
      attribute<std::string_view>("round_mode"), attribute<bool>("saturate"));
  static constexpr auto built_for = kernel_types(castable, castable);

  static void expand(FunctionBuilder& f) {
    Attributes attributes = f.attributes();
    attributes.emplace_back("to", f.input_type(1));
    f.output(0,
             f.input_type(0) == f.input_type(1) ? f.input(0) : f("Cast", {f.input(0)}, attributes));
  }
};

struct BitCast {
  static constexpr TypeSet plain = tensor_types - types<std::string>;

  static constexpr auto schema =
      tenon::schema("BitCast", opsets(26, newest_opset), input("input", "T1"),
                    output("output", "T2"), constraint("T1", plain),
                    constraint("T2", plain).from_attribute("to"), required_attribute<Index>("to"));

  static void shape(ShapeContext& node) {
    if (node.input_type(0).bits() != node.output_type(0).bits())
      fail("the types must have one width, found ", node.input_type(0), " and ",
           node.output_type(0));
    same_shape_as_input(node);
  }

  struct Kernel {
    static void run(RunContext& /*context*/, In<Any> x, Out<Any> y) {
      copy_elements(x.type(), x.data(), y.data(), x.size());
      // A bool that is neither 0 nor 1 would be undefined.
      for (Index i = 0; i < y.size() && y.type() == type_of<bool>; ++i)
        *y.at(i) = std::min(*y.at(i), std::byte{1});
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
