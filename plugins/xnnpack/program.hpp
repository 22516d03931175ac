// A part of a graph at one set of shapes, in XNNPACK's terms.
#pragma once

#include <xnnpack.h>

#include <functional>
#include <stdexcept>
#include <tenon/core/tensor.hpp>
#include <vector>

namespace xnnpack {

using tenon::Index;
using tenon::Shape;
using tenon::Tensor;

// Thrown when XNNPACK cannot run a part with these shapes or values. The CPU then runs it, and also
// reports what is wrong with a bad node.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* what) {
  if (!condition) throw Unsupported{tenon::text("XNNPACK needs ", what)};
}

// XNNPACK's clamps would turn a NaN into a number.
inline void require_finite(const Tensor& values) {
  int others = 0;
  for (const float value : values.view<float>())
    others |= value - value == 0 ? 0 : 1;  // NOLINT(misc-redundant-expression)
  require(others == 0, "finite values");
}

struct Operand {
  Shape shape;  // as it is stored
  Tensor constant{};
};

// Adds a step to a subgraph, given the ids of its inputs and then of its output.
using Define = std::function<xnn_status(xnn_subgraph_t, const std::vector<uint32_t>&)>;

struct Step {
  std::vector<int> inputs;
  int output;
  Define define{};
  // Without `define`, the step swaps the last two of these three axes, which XNNPACK cannot do.
  Shape matrices{};
  Index pointers = 0;  // XNNPACK's indirection pointers: one for each tap of each output pixel
};

struct Program {
  std::vector<Operand> operands;
  std::vector<Step> steps;
  std::vector<int> inputs;  // negative for one that is not float, and was read while lowering
  std::vector<int> outputs;
};

// [batch, rows, columns] to [batch, columns, rows]
inline void transpose(const Shape& matrices, const float* from, float* to) {
  const Index rows = matrices[1];
  const Index columns = matrices[2];
  constexpr Index block = 64;
  for (Index matrix = 0; matrix < matrices[0];
       ++matrix, from += rows * columns, to += rows * columns) {
    for (Index first = 0; first < columns; first += block) {
      for (Index row = 0; row < rows; ++row) {
        for (Index column = first; column < std::min(first + block, columns); ++column)
          to[column * rows + row] = from[row * columns + column];
      }
    }
  }
}

}  // namespace xnnpack
