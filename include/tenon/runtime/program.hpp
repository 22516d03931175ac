// A graph with its kernels constructed, cut into segments that can each be planned in one go.
#pragma once

#include <deque>
#include <functional>
#include <tenon/core/machine.hpp>
#include <tenon/core/trace.hpp>
#include <tenon/graph/fixed_shapes.hpp>
#include <tenon/runtime/placement.hpp>
#include <tenon/runtime/plan.hpp>
#include <tenon/runtime/pool.hpp>

namespace tenon::detail {

// What a session's programs, its subgraphs' included, have in common.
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
};

struct ProgramNode {
  BoundKernel kernel;
  NodeArguments arguments;  // numbered as the segment's values
  std::string name;
  Index position;
  std::string whole;
  TypeBinding types;
  decltype(OperatorEntry::view) view = nullptr;
  int wave = 0;
  bool can_run_early = false;
  bool for_shapes_alone = false;  // nothing reads its outputs' elements, so it never runs
  bool from_shapes = false;       // it depends only on constants and shapes
  bool decides_shape = false;     // so planning must evaluate it

  std::string label() const {
    return node_label(name, position, kernel.schema().domain, kernel.schema().name, whole);
  }
};

struct SegmentValue {
  ValueId id;  // in the program
  int last_use = 0;
  bool is_input = false;      // held since before the segment
  bool is_read_later = true;  // by another segment, or as an output
  bool decides_shape = false;
};

struct Segment {
  std::span<ProgramNode> nodes;  // in order of their waves
  std::vector<SegmentValue> values;
  std::vector<int> inputs;  // the values that make up a plan's key
  mutable PlanCache<Plan> plans;
};

struct ProgramValue {
  std::string name;
  DataType type;
  Tensor constant;  // has only a shape once every reader has released it
  // Inputs, outputs, strings, containers and values that outlive their segment are not in the
  // arena, but held as tensors of their own. This numbers them.
  int held = -1;
  bool computed = false;       // by a node
  bool may_be_strided = true;  // as far as its readers go
  ValueId extends = no_value;  // for an output, the input over which it can grow in place
};

class Workspace;

struct Program {
  const Runtime* runtime;
  std::vector<ProgramValue> values;
  std::vector<ProgramNode> nodes;
  std::deque<Segment> segments;
  std::vector<ValueId> inputs;
  std::vector<ValueId> captures;
  std::vector<ValueId> outputs;
  int held_count = 0;
  std::vector<Pool<Workspace>*> subgraph_workspaces{};  // at every depth
};

}  // namespace tenon::detail
