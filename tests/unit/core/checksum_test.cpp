#include <set>
#include <tenon/core/checksum.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

std::uint64_t checksum_of(std::string_view bytes, std::size_t piece = 1000) {
  detail::Checksum checksum;
  for (std::size_t i = 0; i < bytes.size(); i += piece) checksum.add(bytes.substr(i, piece));
  return checksum.value();
}

TEST_CASE("a checksum does not depend on how its bytes arrive") {
  std::string bytes;
  for (int i = 0; i < 200; ++i) bytes += static_cast<char>(i * 37);
  for (const std::size_t piece : {1, 7, 31, 32, 33, 64})
    CHECK(checksum_of(bytes, piece) == checksum_of(bytes));
}

TEST_CASE("each flipped bit and each length has a checksum of its own") {
  std::set<std::uint64_t> seen;
  for (std::size_t bit = 0; bit < 800; ++bit) {
    std::string bytes(100, '\0');
    bytes[bit / 8] = static_cast<char>(1 << bit % 8);
    seen.insert(checksum_of(bytes));
  }
  for (std::size_t length = 0; length <= 100; ++length)
    seen.insert(checksum_of(std::string(length, '\0')));
  CHECK(seen.size() == 901);
}

}  // namespace
}  // namespace tenon::tests
