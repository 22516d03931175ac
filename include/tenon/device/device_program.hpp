#pragma once

#include <tenon/plan/location.hpp>
#include <tenon/runtime/provider_interface.hpp>

namespace tenon {

// One node of a `DevicePlan`: its kernel's plan, and where its arguments are.
struct DeviceStep {
  const void* plan;  // what the kernel's `plan` returned
  std::vector<Location> inputs;
  std::vector<Location> outputs;
  Index scratch_offset;  // in the arena
  std::string label;     // names the node, for a message
};

// The steps and the memory of a part, for one set of input shapes.
struct DevicePlan {
  std::vector<DeviceStep> steps;  // to run one after another
  std::vector<Shape> output_shapes;
  Index arena_bytes;  // the working memory that the steps need
  // Nothing in the arena crosses a multiple of this, so each piece can be a separate buffer.
  Index piece_bytes;
};

namespace detail::inline TENON_MODE {
struct DeviceProgramState;
}

inline namespace TENON_MODE {

// Plans a part of a graph for a provider that has kernels, with the session's own passes and
// planner. The provider is left to allocate memory and to launch the steps.
class DeviceProgram {
 public:
  // The kernels' constructors see `config`. `largest_allocation` is the device's, in bytes.
  DeviceProgram(Graph part, KernelTable::Entries kernels, const ProviderContext& context,
                const ConfigOptions& config, Index largest_allocation = INT64_MAX);

  // Whether planning reads this input's elements, and not only its shape.
  bool needs_values(Index input) const;

  // Tensors with the inputs' types and shapes but no elements, if the part can be planned before it
  // is given any inputs.
  const std::optional<std::vector<Tensor>>& fixed_inputs() const;

  // Plans for these inputs, and returns what `prepare` makes of the plan. The most recent results
  // are cached, and the `DevicePlan` is valid only during `prepare`. Several threads may call at
  // once.
  std::shared_ptr<const void> plan(
      std::span<const Tensor> inputs,
      FunctionRef<std::shared_ptr<const void>(const DevicePlan&)> prepare) const;

  // The part's nodes after the passes, for `Partition::describe`.
  std::vector<NodeInfo> nodes() const;

 private:
  std::shared_ptr<const detail::DeviceProgramState> state_;
  Index piece_bytes_;
};

}  // namespace TENON_MODE
}  // namespace tenon

#ifndef TENON_LINKED_ISAS
#include <tenon/device/device_program.ipp>
#endif
