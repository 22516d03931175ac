#include "model_file.hpp"

#include <tenon/io/onnx.hpp>
#include <tenon/io/packed_program.hpp>

namespace tenon::cli {

ModelFile ModelFile::open(const std::filesystem::path& path) {
  return detail::naming_file(path, [&]() -> ModelFile {
    const auto file = detail::InputFile::file_or_pipe(path);
    if (!detail::PackedProgram::has_footer(file)) {
      if (const std::string start = file.start(4); start != "\177ELF" && !start.starts_with("MZ"))
        return {path, {}, file.is_piped() ? std::make_shared<detail::InputFile>(file) : nullptr};
      const std::string program = file.read_text();
      const std::size_t flag = detail::find_packed_flag(program);
      if (flag == std::string::npos)
        fail("expected a model or a packed program, but it is a truncated program or not tenon's");
      if (program[flag] == '0')
        fail("expected a model or a packed program, but it is a program that holds no model");
    }
    return {path, std::make_shared<const detail::PackedProgram>(file)};
  });
}

Graph ModelFile::load(const ConfigOptions& config) const {
  if (packed == nullptr && piped == nullptr) return load_onnx(path, config);
  return detail::naming_file(path, [&] {
    return piped ? detail::load_onnx_from(*piped, nullptr, config) : packed->payload().load(config);
  });
}

std::vector<std::string> ModelFile::settings() const {
  return packed == nullptr ? std::vector<std::string>{} : packed->payload().settings;
}

}  // namespace tenon::cli
