// A session's inputs and outputs, as ONNX Runtime's clients expect them.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <tenon/graph/editor.hpp>
#include <vector>

namespace tenon::compat {

// ONNX Runtime is more lenient about a run's inputs than ONNX is.
class InputRules {
 public:
  explicit InputRules(const Graph& graph) {
    const std::vector<int> uses = graph.use_counts();
    for (const ValueId id : graph.required_inputs()) {
      const Value& input = graph.values[id];
      if (input.dimensions && input.dimensions->empty()) scalars_.push_back(input.name);
      if (input.type.is_optional() || (uses[id] == 0 && input.type.defined()))
        omissible_.push_back(input.info());
    }
  }

  // Accepts a tensor of one element for a scalar input.
  Tensor fitted(std::string_view name, const Tensor& given) const {
    const bool is_list = given.size() == 1 && given.shape().rank() > 0;
    return is_list && std::count(scalars_.begin(), scalars_.end(), name) > 0 ? given.with_shape({})
                                                                             : given;
  }

  // An optional may be left out, and so may an input that nothing reads.
  void complete(std::vector<NamedTensor>& inputs) const {
    for (NamedTensor& input : inputs) input.tensor = fitted(input.name, input.tensor);
    for (const ValueInfo& input : omissible_) {
      const auto is_it = [&](const NamedTensor& given) { return given.name == input.name; };
      if (std::none_of(inputs.begin(), inputs.end(), is_it))
        inputs.push_back({input.name, stand_in(input)});
    }
  }

 private:
  // Its elements are never read.
  static Tensor stand_in(const ValueInfo& input) {
    Shape shape;
    if (input.dimensions && input.type.is_tensor()) {
      for (const Dimension& dim : *input.dimensions) shape.push_back(std::max<Index>(dim.size, 0));
    }
    return {input.type, shape};
  }

  std::vector<std::string> scalars_;
  std::vector<ValueInfo> omissible_;
};

// Clients size their buffers by an output's shape, which a model need not declare. So this runs as
// a pass, and records the shapes that are inferred.
class InferredShapes {
 public:
  explicit InferredShapes(const Graph& graph) {
    for (const auto* ports : {&graph.inputs, &graph.outputs}) {
      for (const ValueId id : *ports) shapes_[graph.values[id].name];
    }
  }

  void note(const GraphEditor& graph) {
    const auto note_value = [&](ValueId id) {
      if (id == no_value) return;
      const auto port = shapes_.find(graph.value(id).name);
      if (port != shapes_.end() && !port->second) port->second = graph.shape(id);
    };
    for (const NodeId id : graph.nodes()) {
      graph.node(id).for_each_use(note_value);
      for (const ValueId output : graph.node(id).outputs) note_value(output);
    }
  }

  ValueInfo completed(ValueInfo output, const std::vector<ValueInfo>& inputs) const {
    const std::optional<Shape>& shape = shapes_.at(output.name);
    if (!shape || !output.type.is_tensor()) return output;
    if (!output.dimensions) output.dimensions.emplace(shape->rank());
    if (std::ssize(*output.dimensions) != shape->rank()) return output;
    for (Index axis = 0; axis < shape->rank(); ++axis) {
      Dimension& dim = (*output.dimensions)[axis];
      if ((*shape)[axis] >= 0) {
        dim = (*shape)[axis];
      } else if (!dim.is_fixed() && dim.name.empty()) {
        dim.name = name_of((*shape)[axis], inputs);
      }
    }
    return output;
  }

 private:
  std::string name_of(Index symbol, const std::vector<ValueInfo>& inputs) const {
    for (const ValueInfo& input : inputs) {
      const Shape shape = shapes_.at(input.name).value_or(Shape{});
      const Index axis = std::find(shape.begin(), shape.end(), symbol) - shape.begin();
      if (axis < shape.rank() && input.dimensions && axis < std::ssize(*input.dimensions))
        return (*input.dimensions)[axis].name;
    }
    return {};
  }

  std::map<std::string, std::optional<Shape>> shapes_;
};

// Clients write to their outputs, so an output must not share memory with a weight or another
// value.
inline Tensor unshared(const Tensor& tensor) {
  return tensor.exclusive() && !tensor.read_only() ? tensor : tensor.clone();
}

}  // namespace tenon::compat
