// For an operator that is defined by others. In place of a shape rule and a kernel it has
//
//   static void expand(FunctionBuilder& f);
//
// which a session calls once for each node, before the passes.
#pragma once

#include <tenon/core/numbers.hpp>
#include <tenon/kernel/node_view.hpp>

namespace tenon {

// Builds the nodes that replace one node of an operator that has an `expand` function.
class FunctionBuilder : public NodeView {
 public:
  // The body's standard operators are those of this opset, whichever the model has.
  static constexpr Index opset = 27;

  // A value in the function's body. The default one stands for an omitted argument.
  struct Value {
    int id = -1;
    explicit operator bool() const { return id >= 0; }
  };
  using Values = std::span<const Value>;

  using NodeView::attributes;
  using NodeView::NodeView;
  virtual ~FunctionBuilder() = default;

  // The node's input `i`, which may be omitted.
  virtual Value input(Index i) const = 0;
  // Makes `value` the node's output `i`, with a cast if its type differs. Does nothing if the node
  // omits that output.
  virtual void output(Index i, Value value) = 0;

  // Adds a node and returns its outputs. An operator outside ONNX's domain is named as in
  // "com.example.Blend".
  virtual std::vector<Value> node(std::string_view op_type, Values inputs,
                                  const Attributes& attributes, int outputs) = 0;
  // Adds a constant.
  virtual Value constant(const Tensor& values) = 0;

  // Whether the engine has the operator at all.
  virtual bool holds(std::string_view op_type) const = 0;
  virtual DataType type(Value value) const = 0;
  // The value's elements if it is a constant initializer, and otherwise an undefined tensor.
  virtual Tensor known(Value value) const = 0;

  // For a function whose `built_for` lists 16-bit floats: widens such a value to float. The result
  // may skip the rounding to 16 bits. A value of another type is returned as it is.
  virtual Value widened(Value value) = 0;

  // Adds a node with one output, and returns that output.
  [[gnu::noinline]] Value operator()(std::string_view op_type, std::initializer_list<Value> inputs,
                                     const Attributes& attributes) {
    return node(op_type, inputs, attributes, 1)[0];
  }
  // Adds a node with one output and no attributes.
  [[gnu::noinline]] Value operator()(std::string_view op_type,
                                     std::initializer_list<Value> inputs) {
    return (*this)(op_type, inputs, {});
  }
  // Adds a node with one output and one integer attribute.
  [[gnu::noinline]] Value operator()(std::string_view op_type, std::initializer_list<Value> inputs,
                                     std::string_view name, Index value) {
    return (*this)(op_type, inputs, {{std::string{name}, value}});
  }

  // All of the node's inputs.
  [[gnu::noinline]] std::vector<Value> inputs() const {
    std::vector<Value> all(input_count());
    for (Index i = 0; i < input_count(); ++i) all[i] = input(i);
    return all;
  }

  // Copies of the named attributes, if the node has them, to pass on to a node of the body.
  [[gnu::noinline]] Attributes attributes(std::initializer_list<std::string_view> names) const {
    Attributes found;
    for (const std::string_view name : names) {
      if (const Attribute* one = find_attribute(attributes(), name)) found.push_back(*one);
    }
    return found;
  }

  // A constant list of int64.
  [[gnu::noinline]] Value ints(Ints values) {
    return constant(Tensor::of<Index>({std::ssize(values)}, {values.begin(), values.end()}));
  }
  Value ints(std::initializer_list<Index> values) { return ints(Ints{values}); }

  // A constant scalar with the type of `like`.
  [[gnu::noinline]] Value number(double value, Value like) {
    return constant(converted(Tensor::scalar(value), type(like)));
  }

  // Adds a Cast, unless the value is omitted or already has the type.
  [[gnu::noinline]] Value cast(Value value, DataType to) {
    return !value || type(value) == to ? value : (*this)("Cast", {value}, {{"to", to}});
  }

  // The dimensions from `start` up to `end`, as a list.
  [[gnu::noinline]] Value dims(Value value, Index start = 0, Index end = max_rank) {
    return (*this)("Shape", {value}, {{"start", start}, {"end", end}});
  }
  // Concatenates lists.
  Value join(std::initializer_list<Value> lists) { return (*this)("Concat", lists, "axis", 0); }

  // Adds a Reshape with `allowzero`, so a zero in the shape does not copy the input's dimension.
  Value reshape(Value value, Value shape) {
    return (*this)("Reshape", {value, shape}, "allowzero", 1);
  }

  // The list 0, 1, ..., end - 1. `end` must have one element.
  [[gnu::noinline]] Value count_to(Value end) {
    return (*this)("Range", {number(0, end), reshape(end, ints({})), number(1, end)});
  }

  // Multiplies by a constant, unless that is 1.
  Value times(Value value, double factor) {
    return factor == 1 ? value : (*this)("Mul", {value, number(factor, value)});
  }

  // Adds two values. If one is omitted, the result is the other.
  Value plus(Value a, Value b) { return a && b ? (*this)("Add", {a, b}) : a ? a : b; }
};

}  // namespace tenon
