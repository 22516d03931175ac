// How the operators on bytes read their scales and zero points.
#pragma once

#include <tenon/compute/quantized/quantize.hpp>
#include <tenon/ops/quantized/byte_types.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

inline const std::uint8_t* bytes_in(In<Any> input) {
  return reinterpret_cast<const std::uint8_t*>(input.data());
}

// Each of `scale` and `zero` has a single element, or one per row, column or channel.
inline compute::Quantization quantization_of(DataType type, const OptionalIn<float>& scale,
                                             const OptionalIn<Any>& zero) {
  compute::Quantization q{.is_signed = type == type_of<std::int8_t>};
  if (scale) std::tie(q.scales, q.scale_step) = std::pair{scale->data(), scale->size() > 1 ? 1 : 0};
  if (zero) std::tie(q.zeros, q.zero_step) = std::pair{bytes_in(*zero), zero->size() > 1 ? 1 : 0};
  return q;
}

// Checks that each of these inputs, if it is there, has one element or else `count`.
template <class Op>
void expect_one_or(const ShapedNode& node, std::initializer_list<Index> inputs, Index count = 1) {
  for (const Index i : inputs) {
    if (!node.has_input(i) || node.shape(i).count() == 1 || node.shape(i).count() == count)
      continue;
    fail(Op::schema.view().inputs[i].name, " must have one element",
         count == 1 ? "" : text(" or ", count), ", found shape ", node.shape(i));
  }
}

// For `accepts`: whether each of these inputs, if it is there, is known to be a single number.
inline bool are_single(const KernelInfo& info, std::initializer_list<Index> inputs) {
  return std::all_of(inputs.begin(), inputs.end(), [&](Index i) {
    const std::optional<Shape> shape = info.fixed_shape(i);
    return !info.has_input(i) || (shape && shape->rank() <= 1 && shape->count() == 1);
  });
}

}  // namespace tenon::ops::inline TENON_ABI::detail
