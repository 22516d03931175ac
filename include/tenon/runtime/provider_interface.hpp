// What a provider implements, to run parts of a graph somewhere other than on the CPU kernels.
#pragma once

#include <tenon/core/threads.hpp>
#include <tenon/core/trace.hpp>
#include <tenon/graph/graph.hpp>
#include <tenon/kernel/kernel_table.hpp>
#include <tenon/runtime/node_info.hpp>
#include <tenon/runtime/program_cache.hpp>
#include <tenon/runtime/provider_choice.hpp>

namespace tenon {

// What a provider's constructor is given: the session's final settings. All of them outlive the
// provider.
struct ProviderContext {
  const ConfigOptions& config;
  int threads;
  std::shared_ptr<Executor> executor;  // null with one thread
  const Cpu& cpu;
  const KernelTable& kernels;
  Tracer* tracer;       // may be null
  ProgramCache& cache;  // opened once every provider is constructed
};

// A part of a graph, ready to run.
class Partition {
 public:
  virtual ~Partition() = default;

  // Computes the outputs. Both lists are in host memory, in the order of the part's graph. Call
  // `Tensor::reset` on each output, which reuses its memory. Several threads may call at once.
  virtual void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const = 0;

  // May edit what `Session::nodes` reports for this part. The list starts as the nodes that the
  // provider was given, each marked with the provider's name.
  virtual void describe(std::vector<NodeInfo>& /*nodes*/) const {}
};

// A part made ready for inputs of one set of shapes. Any number of runs share it.
class PartitionPlan {
 public:
  virtual ~PartitionPlan() = default;
  virtual std::span<const Shape> output_shapes() const = 0;
  // Computes the outputs, which the session has already allocated with `output_shapes()`.
  virtual void run(RunContext& context, std::span<const Tensor> inputs,
                   std::span<Tensor> outputs) const = 0;
};

// A part whose output shapes follow from its inputs'. The session plans it along with the nodes
// around it, so its outputs can lie in the arena.
class PlannedPartition : public Partition {
 public:
  // Whether `plan` reads this input's elements. It gets only the type and shape of the others.
  virtual bool needs_values(Index /*input*/) const { return false; }

  // Prepares the part for the shapes of these inputs. Several threads may call at once, and may ask
  // for the same shapes again.
  virtual std::shared_ptr<const PartitionPlan> plan(std::span<const Tensor> inputs) const = 0;

  // Plans and runs once, on the caller's thread. Each output must have its type already.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const final {
    const std::shared_ptr<const PartitionPlan> once = plan(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i].reset(outputs[i].type(), once->output_shapes()[i]);
    const Threads caller;
    RunContext context{caller, {}, nullptr};
    once->run(context, inputs, outputs);
  }
};

// Runs parts of a graph somewhere other than on the CPU kernels. A provider either compiles
// subgraphs of standard ONNX, or has `kernels`. One with kernels is offered the nodes that they
// serve, after functions are expanded and constants folded, and a `DeviceProgram` plans its parts.
class Provider {
 public:
  virtual ~Provider() = default;

  // The provider's own kernels. It has none if it compiles subgraphs.
  virtual KernelTable::Entries kernels() const { return {}; }

  // Whether the provider takes this node. Every value of the graph already has its type.
  virtual bool supports(const Graph& graph, const Node& node) const = 0;

  // Makes a group of supported nodes ready to run. The part's inputs have their dimensions, as far
  // as those are known.
  virtual std::unique_ptr<Partition> compile(Graph part) = 0;

  // Text that identifies the device, the driver and the options. A `ProgramCache` that was written
  // under another identity is discarded.
  virtual std::string identity() const { return {}; }
};

}  // namespace tenon
