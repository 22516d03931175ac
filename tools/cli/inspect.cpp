#include <fmt/core.h>

#include "inputs.hpp"
#include "json.hpp"
#include "setup.hpp"

namespace tenon::cli {
namespace {

struct Report {
  Index ir_version = 0;
  std::vector<OpsetImport> opsets;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> overridable;
  std::vector<ValueInfo> constants;
  std::vector<NodeInfo> nodes;
  std::optional<Index> arena_bytes;
  std::vector<UnsupportedNodes::Entry> unsupported;
  std::optional<std::vector<std::string>> packed_settings{};
};

Report make_report(const Setup& setup, const InspectFlags& flags) {
  Graph graph = setup.load(flags.model);
  const auto describe = [&](const std::vector<ValueId>& ids) {
    std::vector<ValueInfo> values;
    values.reserve(ids.size());
    for (const ValueId id : ids) values.push_back(graph.values[id].info());
    return values;
  };
  Report report{graph.ir_version,
                graph.opsets,
                describe(graph.required_inputs()),
                describe(graph.outputs),
                describe(graph.overridable_initializers()),
                describe(graph.constant_initializers()),
                {},
                {},
                {}};
  if (flags.model.packed != nullptr) report.packed_settings = flags.model.settings();
  try {
    const Session session = setup.build(std::move(graph));
    report.outputs = session.outputs();
    report.nodes = session.nodes();
    report.arena_bytes = session.arena_bytes();
    InputFlags inputs = flags.inputs;
    inputs.make_up = true;
    if (!inputs.shapes.empty() || !inputs.files.empty() || !inputs.folder.empty()) {
      Binding binding = bind_inputs(session, gather_inputs(session, inputs));
      binding.run(setup.run_options());
      report.arena_bytes = binding.arena_bytes();
    }
  } catch (const UnsupportedNodes& refusal) {
    report.unsupported = refusal.entries();
  }
  return report;
}

std::string kernel_name(const NodeInfo& node) {
  return text(node.domain, node.domain.empty() ? "" : ".", node.op_type);
}

void print_text(const Report& report) {
  std::string opsets;
  for (const OpsetImport& import : report.opsets) {
    append_item(opsets, text(import.domain.empty() ? "ai.onnx" : printable(import.domain), " ",
                             import.version));
  }
  if (report.packed_settings) {
    std::string settings;
    for (const std::string& setting : *report.packed_settings)
      append_item(settings, printable(setting));
    fmt::print("Packed program; options: {}\n", settings.empty() ? "none" : settings);
  }
  fmt::print("IR version {}; opsets: {}\n", report.ir_version, opsets);
  const auto print_values = [](const char* title, const std::vector<ValueInfo>& values) {
    fmt::print("\n{} ({})\n", title, values.size());
    for (const ValueInfo& value : values)
      fmt::print("  {}: {}\n", printable(value.name), describe_type(value));
  };
  print_values("Inputs", report.inputs);
  print_values("Outputs", report.outputs);
  print_values("Overridable initializers", report.overridable);
  print_values("Constant initializers", report.constants);
  if (!report.unsupported.empty()) return;
  std::map<std::string, int> counts;
  for (const NodeInfo& node : report.nodes) ++counts[node.provider];
  const bool is_all_on_cpu = counts.size() == counts.count("cpu");
  fmt::print("\nNodes, after the passes ({})\n", report.nodes.size());
  for (const NodeInfo& node : report.nodes) {
    fmt::print("  {}: {}{}{}{}\n", printable(node.name), kernel_name(node),
               node.types.empty() ? "" : " " + node.types,
               node.variant.empty() ? "" : " [" + node.variant + "]",
               is_all_on_cpu ? "" : " on " + node.provider);
    if (!node.unmet.empty()) fmt::print("    not met: {}\n", node.unmet);
  }
  if (!is_all_on_cpu) {
    std::string placement;
    for (const auto& [provider, count] : counts)
      append_item(placement, text(count, " on ", provider));
    return fmt::print("\nPlacement: {}\n", placement);
  }
  fmt::print("\nArena: {}\n", report.arena_bytes
                                  ? text(*report.arena_bytes, " bytes")
                                  : "depends on the inputs; give them with --shape or --input");
}

void print_json(const Report& report) {
  const auto values = [](const std::vector<ValueInfo>& infos) {
    Json list = Json::array();
    for (const ValueInfo& info : infos) {
      Json shape = info.dimensions ? Json::array() : Json{};
      for (const Dimension& dim : info.dimensions.value_or(std::vector<Dimension>{})) {
        shape.push_back(dim.is_fixed()     ? Json(dim.size)
                        : dim.name.empty() ? Json{}
                                           : Json(dim.name));
      }
      list.push_back({{"name", info.name}, {"type", text(info.type)}, {"shape", shape}});
    }
    return list;
  };
  Json json{{"ir_version", report.ir_version},
            {"opsets", Json::object()},
            {"inputs", values(report.inputs)},
            {"outputs", values(report.outputs)},
            {"overridable_initializers", values(report.overridable)},
            {"constant_initializers", values(report.constants)},
            {"nodes", Json::array()},
            {"arena_bytes", report.arena_bytes ? Json(*report.arena_bytes) : Json{}},
            {"unsupported", Json::array()}};
  if (report.packed_settings) json["packed"]["options"] = *report.packed_settings;
  for (const OpsetImport& import : report.opsets) json["opsets"][import.domain] = import.version;
  for (const NodeInfo& node : report.nodes) {
    json["nodes"].push_back({{"name", node.name},
                             {"domain", node.domain},
                             {"op_type", node.op_type},
                             {"provider", node.provider},
                             {"types", node.types},
                             {"variant", node.variant},
                             {"unmet", node.unmet},
                             {"inputs", node.inputs},
                             {"outputs", node.outputs}});
  }
  for (const auto& entry : report.unsupported)
    json["unsupported"].push_back({{"node", entry.node}, {"reason", entry.reason}});
  fmt::print("{}\n", to_text(json));
}

std::string dot_text(std::string_view name) {
  std::string escaped;
  for (const char c : printable(name)) {
    if (c == '"' || c == '\\') escaped += '\\';
    // Graphviz reads "&lt;" as a character.
    escaped += c == '&' ? "&amp;" : std::string(1, c);
  }
  return escaped;
}

// Names appear only inside quoted labels.
void print_dot(const Report& report) {
  std::map<std::string, std::size_t> producers;
  std::size_t count = 0;
  const auto add_vertex = [&](const char* shape, const std::string& label,
                              const std::vector<std::string>& reads) {
    fmt::print("  n{} [shape={}, label=\"{}\"];\n", count, shape, label);
    for (const std::string& name : reads) {
      if (const auto found = producers.find(name); found != producers.end())
        fmt::print("  n{} -> n{};\n", found->second, count);
    }
    return count++;
  };
  const auto label = [](const ValueInfo& value) {
    return dot_text(value.name) + "\\n" + dot_text(describe_type(value));
  };
  fmt::print("digraph model {{\n");
  for (const auto* list : {&report.inputs, &report.overridable}) {
    for (const ValueInfo& input : *list)
      producers[input.name] = add_vertex("ellipse", label(input), {});
  }
  for (const NodeInfo& node : report.nodes) {
    const std::size_t vertex = add_vertex(
        "box",
        text(dot_text(kernel_name(node)), "\\n", dot_text(node.name), "\\n", dot_text(node.variant),
             node.provider == "cpu" ? "" : "\\non " + dot_text(node.provider)),
        node.inputs);
    for (const std::string& output : node.outputs) producers[output] = vertex;
  }
  for (const ValueInfo& output : report.outputs)
    add_vertex("ellipse", label(output), {output.name});
  fmt::print("}}\n");
}

}  // namespace

int inspect(const Host& host, const InspectFlags& flags) {
  const Setup setup{host, flags};
  const Report report = make_report(setup, flags);
  setup.finish();
  (flags.json ? print_json : flags.dot ? print_dot : print_text)(report);
  if (report.unsupported.empty()) return 0;
  std::string list;
  for (const auto& entry : report.unsupported) list += text("\n  ", entry.node, ": ", entry.reason);
  fail("unsupported nodes (", report.unsupported.size(), "):", list);
}

}  // namespace tenon::cli
