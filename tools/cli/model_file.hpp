// What MODEL names: an ONNX file or a packed program, which may come through a pipe.
#pragma once

#include <memory>
#include <string>
#include <tenon/platform/process.hpp>
#include <vector>

namespace tenon {
class ConfigOptions;
class Graph;
namespace detail {
class InputFile;
class PackedProgram;
}  // namespace detail
}  // namespace tenon

namespace tenon::cli {

struct ModelFile {
  // Verifies a packed program.
  static ModelFile open(const std::filesystem::path& path);

  Graph load(const ConfigOptions& config) const;
  // The options that were packed with the model, as KEY=VALUE.
  std::vector<std::string> settings() const;

  std::filesystem::path path;
  std::shared_ptr<const detail::PackedProgram> packed{};
  std::shared_ptr<const detail::InputFile> piped{};  // an ONNX file that cannot be read again
};

}  // namespace tenon::cli
