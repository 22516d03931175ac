// Whatever the bytes, the answer is a result or an `Error` that is safe to print.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <tenon/core/file.hpp>
#include <tenon/core/options.hpp>

namespace tenon::tests {

inline void require(bool holds, std::string_view what) {
  if (holds) return;
  std::fprintf(stderr, "SUMMARY: broken promise: %s\n", printable(what).c_str());
  std::abort();
}

inline void expect_result_or_error(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    std::string message = error.what();
    std::erase(message, '\n');
    require(!message.empty() && message == printable(message), message);
  }
}

inline ConfigOptions modest_limits() {
  return ConfigOptions{}
      .set(options::memory_limit, Bytes{16 << 20})
      .set(options::function_limit, Bytes{1 << 20})
      .set(options::intra_op_threads, 1);
}

inline detail::InputFile as_file(const void* data, std::size_t size) {
  return detail::InputFile::in_memory({static_cast<const std::byte*>(data), size});
}

}  // namespace tenon::tests
