#pragma once

#include <tenon/ops/microsoft/ms_schema.hpp>
#include <tenon/ops/text/regex.hpp>
#include <tenon/ops/text/utf8.hpp>

namespace tenon::ops::inline TENON_ABI {

// Cuts each string into tokens along a new last axis: the matches of `tokenexp`, or what lies
// between those of the `separators`. skl2onnx writes it for scikit-learn's text vectorisers.
struct MsTokenizer {
  static constexpr auto schema = tenon::schema(
      "Tokenizer", opsets(1, 1), domain(detail::microsoft_domain), input<std::string>("X"),
      output<std::string>("Y", Arg::late), required_attribute<bool>("mark"),
      required_attribute<Index>("mincharnum"), required_attribute<std::string_view>("pad_value"),
      attribute<Strings>("separators"), attribute<std::string_view>("tokenexp"));

  static void shape(ShapeContext& node) {
    if (const Shape& x = node.shape(0); x.rank() != 1 && x.rank() != 2)
      fail("X must have rank 1 or 2, found shape ", x);
  }

  static Workload workload() {
    return {{Shape{4096}},
            {{"mark", 0}, {"mincharnum", 1}, {"pad_value", "#"}, {"tokenexp", "[0-9]+"}}};
  }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : marks_{info.attribute("mark", false)},
          least_{info.attribute<Index>("mincharnum")},
          padding_{info.attribute<std::string_view>("pad_value")} {
      if (least_ < 1) fail("attribute 'mincharnum' must be positive, found ", least_);
      const auto separators = info.attribute<Strings>("separators");
      const auto token = info.attribute<std::string_view>("tokenexp");
      if (separators.empty() && token.empty())
        fail("expected attribute 'separators' or 'tokenexp'");
      // Either of these asks for single characters, line breaks included.
      const bool by_character =
          separators.empty() ? token == "." : separators.size() == 1 && separators[0].empty();
      separates_ = !by_character && !separators.empty();
      if (!separates_)
        patterns_.push_back(detail::compile_regex(by_character ? "(?s)." : token, true));
      for (const std::string& separator : separates_ ? separators : Strings{})
        patterns_.push_back(detail::compile_regex(separator, true));
    }

    void run(RunContext& /*context*/, In<std::string> x, LateOut<std::string> y) const {
      std::vector<Tokens> rows;
      rows.reserve(x.size());
      for (const std::string& whole : x) {
        // RE2 would pass over bytes that are not UTF-8.
        for (std::string_view rest = whole; !rest.empty();) detail::take_character(rest);
        rows.push_back({whole});
      }
      for (const detail::Regex& pattern : patterns_) {
        for (Tokens& row : rows) {
          for (const std::string_view piece : std::exchange(row, {})) cut(*pattern, piece, row);
        }
      }
      Index width = 0;
      for (const Tokens& row : rows) width = std::max<Index>(width, std::ssize(row));
      if (width > 0 && marks_) width += 2;
      Shape shape = x.shape();
      if (x.size() > 0) shape.push_back(width);
      std::string* to = y.allocate(shape);
      for (Tokens& row : rows) {
        if (marks_) row.insert(row.begin(), "\x02");
        if (marks_) row.emplace_back("\x03");
        row.resize(width, padding_);
        for (const std::string_view token : row) copy_string(std::string{token}, *to++);
      }
    }

   private:
    using Tokens = std::vector<std::string_view>;

    bool is_long_enough(std::string_view token) const {
      Index characters = 0;
      for (; !token.empty(); ++characters) detail::take_character(token);
      return characters >= least_;
    }

    // The first match from `from` on, or else an empty view at the end of the text. Matches that
    // RE2 finds inside a multi-byte character are skipped.
    static std::string_view search(const re2::RE2& pattern, std::string_view text,
                                   std::size_t from) {
      for (re2::StringPiece found; pattern.Match({text.data(), text.size()}, from, text.size(),
                                                 re2::RE2::UNANCHORED, &found, 1);
           ++from) {
        throw_if_cancelled();
        from = found.data() - text.data();
        if (from == text.size() || first_character(text.substr(from)).bytes > 0)
          return {found.data(), found.size()};
      }
      return text.substr(text.size());
    }

    // After a match that is empty, or too short for a token, the search goes on one character
    // later.
    void cut(const re2::RE2& pattern, std::string_view text, Tokens& tokens) const {
      for (std::size_t from = 0; from < text.size();) {
        const std::string_view match = search(pattern, text, from);
        const std::size_t at = match.data() - text.data();
        const std::string_view token = separates_ ? text.substr(from, at - from) : match;
        const bool counts = is_long_enough(token);
        if (counts) tokens.push_back(token);
        if (at == text.size()) return;
        const bool is_passed = separates_ ? !match.empty() : counts;
        from = at + (is_passed ? match.size() : first_character(text.substr(at)).bytes);
      }
    }

    bool marks_;
    Index least_;
    std::string padding_;
    bool separates_;
    std::vector<detail::Regex> patterns_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
