// What the pipeline and its passes are given.
#pragma once

#include <tenon/core/trace.hpp>
#include <tenon/graph/analyzed_graph.hpp>
#include <tenon/graph/editor.hpp>

namespace tenon::detail {

class BoundGraph;

// All that the pipeline knows of providers. Each fuses its parts in its own way, so both kinds get
// the graph before the fusions.
class Placement {
 public:
  enum class Offer : std::uint8_t {
    standard,  // to those that compile subgraphs
    lowered,   // to those with kernels
    leftovers  // fused nodes for which only a provider has a kernel
  };

  virtual ~Placement() = default;

  // Puts one node in the place of each part that a provider takes.
  virtual void offer(BoundGraph& graph, Offer offer) = 0;
};

// What became of one operator's patterns.
struct PatternReport {
  const OperatorEntry* entry;
  int fused = 0;
  // Of the attempt that failed after matching the most terms:
  int terms = 0;
  std::string node{};  // at which the pattern would have ended
  std::string obstacle{};
};

struct Pipeline {
  const KernelTable& table;
  const KernelEnvironment& environment;
  Tracer* tracer = nullptr;
  std::span<const Pass> added{};
  Placement* placement = nullptr;
  const KernelTable* device = nullptr;  // for a provider's part, the kernels that will run it
  bool is_for_a_file = false;           // the result keeps its standard operators, opsets and types
  std::span<PatternReport> reports{};
};

inline KernelEnvironment environment_of(const KernelTable& table, const ConfigOptions& config) {
  const ConfigOptions pinned = table.with_pins(config);
  return {pinned, table.isas().select(pinned[options::isa])};
}

}  // namespace tenon::detail
