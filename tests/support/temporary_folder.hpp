#pragma once

#include <cstdlib>
#include <filesystem>
#include <tenon/core/error.hpp>

namespace tenon::tests {

class TemporaryFolder {
 public:
  TemporaryFolder() : path_{std::filesystem::temp_directory_path() / "tenon-XXXXXX"} {
    if (mkdtemp(path_.data()) == nullptr) fail("cannot make ", path_);
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::filesystem::path operator/(std::string_view name) const {
    return std::filesystem::path{path_} / name;
  }

 private:
  std::string path_;
};

}  // namespace tenon::tests
