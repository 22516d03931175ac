// What MODEL names: an ONNX file, or a packed program.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace tenon {
class ConfigOptions;
class Graph;
namespace detail {
class PackedProgram;
}
}  // namespace tenon

namespace tenon::cli {

inline constexpr const char* own_program = "/proc/self/exe";

struct ModelFile {
  // Verifies a packed program.
  static ModelFile open(const std::string& path);

  Graph load(const ConfigOptions& config) const;
  // The options that were packed with the model, as KEY=VALUE.
  std::vector<std::string> settings() const;

  std::string path;
  std::shared_ptr<const detail::PackedProgram> packed{};
};

}  // namespace tenon::cli
