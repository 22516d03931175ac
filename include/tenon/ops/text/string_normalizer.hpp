#pragma once

#include <tenon/core/case_map.hpp>
#include <tenon/kernel/operator.hpp>
#include <tenon/ops/text/utf8.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline std::string with_case(const CaseMap& map, std::string_view given, bool to_upper) {
  std::string changed;
  while (!given.empty()) {
    const char32_t code = take_character(given);
    append_character(changed, to_upper ? map.upper(code) : map.lower(code));
  }
  return changed;
}

}  // namespace detail

struct StringNormalizer {
  static constexpr auto schema = tenon::schema(
      "StringNormalizer", opsets(10, newest_opset), input<std::string>("X"),
      output<std::string>("Y", Arg::late), attribute<std::string_view>("case_change_action"),
      attribute<bool>("is_case_sensitive"), attribute<std::string_view>("locale"),
      attribute<Strings>("stopwords"));

  static void shape(ShapeContext& node) {
    const Shape& x = node.shape(0);
    if (x.rank() != 1 && (x.rank() != 2 || x[0] != 1))
      fail("X must have shape [C] or [1, C], found ", x);
  }

  static Workload workload() { return {{Shape{4096}}, {{"case_change_action", "UPPER"}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : cases_{info.attribute<std::string_view>("locale")},
          action_{info.choice("case_change_action", {"NONE", "LOWER", "UPPER"})},
          sensitive_{info.attribute("is_case_sensitive", false)} {
      for (const std::string& word : info.attribute<Strings>("stopwords"))
        stopwords_.push_back(key(word));
      std::sort(stopwords_.begin(), stopwords_.end());
    }

    // If no word is left, the result is one empty string.
    void run(RunContext& /*context*/, In<std::string> x, LateOut<std::string> y) const {
      std::vector<std::string> kept;
      Index bytes = 0;
      for (const std::string& word : x) {
        if (!stopwords_.empty() &&
            std::binary_search(stopwords_.begin(), stopwords_.end(), key(word)))
          continue;
        kept.push_back(action_ == 0 ? word : detail::with_case(cases_, word, action_ == 2));
        bytes += std::ssize(kept.back());
      }
      Shape shape = x.shape();
      shape[shape.rank() - 1] = std::max<Index>(std::ssize(kept), 1);
      std::string* words = y.allocate(shape);
      charge_memory(bytes);
      std::move(kept.begin(), kept.end(), words);
    }

   private:
    std::string key(const std::string& word) const {
      return sensitive_ ? word : detail::with_case(cases_, word, false);
    }

    CaseMap cases_;
    Index action_;
    bool sensitive_;
    std::vector<std::string> stopwords_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
