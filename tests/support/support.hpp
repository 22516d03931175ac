// What most tests need: tensors, sessions on the stock engine, and plain index arithmetic for
// references that share no code with the kernels.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <limits>
#include <tenon/runtime/session_builder.hpp>
#include <tenon/stock.hpp>
#include <tenon/testing/kernel_tester.hpp>

#include "refusals.hpp"

namespace tenon::tests {

using doctest::Contains;
using testing::expect_close;
using testing::KernelTester;
using testing::usable_isas;

using Position = std::vector<Index>;

inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float inf = std::numeric_limits<float>::infinity();

inline Tensor floats(const Shape& shape, const std::vector<float>& values) {
  return Tensor::of(shape, values);
}
inline Tensor ints(const Shape& shape, const std::vector<Index>& values) {
  return Tensor::of(shape, values);
}
inline Tensor list(const std::vector<Index>& values) { return ints({std::ssize(values)}, values); }

// Uniform in [low, high], and the same for the same arguments.
Tensor noise(const Shape& shape, int seed = 0, double low = -1, double high = 1,
             DataType type = type_of<float>);

// A tensor whose element at each position is `value(position)`.
Tensor tabulate(const Shape& shape, const std::function<double(const Position&)>& value,
                DataType type = type_of<float>);

void for_each_position(const Shape& shape, const std::function<void(const Position&)>& visit);

// The element at a position, broadcasting if the tensor has fewer axes or one of size 1.
double at(const Tensor& tensor, const Position& position);

KernelTester node(const std::string& op_type, Index opset = 21, const Attributes& attributes = {});

// Each node's operator, separated by spaces.
std::string operators_of(const Session& session);

inline SessionBuilder<Stock> stock() { return SessionBuilder<Stock>{}.threads(1); }

// Checks that the passes change no output, and returns the operators that they leave.
std::string optimized(const Graph& graph, const std::vector<NamedTensor>& inputs,
                      SessionBuilder<Stock> builder = stock(),
                      testing::Tolerance tolerance = {1e-4, 1e-5});

// Making every value an output keeps it out of the arena, and so from any sharing of memory.
Graph with_all_outputs(Graph graph);

}  // namespace tenon::tests
