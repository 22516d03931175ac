#pragma once

#include <memory>
#include <tenon/core/error.hpp>
#include <vector>

namespace tenon {

// Thrown when the engine has no kernel for some of a graph's nodes, or they break their schemas.
class UnsupportedNodes : public Error {
 public:
  // One node that cannot run, and why.
  struct Entry {
    std::string node;
    std::string reason;
  };

  explicit UnsupportedNodes(std::vector<Entry> entries)
      : Error{ErrorCode::unsupported, summary(entries)},
        entries_{std::make_shared<std::vector<Entry>>(std::move(entries))} {}

  // Every such node. The message lists only the first few.
  const std::vector<Entry>& entries() const { return *entries_; }

 private:
  static std::string summary(const std::vector<Entry>& entries) {
    constexpr std::size_t most_shown = 20;
    if (entries.size() == 1) return text(entries[0].node, ": ", entries[0].reason);
    std::string message = text(entries.size(), " nodes cannot run:");
    for (std::size_t i = 0; i < entries.size() && i < most_shown; ++i) {
      message += text("\n  ", entries[i].node, ": ", entries[i].reason);
    }
    if (entries.size() > most_shown)
      message += text("\n  and ", entries.size() - most_shown, " more");
    return message;
  }

  std::shared_ptr<const std::vector<Entry>> entries_;  // shared, so that copying cannot throw
};

}  // namespace tenon
