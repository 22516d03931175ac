// The elements of string tensors, which count toward `memory.limit_bytes` as buffers do.
#pragma once

#include <tenon/core/budget.hpp>
#include <vector>

namespace tenon {

namespace detail {

class StringArray {
 public:
  explicit StringArray(Index count) {
    Budget::take(checked_multiply(count, sizeof(std::string)));
    strings_.resize(count);
  }

  ~StringArray() {
    std::size_t bytes = 0;
    for (const std::string& one : strings_) bytes += sizeof(std::string) + one.size();
    Budget::give_back(static_cast<Index>(bytes));
  }
  StringArray(const StringArray&) = delete;
  StringArray& operator=(const StringArray&) = delete;

  std::string* data() { return strings_.data(); }

 private:
  std::vector<std::string> strings_;
};

}  // namespace detail

// Copies a string element, and counts its characters toward `memory.limit_bytes`. Use it wherever
// one long string could be copied many times.
inline void copy_string(const std::string& from, std::string& to) {
  detail::Budget::give_back(std::ssize(to));
  detail::Budget::take(std::ssize(from));
  to = from;
}

}  // namespace tenon
