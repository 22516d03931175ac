#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>
#include <tuple>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// The kernel of an operator whose output is `Op::view` of its first input. A plan runs it only
// where a reader needs the elements dense.
template <class Op>
struct StridedKernel {
  static compute::StridedCopy plan(PlanContext& node) {
    return {node.input_type(0), node.output_shape(0), Op::view(node, 0),
            StridedView{node.output_strides(0)}};
  }

  template <class... Rest>
  static void run(RunContext& context, const compute::StridedCopy& copy, In<Any> data,
                  const Rest&... rest) {
    const Out<Any> result = std::get<sizeof...(Rest) - 1>(std::tie(rest...));
    copy(context.threads(), data.data(), result.data());
  }
};

}  // namespace detail

}  // namespace tenon::ops::inline TENON_ABI
