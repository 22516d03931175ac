#include "lowering.hpp"

namespace xnnpack {
namespace {

Shape stored(const Shape& shape, Layout layout) {
  if (layout == Layout::plain) return shape;
  require(shape.rank() == 4, "images of two dimensions");
  return {shape[0], shape[2], shape[3], shape[1]};
}

}  // namespace

Lowering::Lowering(const tenon::Graph& graph, std::span<const Tensor> inputs) : graph_{graph} {
  for (const tenon::Value& value : graph.values)
    values_.push_back({value.initializer.shape(), value.initializer});
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_float = inputs[i].type() == tenon::type_of<float>;
    program_.inputs.push_back(is_float ? add_operand(inputs[i].shape()) : -1);
    values_[graph.inputs[i]] = {inputs[i].shape(),
                                is_float ? Tensor{} : inputs[i],
                                Layout::plain,
                                {program_.inputs.back(), -1}};
  }
}

Lowering::Id Lowering::add_value(Tensor constant) {
  values_.push_back({constant.shape(), std::move(constant)});
  return static_cast<Id>(values_.size() - 1);
}

Lowering::Id Lowering::reshaped(Id id, const Shape& shape) {
  require(shape.count() == values_[id].shape.count(), "a shape with as many elements");
  if (shape == values_[id].shape) return id;
  if (elements(id).defined()) return add_value(elements(id).with_shape(shape));
  values_.push_back(
      {shape, {}, Layout::plain, {add_reshape(operand(id, Layout::plain), shape), -1}});
  return static_cast<Id>(values_.size() - 1);
}

int Lowering::operand(Id id, Layout layout) {
  Value& value = values_[id];
  int& wanted = value.operands[static_cast<int>(layout)];
  if (wanted >= 0) return wanted;
  const Shape shape = stored(value.shape, layout);
  if (value.known.defined()) require_finite(value.known);
  if (value.known.defined() && layout == Layout::plain)
    return wanted = add_operand(shape, value.known);

  Shape matrices{value.shape[0], value.shape[1], value.shape.count(2, 4)};
  if (layout == Layout::plain) std::swap(matrices[1], matrices[2]);
  const bool is_same_order = matrices[1] == 1 || matrices[2] == 1;
  if (value.known.defined() && is_same_order) return wanted = add_operand(shape, value.known);
  if (value.known.defined()) {
    Tensor moved{tenon::type_of<float>, shape};
    transpose(matrices, value.known.view<float>().data(), moved.mutable_view<float>().data());
    return wanted = add_operand(shape, std::move(moved));
  }
  const int other = value.operands[static_cast<int>(value.layout)];
  if (is_same_order) return wanted = add_reshape(other, shape);
  program_.steps.push_back({{other}, wanted = add_operand(shape), {}, matrices});
  return wanted;
}

void Lowering::add_step(std::vector<int> inputs, Id output, const Shape& shape, Layout layout,
                        Define define, Index pointers) {
  const int result = add_operand(stored(shape, layout));
  program_.steps.push_back({std::move(inputs), result, std::move(define), {}, pointers});
  values_[output] = {shape, {}, layout};
  values_[output].operands[static_cast<int>(layout)] = result;
}

Program Lowering::finish() && {
  for (const Id id : graph_.outputs) program_.outputs.push_back(operand(id, Layout::plain));
  return std::move(program_);
}

int Lowering::add_operand(const Shape& shape, Tensor constant) {
  require(shape.rank() <= XNN_MAX_TENSOR_DIMS && shape.count() > 0,
          "tensors with elements, of at most 6 dimensions");
  program_.operands.push_back({shape, std::move(constant)});
  return static_cast<int>(program_.operands.size() - 1);
}

int Lowering::add_reshape(int from, const Shape& shape) {
  const std::vector<size_t> dims(shape.begin(), shape.end());
  program_.steps.push_back(
      {{from}, add_operand(shape), [dims](xnn_subgraph_t graph, const auto& ids) {
         return xnn_define_static_reshape(graph, dims.size(), dims.data(), ids[0], ids[1], 0);
       }});
  return program_.steps.back().output;
}

}  // namespace xnnpack
