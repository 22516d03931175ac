// Shared by the operators that give the same elements a new shape.
#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto view_schema(std::string_view name, OpsetRange opsets, const Parts&... parts) {
  return schema(name, opsets, input("data", "T", Arg::aliased | Arg::strided),
                output("result", "T"), constraint("T", tensor_types), Trait::moves, parts...);
}

// In a plan the output is usually just a view of the input, and this is never called.
struct CopyKernel {
  using Plan = std::optional<compute::StridedCopy>;

  static Plan plan(PlanContext& node) {
    if (is_dense(node.shape(0), node.strides(0))) return {};
    return compute::StridedCopy{node.input_type(0), node.shape(0), StridedView{node.strides(0)}};
  }

  static void run(RunContext& context, const Plan& gather, In<Any> data, Out<Any> result) {
    if (gather) return (*gather)(context.threads(), data.data(), result.data());
    copy_elements(data.type(), data.data(), result.data(), data.size());
  }
  static void run(RunContext& context, const Plan& gather, In<Any> data,
                  OptionalIn<Index> /*shape*/, Out<Any> result) {
    run(context, gather, data, result);
  }
};

}  // namespace detail

}  // namespace tenon::ops::inline TENON_ABI
