// The nodes that OpenVINO is given: those for which it gives what ONNX specifies.
#pragma once

#include <tenon/graph/graph.hpp>
#include <tenon/kernel/type_set.hpp>

namespace tenon::openvino::detail {

inline bool is_any_of(const Node& node, std::initializer_list<std::string_view> op_types) {
  return node.domain.empty() &&
         std::find(op_types.begin(), op_types.end(), node.op_type) != op_types.end();
}

// CumSum is left out because OpenVINO's drifts, and ReduceMax and ReduceMin because OpenVINO's
// never give an infinity.
inline bool is_listed(const Node& node) {
  // clang-format off
  return is_any_of(node, {
      "Abs", "Add", "And", "ArgMax", "ArgMin", "AveragePool", "BatchNormalization", "Cast", "Ceil",
      "Clip", "Concat", "ConstantOfShape", "Conv", "ConvTranspose", "Cos", "DepthToSpace",
      "Div", "Elu", "Equal", "Erf", "Exp", "Expand", "Flatten", "Floor", "Gather", "GatherElements",
      "GatherND", "Gelu", "Gemm", "GlobalAveragePool", "GlobalMaxPool", "Greater", "GreaterOrEqual",
      "HardSigmoid", "HardSwish", "Identity", "InstanceNormalization", "IsNaN",
      "LayerNormalization", "LeakyRelu", "Less", "LessOrEqual", "Log", "LogSoftmax", "MatMul",
      "Max", "MaxPool", "Mean", "Min", "Mish", "Mul", "Neg", "Not", "Or", "PRelu", "Pad", "Pow",
      "Range", "Reciprocal", "ReduceL2", "ReduceMean", "ReduceProd",
      "ReduceSum", "Relu", "Reshape", "Resize", "Selu", "Shape", "Sigmoid", "Sin", "Slice",
      "Softmax", "Softplus", "SpaceToDepth", "Split", "Sqrt", "Squeeze", "Sub", "Sum", "Tanh",
      "Transpose", "Trilu", "Unsqueeze", "Where", "Xor"});
  // clang-format on
}

inline bool has_usual_attributes(const Node& node) {
  const auto text_of = [&](std::string_view name, std::string_view fallback) {
    return read_attribute(node.attributes, name, fallback);
  };
  const auto is_set = [&](std::string_view name) {
    return read_attribute(node.attributes, name, false);
  };
  if (node.is("Pad")) return text_of("mode", "constant") != "wrap";
  if (node.is("SpaceToDepth")) return text_of("mode", "DCR") == "DCR";
  if (is_any_of(node, {"AveragePool", "MaxPool"})) return !is_set("ceil_mode");
  if (!node.is("Resize")) return true;
  const std::string_view mapping = text_of("coordinate_transformation_mode", "half_pixel");
  // OpenVINO breaks ties between two pixels differently. Opset 10, which has two inputs, always
  // takes the floor.
  if (text_of("mode", "nearest") == "nearest" && node.inputs.size() > 2 &&
      (mapping != "asymmetric" || text_of("nearest_mode", "") != "floor"))
    return false;
  return (mapping.ends_with("half_pixel") || mapping == "asymmetric") && !is_set("antialias") &&
         !is_set("exclude_outside") && text_of("keep_aspect_ratio_policy", "stretch") == "stretch";
}

// Where a scale such as 1.01 leaves an axis the same size, OpenVINO copies it, but ONNX resamples.
inline bool has_plain_scales(const Graph& graph, const Node& node) {
  if (!node.is("Resize") || (node.inputs.size() > 3 && node.inputs[3] != no_value)) return true;
  const ValueId id = node.inputs[std::min<std::size_t>(node.inputs.size() - 1, 2)];
  if (id == no_value || !graph.values[id].is_constant()) return false;
  const auto scales = graph.values[id].initializer.view<float>();
  return std::none_of(scales.begin(), scales.end(), [](float s) { return s > 1 && s < 1.5F; });
}

// OpenVINO would cast NaN to false.
inline bool casts_float_to_bool(const Graph& graph, const Node& node) {
  return node.is("Cast") && float_types.contains(graph.values[node.inputs[0]].type) &&
         graph.values[node.outputs[0]].type == type_of<bool>;
}

// OpenVINO needs every rank when it compiles.
inline bool has_constant_axes(const Graph& graph, const Node& node) {
  const bool takes_axes =
      is_any_of(node, {"Squeeze", "Unsqueeze"}) || node.op_type.starts_with("Reduce");
  return !takes_axes || node.inputs.size() < 2 || node.inputs[1] == no_value ||
         graph.values[node.inputs[1]].is_constant();
}

}  // namespace tenon::openvino::detail
