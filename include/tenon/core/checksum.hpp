// The checksum of packed programs and weights files. It finds damage; it does not stop a forger.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tenon::detail {

// Four independent lanes keep the checksum near memory speed. Each step is invertible, so any
// change within one 8-byte word changes the result. Stored files depend on every constant here.
class Checksum {
 public:
  void add(std::string_view bytes) {
    while (!bytes.empty() && length_ % block != 0) add_byte(bytes);
    for (; bytes.size() >= block; bytes.remove_prefix(block), length_ += block) mix(bytes.data());
    while (!bytes.empty()) add_byte(bytes);
  }

  std::uint64_t value() const {
    Checksum padded = *this;
    padded.add(std::string_view(std::array<char, block>{}.data(), block - length_ % block));
    std::uint64_t result = length_;
    for (const std::uint64_t lane : padded.lanes_) result = step(result, lane);
    return result;
  }

 private:
  static constexpr std::size_t block = 32;

  static std::uint64_t step(std::uint64_t state, std::uint64_t word) {
    const std::uint64_t product = (state ^ word) * 0x9e3779b97f4a7c15U;
    return product ^ (product >> 29);
  }

  void add_byte(std::string_view& bytes) {
    pending_[length_++ % block] = bytes[0];
    bytes.remove_prefix(1);
    if (length_ % block == 0) mix(pending_.data());
  }

  void mix(const char* bytes) {
#pragma GCC unroll 4
    for (std::uint64_t& lane : lanes_) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes, sizeof word);
      lane = step(lane, word);
      bytes += sizeof word;
    }
  }

  std::array<std::uint64_t, 4> lanes_{1, 2, 3, 4};
  std::array<char, block> pending_{};
  std::uint64_t length_ = 0;
};

}  // namespace tenon::detail
