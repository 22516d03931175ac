#pragma once

#include <tenon/kernel/bound_kernel.hpp>

namespace tenon::detail {

// A part of a graph that a provider has taken. It is one node, and one step of a plan, with a
// schema of its own that lists exactly its inputs and outputs.
class PartStep {
 public:
  PartStep() = default;
  PartStep(const PartStep&) = delete;
  PartStep& operator=(const PartStep&) = delete;
  virtual ~PartStep() = default;

  // Its one row of `kernels` has a `run` that takes this object as the kernel.
  virtual const OperatorEntry& entry() const = 0;
  virtual void infer_shapes(Slots slots, std::span<Shape> outputs) const = 0;
  virtual KernelPlan plan(Slots slots) const = 0;
};

}  // namespace tenon::detail
