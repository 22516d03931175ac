#pragma once

#include <optional>
#include <tenon/kernel/attributes.hpp>
#include <vector>

namespace tenon {

// The node that an operator is benchmarked on. An operator returns one from a static `workload()`;
// without that, every required input is random and has `usual_shape()`.
struct Workload {
  // One input of the node. Its elements are converted to the type of each kernel.
  struct Input {
    Input() = default;  // omitted
    // Random values: floats from 0.5 to 1.5, integers from 1 to 100.
    Input(const Shape& shape, bool constant = false) : shape{shape}, constant{constant} {}
    // A constant with these values.
    Input(const Tensor& values) : shape{values.shape()}, constant{true}, values{values} {}

    // For an `Arg::heterogeneous` argument that must have a type of its own.
    Input as(DataType own) const {
      Input result = *this;
      result.type = own;
      return result;
    }

    std::optional<Shape> shape;
    bool constant = false;
    Tensor values;
    DataType type;
  };

  static Shape usual_shape() { return {128, 512}; }
  // A random constant, which a kernel may pack.
  static Input weights(const Shape& shape) { return {shape, true}; }
  // A constant list of integers, such as a shape or axes.
  static Input list(const std::vector<Index>& values) {
    return Tensor::of({std::ssize(values)}, values);
  }

  std::vector<Input> inputs{};
  Attributes attributes{};
  // Operations in one run. Without them, speed is in bytes of inputs and outputs.
  double flops = 0;
  // How many outputs to ask for, if more than the schema requires.
  int outputs = 1;
};

}  // namespace tenon
