// The pieces of a graph that an operator can stand for, written as expressions:
//
//   static constexpr auto fuses = patterns(schema, "Mul(X, Sigmoid(Mul(X, alpha)))");
//
// docs/kernels.md gives the grammar. The compiler parses them.
#pragma once

#include <algorithm>
#include <array>
#include <tenon/kernel/onnx_names.hpp>
#include <tenon/kernel/schema.hpp>

namespace tenon {
namespace detail {

struct PatternTerm {
  enum class Kind : std::uint8_t {
    node,                // `name` is its operator; its attributes and arguments follow
    input,               // any value of rank `number` or more, which becomes input `index`
    number,              // a scalar constant equal to `number`
    scalar_attribute,    // any scalar constant, which becomes attribute `index`
    required_attribute,  // the node's attribute `name` equals `number`
    copied_attribute,    // the node's attribute `name`, if it has it, becomes attribute `index`
    wildcard,            // any value, or an omitted input
    ignored_attribute,   // the node may have the attribute `name`, with any value
    choice,              // any one of the terms that follow
    definition,          // names the term that follows; a match sets attribute `index`, if not -1
    reference,           // the value of the definition at position `index`
  };

  Kind kind = Kind::node;
  std::string_view name{};
  double number = 0;
  int index = 0;
  bool shared = false;   // a node that others may read too
  std::uint8_t end = 0;  // the position after this term's last part
};

// Each term comes before its parts.
struct Pattern {
  std::array<PatternTerm, 64> terms{};
  std::uint8_t size = 0;
  std::uint8_t root = 0;
};

// Not constexpr: reaching it stops the compilation, and the message shows in the trace.
inline void pattern_is_malformed(const char* /*why*/) {}

class PatternParser {
 public:
  constexpr PatternParser(const Schema& schema, std::string_view source)
      : schema_{schema}, rest_{source} {}

  constexpr Pattern parse() {
    while (rest_.find(';') != std::string_view::npos) definition();
    pattern_.root = pattern_.size;
    expression();
    if (peek() != '\0') pattern_is_malformed("text follows the expression");
    const auto is_node = [](const PatternTerm& one) { return one.kind == node; };
    if (std::none_of(pattern_.terms.begin(), pattern_.terms.begin() + pattern_.size, is_node))
      pattern_is_malformed("it names no operator");
    for (int i = 0; i < std::ssize(schema_.inputs); ++i) {
      const auto binds = [i](const PatternTerm& one) {
        return one.kind == input && one.index == i;
      };
      if (!schema_.inputs[i].is(Arg::optional) &&
          std::none_of(pattern_.terms.begin(), pattern_.terms.end(), binds))
        pattern_is_malformed("it leaves out a required input");
    }
    return pattern_;
  }

 private:
  using Kind = PatternTerm::Kind;
  static constexpr Kind node = Kind::node;
  static constexpr Kind input = Kind::input;

  static constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

  template <class Row>
  static constexpr int position(std::span<const Row> rows, std::string_view name) {
    for (int i = 0; i < std::ssize(rows); ++i) {
      if (rows[i].name == name) return i;
    }
    return -1;
  }

  constexpr char peek() {
    while (rest_.starts_with(' ') || rest_.starts_with('\n')) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_[0];
  }

  constexpr bool take(char c) {
    if (peek() != c) return false;
    rest_.remove_prefix(1);
    return true;
  }

  constexpr std::string_view word() {
    peek();
    const std::string_view found = rest_.substr(0, rest_.find_first_of("()<>,=|;: \n"));
    if (found.empty()) pattern_is_malformed("a name or a number is missing");
    rest_.remove_prefix(found.size());
    return found;
  }

  constexpr double number() {
    double divisor = take('-') ? -1 : 1;
    double digits = 0;
    bool in_fraction = false;
    for (const char c : word()) {
      if (c == '.' && !in_fraction) {
        in_fraction = true;
        continue;
      }
      if (!is_digit(c)) pattern_is_malformed("a number is digits and at most one point");
      digits = digits * 10 + (c - '0');
      if (in_fraction) divisor *= 10;
    }
    return digits / divisor;
  }

  constexpr int attribute_position(std::string_view name) const {
    const int found = position(schema_.attributes, name);
    if (found < 0) pattern_is_malformed("a name is neither an input nor an attribute");
    return found;
  }

  constexpr void add(PatternTerm term) {
    if (pattern_.size == std::ssize(pattern_.terms)) pattern_is_malformed("it has too many terms");
    term.end = static_cast<std::uint8_t>(pattern_.size + 1);
    pattern_.terms[pattern_.size++] = term;
  }

  constexpr void attributes() {
    do {
      const std::string_view name = word();
      if (!take('=')) {
        add({Kind::copied_attribute, name, 0, attribute_position(name)});
      } else if (take('_')) {
        add({Kind::ignored_attribute, name});
      } else {
        add({Kind::required_attribute, name, number()});
      }
    } while (take(','));
    if (!take('>')) pattern_is_malformed("a '>' is missing");
  }

  constexpr void definition() {
    const std::string_view name = word();
    if (!take('=')) pattern_is_malformed("a '=' is missing");
    const int own = pattern_.size;
    add({Kind::definition, {}, 0, position(schema_.attributes, name)});
    expression();
    if (!take(';')) pattern_is_malformed("a ';' is missing");
    // Named only now, so that it cannot refer to itself.
    pattern_.terms[own].name = name;
    pattern_.terms[own].end = pattern_.size;
  }

  constexpr bool is_at_choice() const {
    int depth = 0;
    for (const char c : rest_) {
      if (depth == 0 && (c == '|' || c == ',' || c == ')' || c == ';')) return c == '|';
      if (c == '(' || c == '<') ++depth;
      if (c == ')' || c == '>') --depth;
    }
    return false;
  }

  constexpr void expression() {
    if (!is_at_choice()) return term();
    const int own = pattern_.size;
    add({Kind::choice});
    do {
      term();
    } while (take('|'));
    pattern_.terms[own].end = pattern_.size;
  }

  constexpr void leaf(std::string_view name) {
    if (name == "_") return add({Kind::wildcard});
    for (int i = 0; i < pattern_.size; ++i) {
      if (pattern_.terms[i].kind == Kind::definition && pattern_.terms[i].name == name)
        return add({Kind::reference, name, 0, i});
    }
    const int found = position(schema_.inputs, name);
    if (found >= 0) return add({input, name, take(':') ? number() : 0, found});
    add({Kind::scalar_attribute, name, 0, attribute_position(name)});
  }

  constexpr void term() {
    if (is_digit(peek()) || peek() == '-') return add({Kind::number, {}, number()});
    std::string_view name = word();
    const bool shared = name == "shared";
    if (shared) name = word();
    if (peek() != '(' && peek() != '<') return leaf(name);
    if (name.find('.') == std::string_view::npos && !is_onnx_operator(name))
      pattern_is_malformed("ONNX has no such operator; write another with its domain and a dot");
    const int own = pattern_.size;
    add({node, name, 0, 0, shared});
    if (take('<')) attributes();
    if (!take('(')) pattern_is_malformed("a '(' is missing");
    do {
      expression();
    } while (take(','));
    if (!take(')')) pattern_is_malformed("a ')' is missing");
    pattern_.terms[own].end = pattern_.size;
  }

  Schema schema_;
  std::string_view rest_;
  Pattern pattern_;
};

}  // namespace detail

// Parses the expressions for an operator's `fuses` member. A session puts the operator in place of
// any nodes that match one. docs/kernels.md gives the grammar.
template <class SchemaTable, std::convertible_to<std::string_view>... Sources>
consteval std::array<detail::Pattern, sizeof...(Sources)> patterns(const SchemaTable& schema,
                                                                   const Sources&... sources) {
  return {detail::PatternParser{schema.view(), sources}.parse()...};
}

}  // namespace tenon
