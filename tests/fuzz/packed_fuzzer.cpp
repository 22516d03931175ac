// Opens the bytes as a packed program: as they are, and with the checksum that a forger would give.
#include <tenon/io/packed_program.hpp>

#include "fuzzer.hpp"

namespace tenon::tests {
namespace {

void open(std::string_view program) {
  expect_result_or_error([&] {
    detail::find_packed_flag(program);
    const detail::PackedProgram packed{as_file(program.data(), program.size())};
    packed.runner().read_text();
    for (const auto& [name, data] : packed.payload().data) data.read_text();
    packed.payload().load(modest_limits());
  });
}

}  // namespace
}  // namespace tenon::tests

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // The checksum, the version and the magic word.
  constexpr std::size_t unsummed = 24;
  std::string program{data, data + size};
  tenon::tests::open(program);
  if (size < unsummed) return 0;
  tenon::detail::Checksum checksum;
  checksum.add(std::string_view{program}.substr(0, size - unsummed));
  program.replace(size - unsummed, 8, tenon::detail::record_bytes(checksum.value()));
  tenon::tests::open(program);
  return 0;
}
