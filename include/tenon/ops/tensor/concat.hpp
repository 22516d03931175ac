#pragma once

#include <tenon/compute/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>
#include <utility>

namespace tenon::ops::inline TENON_ABI {

struct Concat {
  static constexpr auto schema =
      tenon::schema("Concat", opsets(4, 27), input("inputs", "T", Arg::variadic | Arg::strided),
                    output("result", "T"), constraint("T", tensor_types),
                    required_attribute<Index>("axis"), Trait::appends, Trait::widens);
  static constexpr auto built_for = kernel_types(addressable_types);

  static Index axis(const ShapedNode& node) {
    return checked_axis(node.attribute<Index>("axis"), node.shape(0).rank());
  }

  static void shape(ShapeContext& node) {
    const Index joined = axis(node);
    Shape result = node.shape(0);
    for (Index i = 1; i < node.input_count(); ++i) {
      Shape part = node.shape(i);
      const Index length =
          part.rank() == result.rank() ? std::exchange(part[joined], result[joined]) : 0;
      if (part != result)
        fail("input ", i, " has shape ", node.shape(i), ", which differs from ", node.shape(0),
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
      Plan copies;
      copies.reserve(node.input_count());
      for (Index i = 0; i < node.input_count(); ++i) {
        copies.emplace_back(node.input_type(0), node.shape(i), StridedView{node.strides(i)}, place);
        place.first += node.shape(i)[joined] * place.strides[joined];
      }
      return copies;
    }

    static void run(RunContext& context, const Plan& copies, Variadic<In<Any>> inputs,
                    Out<Any> result) {
      for (Index i = inputs[0].data() == result.data() ? 1 : 0; i < inputs.size(); ++i)
        copies[i](context.threads(), inputs[i].data(), result.data());
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
