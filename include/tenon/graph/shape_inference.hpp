// Works out what is known of shapes before a run, with the operators' own shape rules.
#pragma once

#include <tenon/graph/analyzed_graph.hpp>
#include <tenon/graph/rules.hpp>

namespace tenon::detail {

class ShapeInference {
 public:
  explicit ShapeInference(const KernelEnvironment& environment) : environment_{&environment} {}

  // Each free dimension gets its own symbol, since a run does not check that dimensions with the
  // same name are equal.
  SymbolicValue of_input(const Value& input) {
    SymbolicValue known;
    if (!input.type.is_tensor()) return {Shape{}};
    if (!input.dimensions) return known;
    Shape shape;
    for (const Dimension& dim : *input.dimensions)
      shape.push_back(dim.is_fixed() ? dim.size : unknown_dim);
    merge(known, {shape});
    return known;
  }

  static SymbolicValue of_constant(const Tensor& constant) {
    SymbolicValue known{constant.shape(), {}, constant.shape().rank()};
    if (!is_short_list(Slot::of(constant))) return known;
    // A number that looks like a symbol must not be taken for one.
    const Shape elements{
        Ints{constant.view<Index>().data(), static_cast<std::size_t>(constant.size())}};
    if (!has_symbols(elements.dims())) known.elements = elements;
    return known;
  }

  // Adds to what is known of a node's outputs, and calls `changed` for each that has gained.
  void infer(AnalyzedGraph& all, NodeId id, FunctionRef<void(ValueId)> changed) {
    const Node& node = all.graph.nodes[id];
    const KernelMatch& match = all.matches[id];
    if (node.part != nullptr) return;
    const NodeArguments arguments{node, match.entry->schema};
    std::vector<SymbolicValue> found(arguments.output_count);
    // An error from the rule is left for planning to report, since the node may be in a branch that
    // never runs.
    try {
      if (match.entry->expand == nullptr) apply_rules(all, node, match, arguments, found);
    } catch (const NotKnownYet&) {
    } catch (const Error& fault) {
      if (fault.code() == ErrorCode::cancelled) throw;
      if (fault.code() == ErrorCode::invalid_operator) rethrow_in(node_label(node));
    }
    for (Index i = 0; i < std::ssize(node.outputs); ++i) {
      if (node.outputs[i] == no_value || match.entry->schema.output(i).is(Arg::late)) continue;
      if (!found[i].shape && match.entry->schema.is(Trait::elementwise) && !match.entry->replaces)
        found[i] = widest_input(all, node);
      if (merge(all.known[node.outputs[i]], found[i])) changed(node.outputs[i]);
    }
  }

 private:
  static bool is_short_list(const Slot& slot) {
    return slot.type == type_of<Index> && slot.shape != nullptr && slot.shape->rank() <= 1 &&
           slot.size <= max_rank;
  }

  void apply_rules(const AnalyzedGraph& all, const Node& node, const KernelMatch& match,
                   const NodeArguments& arguments, std::span<SymbolicValue> found) const {
    const OperatorEntry& entry = *match.entry;
    std::vector<Slot> slots = all.slots(arguments);
    std::vector<const SymbolicValue*> symbols(arguments.input_count);
    bool is_symbolic = false;
    for (Index i = 0; i < arguments.input_count; ++i) {
      if (!slots[i].present()) continue;
      symbols[i] = &all.known[arguments.ids[i]];
      is_symbolic = is_symbolic || slots[i].shape == nullptr ||
                    (entry.schema.input(i).is(Arg::decides_shape) && !slots[i].has_values());
    }
    if (!is_symbolic) symbols.clear();
    std::vector<Shape> shapes(found.size());
    ShapeContext context{entry.schema, node.attributes, arguments.over(slots.data()), shapes,
                         symbols};
    entry.shape(context);
    for (const Shape& shape : shapes) {
      if (!is_symbolic || !has_symbols(shape.dims())) shape.count();
    }
    for (std::size_t i = 0; i < found.size(); ++i) found[i].shape = shapes[i];
    if (found.size() != 1 || has_symbols(shapes[0].dims())) return;
    Slot& output = slots[arguments.input_count];
    if (!is_short_list({output.type, shapes.data(), shapes[0].count()})) return;
    if (entry.rules != nullptr && entry.rules->elements != nullptr) {
      found[0].elements = entry.rules->elements(context);
    } else if (entry.schema.is(Trait::moves) && !entry.replaces && !match.needs_casts &&
               match.functions->run != nullptr) {
      found[0].elements = move_elements(all, node, match, arguments, slots);
    }
  }

  // An operator that only moves elements moves symbols as well, so its own kernel gives the answer.
  std::optional<Shape> move_elements(const AnalyzedGraph& all, const Node& node,
                                     const KernelMatch& match, const NodeArguments& arguments,
                                     std::span<Slot> slots) const {
    static const Shape unknown = Shape::filled(max_rank, unknown_dim);
    const Schema& schema = match.entry->schema;
    bool has_list = false;
    for (Index i = 0; i < arguments.input_count; ++i) {
      if (!slots[i].present()) continue;
      if (schema.input(i).constraint != schema.output(0).constraint) {
        if (!slots[i].has_values()) return {};
        continue;
      }
      if (!is_short_list(slots[i])) return {};
      const std::optional<Shape>& elements = all.known[arguments.ids[i]].elements;
      has_list = has_list || (elements && !slots[i].has_values());
      slots[i].data = const_cast<Index*>((elements ? *elements : unknown).begin());
    }
    if (!has_list) return {};
    const BoundKernel kernel{schema,          match.entry->shape,           *match.functions,
                             node.attributes, arguments.over(slots.data()), *environment_};
    const Tensor moved = kernel.evaluate(slots, arguments.input_count)[0];
    return Shape{Ints{moved.view<Index>().data(), static_cast<std::size_t>(moved.size())}};
  }

  static SymbolicValue widest_input(const AnalyzedGraph& all, const Node& node) {
    SymbolicValue widest;
    bool has_rank = true;
    node.for_each_use([&](ValueId id) {
      widest.least_rank = std::max(widest.least_rank, all.known[id].least_rank);
      has_rank = has_rank && all.known[id].shape;
    });
    if (has_rank) widest.shape = Shape::filled(widest.least_rank, unknown_dim);
    return widest;
  }

  // Passes do not change values, so what was known stays true. Returns whether anything was added.
  bool merge(SymbolicValue& known, const SymbolicValue& found) {
    SymbolicValue merged = known;
    if (found.shape) {
      Shape shape = *found.shape;
      const bool has_old = known.shape && known.shape->rank() == shape.rank();
      for (Index axis = 0; axis < shape.rank(); ++axis) {
        const Index old = has_old ? (*known.shape)[axis] : unknown_dim;
        if (shape[axis] == unknown_dim || (is_symbol(shape[axis]) && !is_symbol(old)))
          shape[axis] = old;
        if (shape[axis] == unknown_dim) shape[axis] = ++last_symbol_;
      }
      merged.shape = shape;
    }
    merged.least_rank =
        merged.shape ? merged.shape->rank() : std::max(known.least_rank, found.least_rank);
    if (found.elements) merged.elements = found.elements;
    return std::exchange(known, merged) != merged;
  }

  const KernelEnvironment* environment_;
  Index last_symbol_ = unknown_dim;
};

}  // namespace tenon::detail
