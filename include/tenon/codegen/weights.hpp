// The weights file of a compiled model: a header of 64 bytes, and then each constant as the model
// had it. Kernels pack them when the model is constructed, so the file suits every processor.
#pragma once

#include <array>
#include <cstring>
#include <tenon/core/checksum.hpp>
#include <tenon/core/file.hpp>

namespace tenon {
namespace detail {

struct WeightsHeader {
  std::array<char, 8> magic{'t', 'e', 'n', 'o', 'n', 'w', 't', 's'};
  Index version = 1;
  Index bytes = 0;             // of the whole file
  std::uint64_t checksum = 0;  // of what follows the header
  std::array<Index, 4> unused{};
};

}  // namespace detail

// The constants of a compiled model. They are needed only while the model is constructed.
class Weights {
 public:
  // Reads a NAME.weights file from `tenon compile`, and verifies its checksum.
  static Weights from_file(const std::filesystem::path& path) {
    return detail::naming_file(path, [&] {
      return verified(std::make_shared<Buffer>(detail::InputFile{path}.read_all()));
    });
  }

  // Copies the content of a NAME.weights file, and verifies its checksum.
  static Weights from_memory(std::span<const std::byte> bytes) {
    const auto copy = std::make_shared<Buffer>(std::ssize(bytes));
    std::copy(bytes.begin(), bytes.end(), copy->data());
    return verified(copy);
  }

  // For generated code: borrows the weights that are linked into the program. They must be aligned,
  // and stay valid until the program ends.
  static Weights embedded(const std::byte* begin, const std::byte* end) {
    return {begin, end - begin};
  }

  std::uint64_t checksum() const { return header_.checksum; }
  // Whether the weights are embedded, so that a model can point into them instead of copying.
  bool outlives_models() const { return owner_ == nullptr; }

  // The address of `bytes` bytes at `offset`. Fails if they pass the end of the weights.
  const std::byte* at(Index offset, Index bytes) const {
    if (offset > header_.bytes - bytes) fail("the weights end before offset ", offset + bytes);
    return data_ + offset;
  }

 private:
  static constexpr Index header_bytes = sizeof(detail::WeightsHeader);

  Weights(const std::byte* data, Index bytes) : data_{data} {
    const detail::WeightsHeader expected;
    if (bytes >= header_bytes) std::memcpy(&header_, data, header_bytes);
    if (bytes < header_bytes || header_.magic != expected.magic)
      fail("expected weights from `tenon compile`, but they do not start like those");
    if (header_.version != expected.version) {
      fail("the weights have format version ", header_.version, "; this tenon reads version ",
           expected.version);
    }
    if (header_.bytes != bytes)
      fail("expected ", header_.bytes, " bytes of weights, found ", bytes);
  }

  static Weights verified(const std::shared_ptr<const Buffer>& buffer) {
    Weights weights{buffer->data(), buffer->size()};
    weights.owner_ = buffer;
    detail::Checksum checksum;
    checksum.add({buffer->as<char>() + header_bytes, buffer->as<char>() + buffer->size()});
    if (checksum.value() != weights.checksum())
      fail("the weights are damaged: their checksum does not match their content");
    return weights;
  }

  const std::byte* data_;
  detail::WeightsHeader header_;
  std::shared_ptr<const Buffer> owner_;
};

}  // namespace tenon
