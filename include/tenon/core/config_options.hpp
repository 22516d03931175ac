#pragma once

#include <algorithm>
#include <tenon/core/option.hpp>

namespace tenon {

// The values of a session's options. Kernels read them in their constructors, never in a run.
class ConfigOptions {
 public:
  // Sets an option to a value of its own type.
  template <class T, ValueFor<T> Value>
  ConfigOptions& set(const Option<T>& option, Value value) {
    if constexpr (std::same_as<T, std::string_view>) {
      store(option, std::string{value});
    } else {
      store(option, detail::erase_option_value(value));
    }
    return *this;
  }

  // Parses `value` for the option among `known` that has this key or alias. Throws if there is no
  // such option, or if the value does not suit it.
  ConfigOptions& set_text(std::string_view key, std::string_view value,
                          std::span<const OptionInfo* const> known) {
    std::vector<std::string_view> keys;
    for (const OptionInfo* option : known) {
      const OptionAlias& alias = option->alias;
      const bool is_alias = !alias.key.empty() && key == alias.key;
      if (is_alias && !alias.on.empty())
        value = detail::parse_flag(key, value) ? alias.on : alias.off;
      if (is_alias || key == option->key) {
        store(*option, detail::parse_option(*option, value));
        return *this;
      }
      keys.push_back(option->key);
      if (!alias.key.empty()) keys.push_back(alias.key);
    }
    fail("unknown option ", Quoted{key}, ". Did you mean ", Quoted{detail::nearest(key, keys)},
         "?");
  }

  // The option's value, or its default if it is not set. A text value is a view into this object.
  template <class T>
  T operator[](const Option<T>& option) const {
    const detail::OptionValue* value = find(option);
    if constexpr (std::same_as<T, std::string_view>) {
      return value ? std::get<std::string>(*value) : std::get<T>(option.default_value);
    } else if constexpr (std::same_as<T, double>) {
      return value ? std::get<double>(*value) : std::get<double>(option.default_value);
    } else {
      return static_cast<T>(value ? std::get<Index>(*value)
                                  : std::get<Index>(option.default_value));
    }
  }

  // Whether the option has been given a value, even one equal to its default.
  bool is_set(const OptionInfo& option) const { return find(option) != nullptr; }

  // The value as `set_text` would take it.
  std::string as_text(const OptionInfo& option) const {
    const auto spell = [&]<class Value>(const Value& value) {
      if constexpr (std::same_as<Value, Index>) {
        return option.kind == OptionInfo::Kind::choice ? text(option.choices[value]) : text(value);
      } else if constexpr (std::same_as<Value, double>) {
        return option.spelling->write(value);
      } else {
        return text(value);
      }
    };
    const detail::OptionValue* value = find(option);
    return value ? std::visit(spell, *value) : std::visit(spell, option.default_value);
  }

 private:
  struct Entry {
    std::string key;
    detail::OptionValue value;
  };

  const detail::OptionValue* find(const OptionInfo& option) const {
    for (const Entry& entry : entries_) {
      if (entry.key == option.key) return &entry.value;
    }
    return nullptr;
  }

  void store(const OptionInfo& option, detail::OptionValue value) {
    if (const Index* number = std::get_if<Index>(&value)) {
      const bool is_choice = option.kind == OptionInfo::Kind::choice;
      if (*number < 0) fail("option ", option.key, " takes 0 or more; found ", *number);
      if (is_choice && *number >= std::ssize(option.choices)) {
        fail("option ", option.key, " has no value numbered ", *number);
      }
    }
    std::erase_if(entries_, [&](const Entry& entry) { return entry.key == option.key; });
    entries_.push_back({std::string{option.key}, std::move(value)});
  }

  std::vector<Entry> entries_;
};

}  // namespace tenon
