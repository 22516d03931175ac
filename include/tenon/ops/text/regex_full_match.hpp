#pragma once

#include <tenon/kernel/operator.hpp>
#include <tenon/ops/text/regex.hpp>

namespace tenon::ops::inline TENON_ABI {

struct RegexFullMatch {
  static constexpr auto schema =
      tenon::schema("RegexFullMatch", opsets(20, newest_opset), input<std::string>("X"),
                    output<bool>("Y"), attribute<std::string_view>("pattern"), Trait::elementwise);
  static constexpr auto shape = same_shape_as_input;

  static Workload workload() { return {{Shape{4096}}, {{"pattern", "[0-9]+(\\.[0-9]*)?"}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : regex_{detail::compile_regex(info.attribute<std::string_view>("pattern"))} {}

    void run(RunContext& /*context*/, In<std::string> x, Out<bool> y) const {
      std::transform(x.begin(), x.end(), y.begin(), [&](const std::string& one) {
        throw_if_cancelled();
        return re2::RE2::FullMatch(one, *regex_);
      });
    }

   private:
    detail::Regex regex_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
