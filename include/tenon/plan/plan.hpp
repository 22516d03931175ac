// A segment made concrete for one set of shapes. It never changes, and any number of runs share it.
#pragma once

#include <forward_list>
#include <memory>
#include <tenon/kernel/operator_entry.hpp>
#include <tenon/plan/capacity.hpp>
#include <tenon/plan/location.hpp>

namespace tenon::detail {

struct KernelNode;
class BandRun;

struct Step {
  void (*run)(const void* kernel, const void* plan, RunContext&);
  const void* kernel;
  Erased state;
  const KernelNode* node;
  Index scratch_offset;
  Index scratch_bytes;
  int first_slot;
  int input_count;
  int output_count;
  int wave;  // steps of one wave may run at the same time
  double operations;
  std::uint32_t inputs_of_any_shape;
  // Set on the first step of a chain, whose scratch serves the whole chain.
  std::shared_ptr<const BandRun> bands{};
};

struct Plan {
  struct StandaloneOutput {
    int standalone;
    DataType type;
    const Shape* shape;  // null if the kernel allocates it
    const KernelNode* node;
    // A standalone input that nothing reads afterwards, or that this output extends; else -1.
    int may_overwrite = -1;
    Capacity capacity{};
  };

  // What has become of a node. One that is none of these is a view, or has nothing to compute.
  struct NodeRole {
    bool is_evaluated = false;
    int step = -1;
  };

  std::vector<Step> steps;
  std::vector<Slot> slots;
  std::vector<Location> locations;    // by slot
  std::vector<int> slots_in_tensors;  // which each run must point anew
  std::vector<StandaloneOutput> standalone_outputs;
  std::vector<Shape> shapes;         // by segment value
  std::forward_list<Shape> strides;  // of the values that are not dense
  std::vector<Tensor> evaluated;     // results worked out while planning
  Index arena_bytes = 0;

  // Only for a graph with growing state, whose runs stretch a plan.
  std::vector<NodeRole> roles;       // by node
  std::vector<Slot> values;          // by segment value
  std::vector<Capacity> capacities;  // the same
};

}  // namespace tenon::detail
