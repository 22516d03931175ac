// What this program holds: `tenon ops` and `tenon options`.
#include <fmt/core.h>

#include <tenon/codegen/needed_kernels.hpp>
#include <tenon/core/output_file.hpp>
#include <tenon/kernel/kernel_match.hpp>

#include "json.hpp"
#include "setup.hpp"

namespace tenon::cli {
namespace {

std::string describe_values(const OptionInfo& option) {
  std::string names;
  for (const std::string_view name : option.choices) append_item(names, name, "|");
  switch (option.kind) {
    case OptionInfo::Kind::choice: return names;
    case OptionInfo::Kind::flag: return "0|1";
    case OptionInfo::Kind::count: return "COUNT";
    case OptionInfo::Kind::size: return "SIZE";
    case OptionInfo::Kind::real: return "NUMBER";
    case OptionInfo::Kind::text: break;
  }
  return "TEXT";
}

bool can_cast(const KernelTable& kernels, DataType from, DataType to) {
  return static_cast<bool>(detail::match_kernel(
      kernels, {"", "Cast", FunctionBuilder::opset, {&from, 1}, {{"to", to}}}));
}

// The types that a constraint's kernels serve, and those that run with casts around the node.
TypeSet runnable_types(const KernelTable& kernels, const detail::OperatorEntry& entry,
                       std::size_t constraint) {
  const TypeSet& allowed = entry.schema.constraints[constraint].allowed;
  TypeSet found = entry.served[constraint].types;
  for (int i = 0; i < allowed.size() && entry.schema.name != "Cast"; ++i) {
    const DataType wide =
        detail::computed_as(allowed[i], entry.served[constraint].types, entry.schema);
    if (wide.defined() && can_cast(kernels, allowed[i], wide) &&
        can_cast(kernels, wide, allowed[i]))
      found = found.with(allowed[i]);
  }
  return found;
}

Json describe_parameters(const KernelTable& kernels, const detail::OperatorEntry& entry,
                         std::span<const Parameter> parameters) {
  Json all = Json::array();
  for (const Parameter& parameter : parameters) {
    TypeSet runnable = parameter.constraint >= 0
                           ? runnable_types(kernels, entry, parameter.constraint)
                           : entry.types_at(parameter);
    if (parameter.is(Arg::converted)) runnable = detail::convertible_types(entry.schema, parameter);
    if (parameter.is(Arg::sequence)) runnable = runnable.inside(Container::sequence);
    Json types = Json::array();
    for (int i = 0; i < runnable.size(); ++i) types.push_back(text(runnable[i]));
    all.push_back({{"name", parameter.name},
                   {"optional", parameter.is(Arg::optional)},
                   {"variadic", parameter.is(Arg::variadic)},
                   {"types", types}});
  }
  return all;
}

int print_schemas(const KernelTable& kernels) {
  Json all = Json::array();
  for (const detail::OperatorEntry* entry : kernels.entries()) {
    const Schema& schema = entry->schema;
    Json attributes = Json::array();
    for (const AttributeSpec& spec : schema.attributes)
      attributes.push_back(
          {{"name", spec.name}, {"type", text(spec.type)}, {"required", spec.required}});
    all.push_back({{"domain", schema.domain},
                   {"name", schema.name},
                   {"first_opset", schema.opsets.first},
                   {"last_opset", schema.opsets.last},
                   {"function", entry->expand != nullptr},
                   {"inputs", describe_parameters(kernels, *entry, schema.inputs)},
                   {"outputs", describe_parameters(kernels, *entry, schema.outputs)},
                   {"attributes", attributes}});
  }
  fmt::print("{}\n", to_text(all));
  return 0;
}

int list_needed_kernels(const Host& host, const OpsFlags& flags) {
  detail::NeededKernels needed;
  for (const std::string& name : flags.models) {
    const std::filesystem::path path = detail::path_from_utf8(name);
    const ModelFlags one{ModelFile::open(path), flags.session, {}};
    const Setup setup{host, one};
    Graph graph = setup.load(one.model);
    detail::naming_file(path, [&] { needed.add(std::move(graph), host.kernels, setup.config()); });
  }
  const std::string list = needed.list(host.sources);
  if (flags.output.empty()) {
    fmt::print("{}", list);
  } else {
    detail::write_file(
        flags.output,
        detail::FileKind::starting_with("an operator list", detail::NeededKernels::first_words),
        {list});
  }
  return 0;
}

}  // namespace

int list_operators(const Host& host, const OpsFlags& flags) {
  if (!flags.models.empty()) return list_needed_kernels(host, flags);
  const KernelTable& kernels = host.kernels;
  if (flags.json) return print_schemas(kernels);
  const bool markdown = flags.markdown;
  if (markdown) fmt::print("| Operator | Opsets | Types |\n|---|---|---|\n");
  for (const detail::OperatorEntry* entry : kernels.entries()) {
    const Schema& schema = entry->schema;
    const std::string name = text(schema.domain, schema.domain.empty() ? "" : ".", schema.name);
    const std::string opsets = text(schema.opsets.first, "-", schema.opsets.last);
    std::string types;
    for (std::size_t i = 0; i < entry->served.size(); ++i)
      append_item(types,
                  text(schema.constraints[i].name, " in ", runnable_types(kernels, *entry, i)),
                  "; ");
    if (entry->expand != nullptr) types += " (a function)";
    fmt::print(fmt::runtime(markdown ? "| {} | {} | {} |\n" : "{:30} {:6} {}\n"), name, opsets,
               types);
  }
  if (markdown) return 0;
  std::string built;
  for (std::size_t i = 0; i < detail::isa_names.size(); ++i) {
    if (kernels.isas().contains(static_cast<Isa>(i))) append_item(built, detail::isa_names[i]);
  }
  std::string providers = "cpu";
  for (const ProviderKind& kind : host.providers) append_item(providers, kind.name);
  fmt::print("\nProviders: {}\nInstruction sets: {}; this processor uses {}\n", providers, built,
             text(kernels.isas().select().isa));
  return 0;
}

int list_options(const Host& host) {
  const KernelTable& kernels = host.kernels;
  const ConfigOptions defaults = kernels.with_pins({});
  for (const OptionInfo* option : kernels.options()) {
    const std::string value = defaults.as_text(*option);
    fmt::print("{}={} ({} {})\n    {}\n", option->key, describe_values(*option),
               kernels.is_pinned(*option) ? "pinned to" : "default", value.empty() ? "none" : value,
               option->help);
    if (!option->alias.key.empty()) fmt::print("    Also accepted: {}\n", option->alias.key);
  }
  for (const ProviderKind& kind : host.providers) {
    fmt::print("\nFor --provider-option, with --provider {}:\n", kind.name);
    for (const OptionInfo* option : kind.options) {
      const std::string value = ConfigOptions{}.as_text(*option);
      fmt::print("  {}={} (default {})\n    {}\n", option->key, describe_values(*option),
                 value.empty() ? "none" : value, option->help);
    }
  }
  return 0;
}

}  // namespace tenon::cli
