// ONNX's operators as XNNPACK's nodes.
#pragma once

#include "lowering.hpp"

namespace xnnpack {

// Whether XNNPACK can run the node, as far as that can be told without shapes.
bool can_lower(const tenon::Graph& graph, const tenon::Node& node);

// Translates a part for these inputs. Of a float input, it reads only the shape.
Program lower(const tenon::Graph& graph, std::span<const Tensor> inputs);

}  // namespace xnnpack
