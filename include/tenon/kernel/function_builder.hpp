// For an operator that is defined by others. In place of a shape rule and a kernel it has
//
//   static void expand(FunctionBuilder& f);
//
// which a session calls once for each node, before the passes.
#pragma once

#include <tenon/core/numbers.hpp>
#include <tenon/kernel/node_view.hpp>

namespace tenon {

class FunctionBuilder : public NodeView {
 public:
  // The body's standard operators are those of this opset, whichever the model has.
  static constexpr Index opset = 27;

  // The default one is an omitted argument.
  struct Value {
    int id = -1;
    explicit operator bool() const { return id >= 0; }
  };
  using Values = std::span<const Value>;

  using NodeView::attributes;
  using NodeView::NodeView;
  virtual ~FunctionBuilder() = default;

  virtual Value input(Index i) const = 0;
  // It does nothing if the node omits the output, and casts a value of another type.
  virtual void output(Index i, Value value) = 0;

  // An operator outside ONNX's domain is named as in "com.example.Blend".
  virtual std::vector<Value> node(std::string_view op_type, Values inputs,
                                  const Attributes& attributes, int outputs) = 0;
  virtual Value constant(const Tensor& values) = 0;

  // Whether the engine has the operator at all.
  virtual bool holds(std::string_view op_type) const = 0;
  virtual DataType type(Value value) const = 0;
  // Undefined unless the value is a constant initializer.
  virtual Tensor known(Value value) const = 0;

  // For a function that is built for 16-bit floats: the value as a float, which need not have been
  // rounded. A value of another type is returned as it is.
  virtual Value widened(Value value) = 0;

  // A node with one output.
  [[gnu::noinline]] Value operator()(std::string_view op_type, std::initializer_list<Value> inputs,
                                     const Attributes& attributes) {
    return node(op_type, inputs, attributes, 1)[0];
  }
  [[gnu::noinline]] Value operator()(std::string_view op_type,
                                     std::initializer_list<Value> inputs) {
    return (*this)(op_type, inputs, {});
  }
  // The same with one integer attribute.
  [[gnu::noinline]] Value operator()(std::string_view op_type, std::initializer_list<Value> inputs,
                                     std::string_view name, Index value) {
    return (*this)(op_type, inputs, {{std::string{name}, value}});
  }

  [[gnu::noinline]] std::vector<Value> inputs() const {
    std::vector<Value> all(input_count());
    for (Index i = 0; i < input_count(); ++i) all[i] = input(i);
    return all;
  }

  // Those of these attributes that the node has, to pass on.
  [[gnu::noinline]] Attributes attributes(std::initializer_list<std::string_view> names) const {
    Attributes found;
    for (const std::string_view name : names) {
      if (const Attribute* one = find_attribute(attributes(), name)) found.push_back(*one);
    }
    return found;
  }

  [[gnu::noinline]] Value ints(Ints values) {
    return constant(Tensor::of<Index>({std::ssize(values)}, {values.begin(), values.end()}));
  }
  Value ints(std::initializer_list<Index> values) { return ints(Ints{values}); }

  // A scalar of another value's type.
  [[gnu::noinline]] Value number(double value, Value like) {
    return constant(converted(Tensor::scalar(value), type(like)));
  }

  [[gnu::noinline]] Value cast(Value value, DataType to) {
    return !value || type(value) == to ? value : (*this)("Cast", {value}, {{"to", to}});
  }

  // The dimensions from `start` up to `end`, as a list.
  [[gnu::noinline]] Value dims(Value value, Index start = 0, Index end = max_rank) {
    return (*this)("Shape", {value}, {{"start", start}, {"end", end}});
  }
  Value join(std::initializer_list<Value> lists) { return (*this)("Concat", lists, "axis", 0); }

  // A zero in the shape is a zero.
  Value reshape(Value value, Value shape) {
    return (*this)("Reshape", {value, shape}, "allowzero", 1);
  }

  // The list 0, 1, 2 ... below a single integer.
  [[gnu::noinline]] Value count_to(Value end) {
    return (*this)("Range", {number(0, end), reshape(end, ints({})), number(1, end)});
  }

  Value times(Value value, double factor) {
    return factor == 1 ? value : (*this)("Mul", {value, number(factor, value)});
  }

  // Either term may be omitted.
  Value plus(Value a, Value b) { return a && b ? (*this)("Add", {a, b}) : a ? a : b; }
};

}  // namespace tenon
