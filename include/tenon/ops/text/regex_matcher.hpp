#pragma once

#include <tenon/ops/text/regex_parser.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Follows all the automaton's paths at once, so the time of one match is linear in the text.
class RegexMatcher {
 public:
  explicit RegexMatcher(const RegexStates& states) : states_{states}, seen_(states.size() + 1) {}

  bool operator()(std::string_view whole) { return longest(whole, none) == whole.size(); }

  // The longest of the leftmost matches that start at `from` or later, as a view of `text`.
  std::optional<std::string_view> search(std::string_view text, std::size_t from) {
    // Only ASCII characters matter to what may follow, so one byte tells enough.
    for (std::string_view rest = text.substr(from);; take_character(rest)) {
      const std::size_t at = text.size() - rest.size();
      if (const auto length =
              longest(rest, at == 0 ? none : static_cast<unsigned char>(text[at - 1])))
        return rest.substr(0, *length);
      if (rest.empty()) return {};
    }
  }

 private:
  static constexpr char32_t none = 0xffffffff;

  static bool is_letter(char32_t c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
  static bool is_in_word(char32_t c) { return is_letter(c) || c == '_' || (c >= '0' && c <= '9'); }

  // Only ASCII letters have another case here.
  static bool holds(const RegexState& state, char32_t before, char32_t after) {
    using enum RegexState::Kind;
    switch (state.kind) {
      case characters: break;
      case text_start: return before == none;
      case text_end: return after == none;
      case line_start: return before == none || before == '\n';
      case line_end: return after == none || after == '\n';
      case word_edge: return is_in_word(before) != is_in_word(after);
      case no_word_edge: return is_in_word(before) == is_in_word(after);
      default: return state.kind == fork;
    }
    const char32_t other = state.any_case && is_letter(after) ? after ^ 0x20 : after;
    return state.negated !=
           std::any_of(state.ranges.begin(), state.ranges.end(), [&](const auto& range) {
             return std::clamp(after, range.first, range.second) == after ||
                    std::clamp(other, range.first, range.second) == other;
           });
  }

  // How many bytes the longest match at the start of `text` has.
  std::optional<std::size_t> longest(std::string_view text, char32_t before) {
    std::optional<std::size_t> found;
    pending_ = {0};
    for (std::string_view rest = text; !pending_.empty();) {
      const std::size_t length = text.size() - rest.size();
      const char32_t after = rest.empty() ? none : take_character(rest);
      advance(before, after);
      if (seen_.back() == step_) found = length;
      if (after == none) break;
      before = after;
    }
    return found;
  }

  // Leaves pending the states that are reached by reading `after`.
  void advance(char32_t before, char32_t after) {
    if (++step_ % 64 == 0) tenon::detail::Budget::throw_if_stopped();
    reached_.clear();
    while (!pending_.empty()) {
      const Index at = pending_.back();
      pending_.pop_back();
      if (std::exchange(seen_[at], step_) == step_ || at == std::ssize(states_)) continue;
      const RegexState& state = states_[at];
      if (state.distance != 0) pending_.push_back(at + state.distance);
      if (holds(state, before, after))
        (state.kind == RegexState::Kind::characters ? reached_ : pending_).push_back(at + 1);
    }
    std::swap(pending_, reached_);
  }

  const RegexStates& states_;
  std::vector<Index> seen_;  // the last step at which each state was reached
  Index step_ = 0;
  std::vector<Index> pending_;
  std::vector<Index> reached_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
