#pragma once

#include <algorithm>
#include <tenon/kernel/operator_entry.hpp>

namespace tenon {
namespace detail {
using MatchWatcher = FunctionRef<void(const OperatorEntry&, Index opset, const TypeBinding&)>;
}

// What an engine holds, in the form that a session reads. It refers only to static data.
class KernelTable {
 public:
  using Entries = std::span<const detail::OperatorEntry* const>;

  // Where two parts have a kernel for the same node, the earlier part's is used.
  KernelTable(std::initializer_list<Entries> parts, std::span<const detail::PinnedValue> pins,
              detail::IsaSet isas)
      : pins_{pins}, isas_{isas} {
    for (const Entries part : parts) add(part);
  }

  // Adds more operators. They come after those already there, unless they are listed with
  // `Replace`.
  void add(Entries part) {
    for (const detail::OperatorEntry* entry : part) insert(entry);
  }

  // The instruction sets that the kernels are compiled for.
  detail::IsaSet isas() const { return isas_; }

  // Calls `watcher` for each kernel that is matched from now on. It must outlive the table and its
  // copies.
  void watch(const detail::MatchWatcher* watcher) { watcher_ = watcher; }
  const detail::MatchWatcher* watcher() const { return watcher_; }

  // Every operator, sorted by domain and name. Within one operator, replacements come first.
  Entries entries() const { return entries_; }

  // The entries of one operator, for all of its opsets. The domain is empty for ONNX's own.
  Entries find(std::string_view domain, std::string_view name) const {
    const auto first =
        std::partition_point(entries_.begin(), entries_.end(), [&](const auto* entry) {
          return key(*entry) < std::pair{domain, name};
        });
    const auto last = std::find_if(first, entries_.end(), [&](const auto* entry) {
      return key(*entry) != std::pair{domain, name};
    });
    return {first, last};
  }

  // The built-in options and those of the engine's operators.
  std::vector<const OptionInfo*> options() const {
    std::vector<const OptionInfo*> all{options::built_in.begin(), options::built_in.end()};
    for (const detail::OperatorEntry* entry : entries_) {
      for (const OptionInfo* option : entry->options) {
        // A plug-in has copies of its own, so options are told apart by key.
        const auto is_same = [&](const OptionInfo* other) { return other->key == option->key; };
        if (std::none_of(all.begin(), all.end(), is_same)) all.push_back(option);
      }
    }
    return all;
  }

  // Whether the engine fixes this option at compile time.
  bool is_pinned(const OptionInfo& option) const {
    return std::any_of(pins_.begin(), pins_.end(),
                       [&](const auto& pin) { return pin.option->key == option.key; });
  }

  // `config` with the pinned options set. Throws if one is already set to another value.
  ConfigOptions with_pins(const ConfigOptions& config) const {
    ConfigOptions result = config;
    for (const detail::PinnedValue& pin : pins_) {
      pin.apply(result);
      const OptionInfo& option = *pin.option;
      if (config.is_set(option) && config.as_text(option) != result.as_text(option)) {
        fail("this engine pins ", option.key, " to ", result.as_text(option),
             ", so it cannot be set to ", config.as_text(option));
      }
    }
    return result;
  }

 private:
  static std::pair<std::string_view, std::string_view> key(const detail::OperatorEntry& entry) {
    return {entry.schema.domain, entry.schema.name};
  }

  void insert(const detail::OperatorEntry* entry) {
    if (entry->kernels.empty()) return;
    const auto place =
        std::partition_point(entries_.begin(), entries_.end(), [&](const auto* other) {
          return key(*other) < key(*entry) || (key(*other) == key(*entry) && !entry->replaces);
        });
    entries_.insert(place, entry);
  }

  std::vector<const detail::OperatorEntry*> entries_;
  std::span<const detail::PinnedValue> pins_;
  detail::IsaSet isas_;
  const detail::MatchWatcher* watcher_ = nullptr;
};

namespace detail {

// One entry of a `tenon_add_engine` list, which is how generated code names its kernels.
struct OperatorSource {
  std::string_view spelling;  // a C++ type, as seen from namespace tenon::ops
  std::string_view headers;   // separated by semicolons
  KernelTable::Entries entries;
};

}  // namespace detail

}  // namespace tenon
