#pragma once

#include <filesystem>
#include <random>
#include <tenon/core/file.hpp>

namespace tenon::tests {

// Its name has several scripts, so that no single code page of Windows can spell it.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::random_device random;
    do {
      path_ = std::filesystem::temp_directory_path() /
              tenon::detail::path_from_utf8(text("tenon é模型Ж🪵-", random()));
    } while (!std::filesystem::create_directory(path_));
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::filesystem::path operator/(std::string_view name) const {
    return path_ / tenon::detail::path_from_utf8(name);
  }

 private:
  std::filesystem::path path_;
};

}  // namespace tenon::tests
