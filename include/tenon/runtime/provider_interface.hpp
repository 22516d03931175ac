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

// The session's final settings. All of them outlive the provider.
struct ProviderContext {
  const ConfigOptions& config;
  int threads;
  std::shared_ptr<Executor> executor;  // null with one thread
  const Cpu& cpu;
  const KernelTable& kernels;
  Tracer* tracer;       // may be null
  ProgramCache& cache;  // it opens once every provider is constructed
};

// A part of a graph, ready to run.
class Partition {
 public:
  virtual ~Partition() = default;

  // Both lists are in host memory, and in the order of the part's graph. `reset` each output, which
  // reuses its memory. Several threads may call at once.
  virtual void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const = 0;

  // Changes the list of the nodes that the provider was given, each of which bears its name.
  virtual void describe(std::vector<NodeInfo>& /*nodes*/) const {}
};

// A provider either compiles subgraphs of standard ONNX, or has `kernels`. One with kernels is
// offered the nodes that they serve, after functions are expanded and constants folded, and a
// `DeviceProgram` plans its parts.
class Provider {
 public:
  virtual ~Provider() = default;

  virtual KernelTable::Entries kernels() const { return {}; }

  // Every value of the graph has its type.
  virtual bool supports(const Graph& graph, const Node& node) const = 0;

  // The part's inputs have their dimensions, as far as those are known.
  virtual std::unique_ptr<Partition> compile(Graph part) = 0;

  // The device, driver and options. A cache that was written under another is stale.
  virtual std::string identity() const { return {}; }
};

namespace detail {

struct PlacedPart {
  std::string provider;
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  std::vector<NodeInfo> nodes{};
  std::unique_ptr<Partition> partition{};
};

}  // namespace detail

}  // namespace tenon
