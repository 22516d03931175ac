#pragma once

#include <clocale>
#include <cwctype>
#include <tenon/kernel/operator.hpp>
#include <tenon/ops/text/utf8.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// Changes case by the C library's tables, whatever the process's own locale.
class CaseChanger {
 public:
  // Most machines lack the locale that a model names, and all but a few locales agree with C.UTF-8.
  explicit CaseChanger(std::string_view name) {
    const bool is_a_name = !name.empty() && name.find('/') == std::string_view::npos;
    if (is_a_name)
      locale_.reset(newlocale(LC_CTYPE_MASK, text(name.substr(0, name.find('.')), ".UTF-8").c_str(),
                              nullptr));
    if (!locale_) locale_.reset(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr));
    if (!locale_) fail("this machine has neither the locale ", Quoted{name}, " nor C.UTF-8");
  }

  std::string operator()(std::string_view given, bool to_upper) const {
    std::string changed;
    while (!given.empty())
      append_character(changed,
                       (to_upper ? towupper_l : towlower_l)(take_character(given), locale_.get()));
    return changed;
  }

 private:
  struct Free {
    void operator()(locale_t locale) const { freelocale(locale); }
  };

  std::unique_ptr<std::remove_pointer_t<locale_t>, Free> locale_;
};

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
        : change_{info.attribute<std::string_view>("locale")},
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
        kept.push_back(action_ == 0 ? word : change_(word, action_ == 2));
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
      return sensitive_ ? word : change_(word, false);
    }

    detail::CaseChanger change_;
    Index action_;
    bool sensitive_;
    std::vector<std::string> stopwords_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
