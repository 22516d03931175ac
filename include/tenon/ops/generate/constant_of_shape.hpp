#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct ConstantOfShape {
  static constexpr TypeSet fillable = tensor_types - complex_types - types<std::string>;

  static constexpr auto schema = tenon::schema(
      "ConstantOfShape", opsets(9, newest_opset), input<Index>("input", Arg::decides_shape),
      output("output", "T2"), constraint("T2", fillable).from_attribute("value", type_of<float>),
      attribute<Tensor>("value"), Trait::widens);
  static constexpr auto built_for = kernel_types(fillable - packed_types);

  static void shape(ShapeContext& node) { node.set_output(0, node.symbolic_ints(0)); }

  static Workload workload() { return {{Workload::list({128, 512})}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) {
      const auto value = info.attribute<Tensor>("value");
      if (!value.defined()) return;
      if (value.size() != 1) fail("attribute 'value' must have one element, found ", value);
      std::memcpy(value_.data(), value.data(), value.bytes());
    }

    static compute::StridedCopy plan(PlanContext& node) {
      return compute::StridedCopy::broadcasting(node.output_type(0), {}, node.output_shape(0));
    }

    void run(RunContext& context, const compute::StridedCopy& fill, In<Index> /*shape*/,
             Out<Any> result) const {
      fill(context.threads(), value_.data(), result.data());
    }

   private:
    std::array<std::byte, 8> value_{};
  };
};

}  // namespace tenon::ops::inline TENON_ABI
