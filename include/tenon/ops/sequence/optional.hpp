#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline constexpr TypeSet optional_item_types =
    tensor_types | tensor_types.inside(Container::sequence);
inline constexpr TypeSet optional_types =
    tensor_types.inside(Container::optional) | tensor_types.inside(Container::optional_sequence);

}  // namespace detail

// ONNX's Optional. `tenon::Optional` is the value type, hence this name.
struct MakeOptional {
  static DataType output_type(DataTypes inputs, const Attributes& attributes) {
    const bool has_item = !inputs.empty() && inputs[0].defined();
    if (!has_item && find_attribute(attributes, "type") == nullptr)
      fail("expected an input or attribute 'type'");
    return (has_item ? inputs[0] : read_attribute<TypeValue>(attributes, "type").type)
        .in_optional();
  }

  static constexpr auto schema = tenon::schema(
      "Optional", opsets(15, newest_opset), input("input", "V", Arg::optional),
      output("output", "O", Arg::late), constraint("V", detail::optional_item_types),
      constraint("O", detail::optional_types).deduced(output_type), attribute<TypeValue>("type"));
  static constexpr auto shape = no_shapes;

  static Workload workload() { return {{Workload::usual_shape()}}; }

  struct Kernel {
    static void run(RunContext& /*context*/, OptionalIn<Any> item, LateOut<Any> result) {
      result.tensor() = Tensor::container(
          result.type(), item ? std::vector{item->borrow()} : std::vector<Tensor>{});
    }
  };
};

struct OptionalHasElement {
  static constexpr auto schema =
      tenon::schema("OptionalHasElement", opsets(15, newest_opset),
                    input("input", "O", Arg::optional), output<bool>("output"),
                    constraint("O", detail::optional_types | detail::optional_item_types));
  static constexpr auto shape = no_shapes;

  static Workload workload() { return {{Workload::usual_shape()}}; }

  struct Kernel {
    static void run(RunContext& /*context*/, OptionalIn<Any> given, Out<bool> result) {
      result[0] = given && (!given->type().is_optional() || !given->borrow().items().empty());
    }
  };
};

struct OptionalGetElement {
  static DataType output_type(DataTypes inputs, const Attributes& /*attributes*/) {
    return inputs[0].is_optional() ? inputs[0].item() : inputs[0];
  }

  static constexpr auto schema =
      tenon::schema("OptionalGetElement", opsets(15, newest_opset), input("input", "O"),
                    output("output", "V", Arg::late),
                    constraint("O", detail::optional_types | detail::optional_item_types),
                    constraint("V", detail::optional_item_types).deduced(output_type));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    static void run(RunContext& /*context*/, In<Any> given, LateOut<Any> result) {
      const Tensor value = given.borrow();
      if (value.type().is_optional() && value.items().empty()) fail("the optional is empty");
      result.copy_from(value.type().is_optional() ? value.items()[0] : value);
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
