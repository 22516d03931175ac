// ONNX's operators as XNNPACK's nodes.
#pragma once

#include "lowering.hpp"

namespace xnnpack {

// As far as that can be told without shapes.
bool can_lower(const tenon::Graph& graph, const tenon::Node& node);

// It reads only the shapes of float inputs.
Program lower(const tenon::Graph& graph, std::span<const Tensor> inputs);

}  // namespace xnnpack
