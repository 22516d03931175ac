// Operators, providers and passes from a shared library that `tenon_add_plugin` has built.
#pragma once

#include <algorithm>
#include <string>
#include <tenon/core/budget.hpp>
#include <tenon/graph/editor.hpp>
#include <tenon/kernel/kernel_table.hpp>
#include <tenon/runtime/provider_choice.hpp>
#include <vector>

namespace tenon {

// The operators, providers and passes of a loaded plug-in, for `SessionBuilder::plugin`. Its
// library stays loaded until the program ends.
struct Plugin {
  std::string file;
  KernelTable kernels{{}, {}, {}};
  std::vector<ProviderKind> providers{};
  std::vector<Pass> passes{};
};

// Loads a shared library that `tenon_add_plugin` has built. A file built for another release of
// tenon is refused before any of its code runs. Link tenon::plugins to use this.
Plugin load_plugin(const std::string& file);

namespace detail {

// Tells apart the builds of tenon that cannot call each other.
const char* plugin_release();

// What a plug-in exports as `tenon_describe_plugin`. It returns false if another copy of tenon has
// already loaded the plug-in.
using DescribePlugin = bool(Budget::Slot, Plugin*);

// Checks for overlapping kernels at run time, since the two engines were compiled separately.
inline void add_kernels(KernelTable& table, const KernelTable& more) {
  std::vector<const OperatorEntry*> added;
  for (const OperatorEntry* ours : more.entries()) {
    const KernelTable::Entries others = table.find(ours->schema.domain, ours->schema.name);
    if (std::find(others.begin(), others.end(), ours) != others.end()) continue;
    for (const OperatorEntry* other : others) {
      if (ours->replaces == other->replaces && overlap(*ours, *other))
        fail("two kernels of operator ", ours->schema.name,
             " overlap in version and types; to override one, list yours as Replace<Yours>");
    }
    added.push_back(ours);
  }
  table.add(added);
}

// Adding a plug-in again changes nothing.
inline void add_plugin(const Plugin& plugin, KernelTable& table,
                       std::vector<ProviderKind>& providers, std::vector<Pass>& passes) {
  try {
    for (std::size_t i = 0; i < isa_names.size() && !plugin.kernels.entries().empty(); ++i) {
      if (table.isas().contains(static_cast<Isa>(i)) &&
          !plugin.kernels.isas().contains(static_cast<Isa>(i)))
        fail("this program has the instruction set ", isa_names[i],
             ", so the plug-in's ISAS must include it");
    }
    add_kernels(table, plugin.kernels);
    for (const ProviderKind& kind : plugin.providers) {
      const auto same =
          std::find_if(providers.begin(), providers.end(),
                       [&](const ProviderKind& other) { return other.name == kind.name; });
      if (same == providers.end()) {
        providers.push_back(kind);
      } else if (same->choose != kind.choose) {
        fail("there is a provider ", Quoted{kind.name}, " already");
      }
    }
  } catch (...) {
    rethrow_in(text("plug-in ", printable(plugin.file)));
  }
  for (const Pass& pass : plugin.passes) {
    std::erase_if(passes, [&](const Pass& other) { return other.name == pass.name; });
    passes.push_back(pass);
  }
}

}  // namespace detail

}  // namespace tenon
