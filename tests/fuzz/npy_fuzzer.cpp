// Reads the bytes as a .npy file, and as a .npz file.
#include <tenon/io/npz.hpp>

#include "fuzzer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tenon;
  const detail::InputFile file = tests::as_file(data, size);
  tests::expect_result_or_error([&] { detail::read_npy(file).clone(); });
  tests::expect_result_or_error([&] {
    for (const NamedTensor& array : detail::read_npz(file, tests::modest_limits()))
      array.tensor.clone();
  });
  return 0;
}
