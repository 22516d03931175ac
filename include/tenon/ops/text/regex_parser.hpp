// RE2's syntax, compiled to an automaton. Unicode classes such as \p{Greek} are refused.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <tenon/core/budget.hpp>
#include <tenon/ops/text/utf8.hpp>
#include <vector>

namespace tenon::ops::inline TENON_ABI::detail {

// A state of the automaton. Its successor is the next state, unless it forks or jumps.
struct RegexState {
  enum class Kind : std::uint8_t {
    characters,
    fork,
    jump,
    text_start,
    text_end,
    line_start,
    line_end,
    word_edge,
    no_word_edge
  };
  using Ranges = std::vector<std::pair<char32_t, char32_t>>;

  Kind kind;
  Index distance = 0;
  Ranges ranges{};
  bool negated = false;
  bool any_case = false;
};

using RegexStates = std::vector<RegexState>;

class RegexParser {
 public:
  static RegexStates compile(std::string_view pattern) {
    RegexParser parser{pattern};
    RegexStates states = parser.alternatives({}, 0);
    if (!parser.rest_.empty()) parser.refuse("an unopened parenthesis");
    return states;
  }

 private:
  using Kind = RegexState::Kind;
  using Ranges = RegexState::Ranges;

  static constexpr int deepest = 100;
  static constexpr std::size_t most_states = 100000;
  static constexpr char32_t last_character = 0x10ffff;

  struct Flags {
    bool any_case = false;
    bool lines = false;
    bool dot_is_all = false;
  };

  explicit RegexParser(std::string_view pattern) : pattern_{pattern}, rest_{pattern} {}

  [[noreturn]] void refuse(std::string_view fault) const {
    fail("pattern ", Quoted{pattern_}, " has ", fault, " before position ",
         pattern_.size() - rest_.size());
  }

  bool take(std::string_view start) {
    const bool found = rest_.starts_with(start);
    if (found) rest_.remove_prefix(start.size());
    return found;
  }

  char32_t next() {
    if (rest_.empty()) refuse("an unfinished item");
    return take_character(rest_);
  }

  // Every copy counts as memory, since each open group holds some and a class may be of any size.
  void append(RegexStates& states, const RegexStates& more) {
    if (states.size() + more.size() > most_states) refuse("too many states");
    for (const RegexState& state : more)
      copied_bytes_ += static_cast<Index>(sizeof state + std::span{state.ranges}.size_bytes());
    check_memory(copied_bytes_, 1);
    tenon::detail::Budget::throw_if_stopped();
    states.insert(states.end(), more.begin(), more.end());
  }

  // NOLINTBEGIN(misc-no-recursion): the depth is limited
  RegexStates alternatives(Flags flags, int depth) {
    if (depth > deepest) refuse("groups nested too deeply");
    RegexStates states;
    std::vector<Index> exits;
    for (bool more = true; more;) {
      RegexStates branch;
      while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')')
        append(branch, repeated(item(flags, depth)));
      more = take("|");
      if (more) states.push_back({Kind::fork, std::ssize(branch) + 2});
      append(states, branch);
      if (more) exits.push_back(std::ssize(states));
      if (more) states.push_back({Kind::jump});
    }
    for (const Index exit : exits) states[exit].distance = std::ssize(states) - exit;
    return states;
  }

  RegexStates group(Flags& flags, int depth) {
    Flags inner = flags;
    if (rest_.starts_with("?<=") || rest_.starts_with("?<!")) refuse("a look-behind");
    if (take("?P<") || take("?<")) {
      while (next() != '>') {
      }
    } else if (take("?")) {
      for (bool on = true; !take(":");) {
        if (take(")")) return flags = inner, RegexStates{};
        switch (next()) {
          case '-': on = false; break;
          case 'i': inner.any_case = on; break;
          case 'm': inner.lines = on; break;
          case 's': inner.dot_is_all = on; break;
          case 'U': break;
          default: refuse("an unsupported group");
        }
      }
    }
    RegexStates states = alternatives(inner, depth + 1);
    if (!take(")")) refuse("an unclosed parenthesis");
    return states;
  }

  RegexStates item(Flags& flags, int depth) {
    if (take("(")) return group(flags, depth);
    if (take("^")) return {{flags.lines ? Kind::line_start : Kind::text_start}};
    if (take("$")) return {{flags.lines ? Kind::line_end : Kind::text_end}};
    for (const auto& [spelling, kind] : {std::pair{"\\A", Kind::text_start},
                                         {"\\z", Kind::text_end},
                                         {"\\b", Kind::word_edge},
                                         {"\\B", Kind::no_word_edge}}) {
      if (take(spelling)) return {{kind}};
    }
    if (take("."))
      return {{Kind::characters, 0, flags.dot_is_all ? Ranges{} : Ranges{{'\n', '\n'}}, true}};
    if (take("*") || take("+") || take("?")) refuse("nothing to repeat");
    RegexState state{.kind = Kind::characters, .any_case = flags.any_case};
    if (take("\\Q")) {
      const std::size_t end = std::min(rest_.find("\\E"), rest_.size());
      std::string_view quoted = rest_.substr(0, end);
      rest_.remove_prefix(std::min(end + 2, rest_.size()));
      RegexStates states;
      while (!quoted.empty()) {
        const char32_t character = take_character(quoted);
        state.ranges = {{character, character}};
        // A repeat is of the last character alone.
        append(states, quoted.empty() ? repeated({state}) : RegexStates{state});
      }
      return states;
    }
    if (take("[")) {
      state.negated = take("^");
      for (bool first = true; first || !take("]"); first = false) add_member(state.ranges, true);
    } else {
      add_member(state.ranges, false);
    }
    return {state};
  }
  // NOLINTEND(misc-no-recursion)

  // For a whole match, it makes no difference whether a repeat is greedy.
  RegexStates repeated(const RegexStates& once) {
    const auto bounds = take("*")   ? std::pair{0, -1}
                        : take("+") ? std::pair{1, -1}
                        : take("?") ? std::pair{0, 1}
                                    : counted();
    if (!bounds) return once;
    take("?");
    const auto [least, most] = *bounds;
    RegexStates states;
    for (int i = 0; i < (most < 0 ? least + 1 : most); ++i) {
      if (i >= least) states.push_back({Kind::fork, std::ssize(once) + (most < 0 ? 2 : 1)});
      append(states, once);
    }
    if (most < 0) states.push_back({Kind::jump, -std::ssize(once) - 1});
    return states;
  }

  // A brace that starts no count is a plain character.
  std::optional<std::pair<int, int>> counted() {
    const std::string_view start = rest_;
    const int least = take("{") ? number(10, 9) : -1;
    const int most = least >= 0 && take(",") ? number(10, 9) : least;
    if (least < 0 || !take("}")) return rest_ = start, std::nullopt;
    if (std::max(least, most) > 1000 || (most >= 0 && most < least)) refuse("a bad repeat count");
    return std::pair{least, most};
  }

  // -1 if there is no digit.
  int number(int base, int most_digits) {
    int value = -1;
    for (; most_digits > 0 && !rest_.empty(); --most_digits, rest_.remove_prefix(1)) {
      const std::size_t digit = std::string_view{"0123456789abcdef"}.substr(0, base).find(
          static_cast<char>(rest_[0] > '9' ? rest_[0] | 0x20 : rest_[0]));
      if (digit == std::string_view::npos) break;
      value = std::max(value, 0) * base + static_cast<int>(digit);
    }
    return value;
  }

  void add_member(Ranges& ranges, bool in_brackets) {
    using namespace std::string_view_literals;
    // Each class is the two ends of each of its ranges, in ascending order.
    constexpr std::array<std::pair<std::string_view, std::string_view>, 17> classes{
        {{"d", "09"},
         {"s", "\t\n\f\r  "},
         {"w", "09AZ__az"},
         {"alnum", "09AZaz"},
         {"alpha", "AZaz"},
         {"ascii", "\0\x7f"sv},
         {"blank", "\t\t  "},
         {"cntrl", "\0\x1f\x7f\x7f"sv},
         {"digit", "09"},
         {"graph", "!~"},
         {"lower", "az"},
         {"print", " ~"},
         {"punct", "!/:@[`{~"},
         {"space", "\t\r  "},
         {"upper", "AZ"},
         {"word", "09AZ__az"},
         {"xdigit", "09AFaf"}}};
    for (const auto& [name, ends] : classes) {
      if (rest_.empty() || (rest_[0] != '\\' && rest_[0] != '[') ||
          (name.size() > 1 && !in_brackets))
        break;
      for (const bool negated : {false, true}) {
        const std::string letter(1, static_cast<char>(negated ? name[0] - 0x20 : name[0]));
        if (take(name.size() == 1 ? "\\" + letter : text(negated ? "[:^" : "[:", name, ":]")))
          return add_class(ranges, ends, negated);
      }
    }
    const char32_t low = literal();
    const char32_t high = in_brackets && !rest_.starts_with("-]") && take("-") ? literal() : low;
    if (high < low) refuse("a backward range");
    ranges.emplace_back(low, high);
  }

  static void add_class(Ranges& ranges, std::string_view ends, bool negated) {
    char32_t start = 0;
    for (std::size_t i = 0; i < ends.size(); i += 2) {
      const char32_t low = static_cast<unsigned char>(ends[i]);
      const char32_t high = static_cast<unsigned char>(ends[i + 1]);
      if (!negated || low > 0) ranges.emplace_back(negated ? start : low, negated ? low - 1 : high);
      start = high + 1;
    }
    if (negated) ranges.emplace_back(start, last_character);
  }

  char32_t literal() {
    if (!take("\\")) return next();
    const bool braced = take("x{");
    if (braced || take("x")) {
      const int code = number(16, braced ? 6 : 2);
      if (code < 0 || (braced && !take("}"))) refuse("a bad character code");
      return code;
    }
    // One digit other than zero would be a back-reference.
    const std::string_view start = rest_;
    if (const int code = number(8, 3); code == 0 || start.size() - rest_.size() > 1) return code;
    rest_ = start;
    const char32_t character = next();
    if (const std::size_t found = std::u32string_view{U"afnrtv"}.find(character);
        found != std::u32string_view::npos)
      return U"\a\f\n\r\t\v"[found];
    if (character > 0x7f || (character >= '0' && character <= '9') ||
        ((character | 0x20) >= 'a' && (character | 0x20) <= 'z'))
      refuse("an unsupported escape");
    return character;
  }

  std::string_view pattern_;
  std::string_view rest_;
  Index copied_bytes_ = 0;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
