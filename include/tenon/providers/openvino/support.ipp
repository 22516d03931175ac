// The types that OpenVINO is given.
#pragma once

#include <openvino/core/type/element_type.hpp>
#include <tenon/providers/openvino/integers.hpp>

namespace tenon::openvino::detail {

// `dynamic` for a type that is left to the CPU: OpenVINO would compute float64 in float32.
inline ov::element::Type element_type(DataType type) {
  if (!type.is_tensor()) return ov::element::dynamic;
  switch (type.element) {
    case ElementType::float32: return ov::element::f32;
    case ElementType::float16: return ov::element::f16;
    case ElementType::boolean: return ov::element::boolean;
    case ElementType::int8: return ov::element::i8;
    case ElementType::uint8: return ov::element::u8;
    case ElementType::int32: return ov::element::i32;
    case ElementType::int64: return ov::element::i64;
    default: return ov::element::dynamic;
  }
}

inline bool supports(const Graph& graph, const Node& node, bool checks_inputs) {
  const auto is_known = [&](ValueId id) {
    return id == no_value || element_type(graph.values[id].type) != ov::element::dynamic;
  };
  return is_listed(node) && has_usual_attributes(node) && has_constant_axes(graph, node) &&
         has_plain_scales(graph, node) && !casts_float_to_bool(graph, node) &&
         std::all_of(node.inputs.begin(), node.inputs.end(), is_known) &&
         std::all_of(node.outputs.begin(), node.outputs.end(), is_known) &&
         IntegerAnalysis{graph, checks_inputs}.is_safe(node);
}

}  // namespace tenon::openvino::detail
