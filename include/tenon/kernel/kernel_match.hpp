// Finds a graph node's kernel in a table, or says why there is none.
#pragma once

#include <tenon/kernel/kernel_table.hpp>
#include <tenon/kernel/widening.hpp>

namespace tenon::detail {

struct NodeQuery {
  std::string_view domain;
  std::string_view name;
  Index opset;
  DataTypes inputs;  // undefined where omitted
  const Attributes& attributes;
};

struct KernelMatch {
  const OperatorEntry* entry = nullptr;
  const KernelFunctions* functions = nullptr;
  TypeBinding binding;
  BoundTypes computed{};  // the kernel's types, where the node must first be put between casts
  bool needs_casts = false;

  explicit operator bool() const { return functions != nullptr; }

  // Undefined for an output whose type is its subgraph's.
  DataType output_type(Index position) const {
    const Parameter& parameter = entry->schema.output(position);
    if (parameter.is(Arg::heterogeneous)) return {};
    return argument_type(parameter, binding.bound[std::max(parameter.constraint, 0)]);
  }
};

inline void check_attributes(const Schema& schema, const Attributes& attributes) {
  for (const Attribute& attribute : attributes) {
    const auto spec = std::find_if(schema.attributes.begin(), schema.attributes.end(),
                                   [&](const auto& known) { return known.name == attribute.name; });
    if (spec == schema.attributes.end()) {
      std::string known;
      for (const AttributeSpec& other : schema.attributes) append_item(known, other.name);
      fail("unknown attribute ", Quoted{attribute.name}, "; expected ",
           known.empty() ? "none" : known.c_str());
    }
    if (spec->type != attribute.type()) {
      fail("attribute ", Quoted{attribute.name}, " must be ", spec->type, ", found ",
           attribute.type());
    }
    if (find_attribute(attributes, attribute.name) != &attribute) {
      fail("attribute ", Quoted{attribute.name}, " is given twice");
    }
  }
  for (const AttributeSpec& spec : schema.attributes) {
    if (spec.required && find_attribute(attributes, spec.name) == nullptr) {
      fail("attribute ", Quoted{spec.name}, " is required");
    }
  }
}

// Undefined if it names none. Some files write zero for "not given".
inline DataType type_in_attribute(const Attribute& attribute) {
  if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) return tensor->type();
  const auto* code = std::get_if<Index>(&attribute.value);
  return code == nullptr || *code == 0 ? DataType{} : element_type_from_onnx(*code);
}

inline DataType unbound_type(const Constraint& constraint, const NodeQuery& node) {
  const Attribute* source = constraint.attribute.empty()
                                ? nullptr
                                : find_attribute(node.attributes, constraint.attribute);
  if (const DataType named = source == nullptr ? DataType{} : type_in_attribute(*source);
      named.defined())
    return named;
  if (constraint.deduce != nullptr) return constraint.deduce(node.inputs, node.attributes);
  if (source != nullptr && source->type() == AttributeType::integer &&
      !constraint.fallback.defined())
    fail("attribute ", Quoted{source->name}, " must name an element type, found 0");
  return constraint.fallback;
}

inline TypeBinding bind_node(const Schema& schema, const NodeQuery& node, bool converts = false) {
  TypeBinding binding = bind_types(schema, schema.inputs, node.inputs, {.converts = converts});
  for (std::size_t i = 0; binding.ok() && i < schema.constraints.size(); ++i) {
    DataType& bound = binding.bound[i];
    if (!bound.defined()) bound = unbound_type(schema.constraints[i], node);
  }
  return binding;
}

inline KernelMatch match_kernel(const KernelTable& table, const NodeQuery& node) {
  for (const OperatorEntry* entry : table.find(node.domain, node.name)) {
    if (!entry->schema.opsets.contains(node.opset)) continue;
    TypeBinding binding = bind_node(entry->schema, node);
    const int row = binding.ok() ? select_kernel(entry->served, binding) : -1;
    if (row < 0) continue;
    for (std::size_t i = 0; i < entry->served.size(); ++i) {
      if (!binding.bound[i].defined()) binding.bound[i] = entry->served[i].types[0];
    }
    if (table.watcher() != nullptr) (*table.watcher())(*entry, node.opset, binding);
    return {entry, &entry->kernels[row], binding, binding.bound};
  }
  return {};
}

// Finds a kernel in other types, to be run between casts, for a node that `match_kernel` has
// refused.
inline KernelMatch match_between_casts(const KernelTable& table, const NodeQuery& node) {
  if (table.find("", "Cast").empty() || (node.domain.empty() && node.name == "Cast")) return {};
  for (const OperatorEntry* entry : table.find(node.domain, node.name)) {
    const Schema& schema = entry->schema;
    if (!schema.opsets.contains(node.opset)) continue;
    TypeBinding binding = bind_node(schema, node, true);
    TypeBinding wide = binding;
    bool fits = binding.ok();
    for (std::size_t i = 0; fits && i < entry->served.size(); ++i) {
      if (!binding.bound[i].defined()) binding.bound[i] = entry->served[i].types[0];
      wide.bound[i] = computed_as(binding.bound[i], entry->served[i].types, schema);
      fits = wide.bound[i].defined() && schema.constraints[i].allowed.contains(binding.bound[i]);
    }
    if (fits)
      return {entry, &entry->kernels[select_kernel(entry->served, wide)], binding, wide.bound,
              true};
  }
  return {};
}

// Says why the table has no operator of this name and opset. The text is empty if it has one.
inline std::string explain_absence(const KernelTable& table, std::string_view domain,
                                   std::string_view name, Index opset) {
  std::string ranges;
  for (const OperatorEntry* entry : table.find(domain, name)) {
    const OpsetRange opsets = entry->schema.opsets;
    if (opsets.contains(opset)) return {};
    append_item(ranges, text(opsets.first, " to ", opsets.last));
  }
  if (ranges.empty()) return "the operator is not in this engine";
  return text("no kernel for opset ", opset, "; this engine has the operator for opsets ", ranges);
}

inline std::string describe_offer(const OperatorEntry& entry, const NodeQuery& node) {
  using enum TypeBinding::Fault;
  const Schema& schema = entry.schema;
  const TypeBinding binding = bind_node(schema, node);
  std::string offer;
  for (std::size_t i = 0; i < entry.served.size(); ++i) {
    append_item(offer, text(schema.constraints[i].name, " in ", entry.served[i].types), " and ");
    const DataType bound = binding.bound[i];
    if (bound.defined() && !entry.served[i].types.contains(bound))
      offer += text(" (found ", bound, ")");
  }
  if (binding.ok()) return offer;
  if (binding.fault == surplus) return text("at most ", schema.inputs.size(), " inputs");
  const Parameter& parameter = schema.input(binding.position);
  const std::string input = text("input ", binding.position, " (", parameter.name, ")");
  if (binding.fault == missing) return text("a kernel that requires ", input);
  if (binding.fault == inconsistent) {
    append_item(offer, text("where ", input, " must be ", binding.bound[parameter.constraint],
                            " like the other inputs of type ", parameter.constraint_name));
  } else {
    append_item(offer, text("where ", input, " must be one of ", entry.types_at(parameter)));
  }
  return offer;
}

inline std::string explain_mismatch(const KernelTable& table, const NodeQuery& node) {
  std::string absence = explain_absence(table, node.domain, node.name, node.opset);
  if (!absence.empty()) return absence;
  constexpr std::size_t most_shown = 12;
  std::string found;
  for (const DataType type : node.inputs.first(std::min(node.inputs.size(), most_shown))) {
    append_item(found, type.defined() ? text(type) : "none");
  }
  if (node.inputs.size() > most_shown)
    append_item(found, text("... ", node.inputs.size(), " in all"));
  std::string offers;
  for (const OperatorEntry* entry : table.find(node.domain, node.name)) {
    if (entry->schema.opsets.contains(node.opset))
      append_item(offers, describe_offer(*entry, node), "; or ");
  }
  return text("no kernel for input types (", found, "); on offer: ", offers);
}

}  // namespace tenon::detail
