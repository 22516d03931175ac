// Finds the smallest set of kernels that runs some models exactly as a larger engine does.
#pragma once

#include <map>
#include <set>
#include <tenon/codegen/cpp_text.hpp>
#include <tenon/core/memory_limit.hpp>
#include <tenon/graph/pipeline.hpp>

namespace tenon::detail {

class NeededKernels {
 public:
  static constexpr std::string_view first_words = "# tenon operator list";

  // Records each kernel that the pipeline asks for, including those that folding, fusions and
  // subgraphs need.
  void add(Graph graph, KernelTable table, const ConfigOptions& config) {
    const auto note = [&](const OperatorEntry& entry, Index opset, const TypeBinding& binding) {
      Need& need = needs_[&entry];
      need.opset = std::max(need.opset, opset);
      for (std::size_t i = 0; i < entry.served.size(); ++i)
        need.types = need.types.with(binding.bound[i]);
    };
    const MatchWatcher watcher{note};
    table.watch(&watcher);
    const KernelEnvironment environment = environment_of(table, config);
    const Budget budget{memory_limit(environment.config)};
    rehearse_pipeline(std::move(graph), {table, environment});
  }

  // One entry for `tenon_add_engine` on each line.
  std::string list(std::span<const OperatorSource> sources) const {
    std::set<std::string> lines;
    for (const auto& [entry, need] : needs_) {
      const OperatorName name = cpp_operator(sources, entry->schema, need.opset);
      std::string line =
          text("Only<", name.has_revisions ? text("AtOpset<", name.spelling, ", ", need.opset, ">")
                                           : name.spelling);
      for (int i = 0; i < need.types.size(); ++i) line += ", " + cpp_type(need.types[i]);
      lines.insert(line + ">\n");
    }
    std::string all = text(first_words, ", version 1\n");
    for (const std::string& line : lines) all += line;
    return all;
  }

 private:
  struct Need {
    Index opset = 0;
    TypeSet types;
  };

  std::map<const OperatorEntry*, Need> needs_;
};

}  // namespace tenon::detail
