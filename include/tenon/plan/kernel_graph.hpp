// A graph with its kernels constructed, cut into segments that can each be planned in one go.
#pragma once

#include <deque>
#include <functional>
#include <tenon/core/memory_limit.hpp>
#include <tenon/core/trace.hpp>
#include <tenon/graph/analyzed_graph.hpp>
#include <tenon/graph/editor.hpp>
#include <tenon/plan/plan.hpp>
#include <tenon/plan/plan_cache.hpp>

namespace tenon::detail {

class Placement;

// What a session's graph and its subgraphs have in common.
struct Runtime {
  KernelTable table;
  KernelEnvironment environment;
  std::shared_ptr<Executor> executor;
  Threads within_node;
  Threads across_nodes;
  std::shared_ptr<Tracer> tracer;
  std::function<void(LogLevel, std::string_view)> log;
  Index memory_limit = INT64_MAX;
  bool flush_denormals = false;
  std::shared_ptr<Placement> placement{};  // null without providers
  std::vector<Pass> passes{};
};

struct KernelNode {
  BoundKernel kernel;
  NodeArguments arguments;  // numbered as the segment's values
  std::string name;
  Index position;
  std::string expanded_from;
  TypeBinding types;
  decltype(OperatorEntry::view) view = nullptr;
  std::shared_ptr<const PartStep> part{};  // if the node is a provider's part
  Index appended_axis = 0;                 // if the node appends
  int wave = 0;
  bool can_run_early = false;
  bool for_shapes_alone = false;  // nothing reads its outputs' elements, so it never runs
  bool from_shapes = false;       // it depends only on constants and shapes
  bool decides_shape = false;     // so planning must evaluate it

  std::string label() const {
    return node_label(name, position, kernel.schema().domain, kernel.schema().name, expanded_from);
  }

  void infer_shapes(Slots slots, std::span<Shape> outputs) const {
    part == nullptr ? kernel.infer_shapes(slots, outputs) : part->infer_shapes(slots, outputs);
  }
  KernelPlan plan(Slots slots, int threads) const {
    return part == nullptr ? kernel.plan(slots, threads) : part->plan(slots);
  }
  const void* instance() const { return part == nullptr ? kernel.instance() : part.get(); }
};

struct SegmentValue {
  ValueId id;  // in the graph
  int last_use = 0;
  bool is_input = false;      // a standalone tensor from before the segment
  bool is_read_later = true;  // by another segment, or as an output
  bool decides_shape = false;
};

struct Segment {
  std::span<KernelNode> nodes;  // in order of their waves
  std::vector<SegmentValue> values;
  std::vector<int> inputs;  // the values that make up a plan's key
  mutable PlanCache<Plan> plans;
};

struct KernelValue {
  std::string name;
  DataType type;
  Tensor constant;  // has only a shape once every reader has released it
  // Inputs, outputs, strings, containers and values that outlive their segment are not in the
  // arena, but are standalone tensors. This numbers them.
  int standalone = -1;
  bool computed = false;          // by a node
  bool may_be_strided = true;     // whether all its readers accept strides
  ValueId appends_to = no_value;  // the value that its node makes longer
  Index appended_axis = 0;
  ValueId extends = no_value;  // `appends_to` for an output that can grow over it in place
};

class Workspace;
template <class Item>
class Pool;

struct KernelGraph {
  const Runtime* runtime;
  std::vector<KernelValue> values;
  std::vector<KernelNode> nodes;
  std::deque<Segment> segments;
  std::vector<ValueId> inputs;
  std::vector<ValueId> captures;
  std::vector<ValueId> outputs;
  int standalone_count = 0;
  bool has_growing_state = false;                       // some output extends an input
  std::vector<Pool<Workspace>*> subgraph_workspaces{};  // at every depth
};

}  // namespace tenon::detail
