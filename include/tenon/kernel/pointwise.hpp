// An operator is pointwise if it is `Trait::elementwise`, has one float input and one float output,
// and its kernel has, beside `run`,
//
//   void pointwise(const float* x, float* y, Index count) const;
//
// Its nodes can then become steps in the epilogue of a product or a convolution. `x` may be `y`,
// and several threads may call at once. A device's kernel has `std::string expression(const
// NodeView&)` instead, which is static and gives device code for the function of `a`.
#pragma once

#include <memory>
#include <string>
#include <tenon/core/text.hpp>

namespace tenon {

// A pointwise node that was fused into an epilogue, with its kernel constructed. See
// `KernelInfo::epilogue`.
struct PointwiseStep {
  std::string variant;     // such as "+Sigmoid exact"
  std::string unmet;       // why an option's request was not met, or empty
  std::string expression;  // device code for the function; empty on the CPU
  void (*apply)(const void* kernel, const float* x, float* y, Index count);
  std::shared_ptr<const void> kernel;

  // Applies the function to `count` elements. `x` may be `y`.
  void operator()(const float* x, float* y, Index count) const { apply(kernel.get(), x, y, count); }
};

}  // namespace tenon
