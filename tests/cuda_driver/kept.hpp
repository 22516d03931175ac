// Results that are kept between test runs, since each takes a compiler.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace test_driver {

// What the test NVRTC gives in place of machine code is this, and then the source.
inline constexpr std::string_view binary_mark = "// checked by NVRTC\n";

inline std::string kept_path(const std::string& key, const char* extension) {
  std::filesystem::create_directories(KEPT_FOLDER);
  return KEPT_FOLDER "/" + std::to_string(std::hash<std::string>{}(key)) + extension;
}

inline std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

}  // namespace test_driver
