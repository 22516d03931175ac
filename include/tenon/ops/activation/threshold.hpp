// Activations that treat values on either side of a threshold differently.
#pragma once

#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {

struct PRelu {
  static constexpr auto schema =
      binary_schema("PRelu", opsets(7, newest_opset),
                    float_types | index_types | types<std::uint32_t, std::uint64_t>);
  static constexpr auto built_for =
      kernel_types(native_float_types | index_types | types<std::uint32_t, std::uint64_t>);

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_shape_as_input(node);
    expect_broadcasts_to("slope", node.shape(1), node.shape(0));
    same_shape_as_input(node);
  }

  struct Function {
    template <class V>
    V operator()(V x, V slope) const {
      return select(x < V{0}, x * slope, x);
    }
  };
  template <class T>
  using Kernel = BinaryKernel<T, Function>;
};

struct ThresholdedRelu : FloatFunction {
  static constexpr auto schema =
      unary_schema("ThresholdedRelu", opsets(1, newest_opset), float_types,
                   attribute<float>("alpha"), Trait::discontinuous);

  struct Function {
    explicit Function(const KernelInfo& info) : alpha{info.attribute("alpha", 1.0F)} {}
    auto operator()(auto x) const { return select(x > alpha, x, 0); }
    float alpha;
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

struct Shrink : FloatFunction {
  static constexpr auto schema =
      unary_schema("Shrink", opsets(9, newest_opset), numeric_types, attribute<float>("bias"),
                   attribute<float>("lambd"), Trait::widens, Trait::discontinuous);

  struct Function {
    explicit Function(const KernelInfo& info)
        : bias{info.attribute("bias", 0.0F)}, limit{info.attribute("lambd", 0.5F)} {}
    auto operator()(auto x) const {
      return select(x < -limit, x + bias, select(x > limit, x - bias, 0));
    }
    float bias;
    float limit;
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

}  // namespace tenon::ops::inline TENON_ABI
