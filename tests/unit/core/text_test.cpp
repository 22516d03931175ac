#include <tenon/core/case_map.hpp>
#include <tenon/core/parse_float.hpp>

#include "refusals.hpp"

namespace tenon::tests {
namespace {

TEST_CASE("case changes in every script, also for a locale that the system lacks") {
  for (const char* locale : {"", "en_US", "en_US.UTF-8", "no such locale", "../C"}) {
    const CaseMap map{locale};
    for (const std::u32string_view pair : {U"aA", U"éÉ", U"жЖ", U"模模", U"🪵🪵", U"11"}) {
      CHECK(std::uint32_t{map.upper(pair[0])} == std::uint32_t{pair[1]});
      CHECK(std::uint32_t{map.lower(pair[1])} == std::uint32_t{pair[0]});
    }
  }
}

TEST_CASE("a float is read from the whole of its text") {
  const auto read = [](std::string_view text, std::errc expected = {}) {
    double number = 7;
    CHECK(parse_float(text, number) == expected);
    return number;
  };
  CHECK(read("-1.5e2") == -150);
  CHECK(read(".1") == 0.1);
  CHECK(read("5e-324") == std::numeric_limits<double>::denorm_min());
  CHECK(read("-INF") == -HUGE_VAL);
  CHECK(std::isnan(read("NaN")));
  CHECK(read("1e999", std::errc::result_out_of_range) == HUGE_VAL);
  CHECK(std::signbit(read("-1e-999", std::errc::result_out_of_range)));
  for (const char* text : {"", " 1", "1 ", "+1", "1,5", "1.5.", "0x10", "1e", "-", "."})
    read(text, std::errc::invalid_argument);
}

}  // namespace
}  // namespace tenon::tests
