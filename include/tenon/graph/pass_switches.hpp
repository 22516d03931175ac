// Which passes `graph.optimize` and `graph.disable_passes` leave on.
#pragma once

#include <tenon/core/config_options.hpp>
#include <tenon/core/options.hpp>

namespace tenon::detail {

class PassSwitches {
 public:
  explicit PassSwitches(const ConfigOptions& config) : level_{config[options::optimize]} {
    for (std::string_view list = config[options::disable_passes]; !list.empty();) {
      const std::string_view name = list.substr(0, list.find_first_of(",; "));
      list.remove_prefix(std::min(list.size(), name.size() + 1));
      if (!name.empty()) disabled_.push_back(name);
    }
  }

  void expect_among(std::span<const std::string_view> known) const {
    for (const std::string_view name : disabled_)
      parse_choice(options::disable_passes.key, name, known);
  }

  bool disables(std::string_view name) const {
    return std::find(disabled_.begin(), disabled_.end(), name) != disabled_.end();
  }

  // A `basic` pass leaves only standard operators.
  bool allow(std::string_view name, Optimize level = Optimize::all) const {
    return (level_ == Optimize::all || level_ == level) && !disables(name);
  }

 private:
  Optimize level_;
  std::vector<std::string_view> disabled_;
};

}  // namespace tenon::detail
