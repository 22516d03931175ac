#include <fmt/core.h>

#include <tenon/io/packed_program.hpp>

#include "setup.hpp"

namespace tenon::cli {
namespace {

using detail::InputFile;
using detail::PackedProgram;

// Set while the model is checked, so that the check writes no cache file.
constexpr std::string_view without_cache = "ep.context_enable=0";

// Parses only the built-in options, since the other settings may be known only to the runner.
ConfigOptions built_in_options(const PackFlags& flags) {
  ConfigOptions config;
  for (const std::string& setting : all_settings(flags)) {
    const std::pair<std::string, std::string> parts =
        split_assignment("--set", "KEY=VALUE", setting);
    for (const OptionInfo* option : options::built_in) {
      if (option->key == parts.first) config.set_text(parts.first, parts.second, options::built_in);
    }
  }
  return config;
}

// Loading the model is how its external files are found.
detail::Payload gather(const ModelFile& model, const ConfigOptions& config) {
  if (model.packed != nullptr) return model.packed->payload();
  return detail::naming_file(model.path, [&] {
    if (model.piped != nullptr) {
      detail::load_onnx_from(*model.piped, nullptr, config);
      return detail::Payload{*model.piped};
    }
    detail::Payload payload{InputFile{model.path}};
    const auto open = detail::files_beside(model.path);
    detail::load_onnx_from(
        payload.model,
        [&](const std::filesystem::path& name) {
          return payload.data.emplace(detail::utf8_of(name), open(name)).first->second;
        },
        config);
    return payload;
  });
}

// Reads the runner's executable, without any model that is already packed into it.
std::string read_runner(const std::filesystem::path& path) {
  return detail::naming_file(path, [&] {
    const InputFile file{path};
    if (PackedProgram::has_footer(file)) return PackedProgram{file}.runner().read_text();
    std::string program = file.read_text();
    const std::size_t flag = detail::find_packed_flag(program);
    if (flag != std::string::npos && program[flag] != '0')
      fail("the runner is a packed program that is truncated or damaged");
    return program;
  });
}

// Only the runner knows its operators and options, so it is asked.
void check_with_runner(const std::filesystem::path& program) {
  const detail::ChildResult child =
      detail::run_quietly(program, {"inspect", text("--set=", without_cache)});
  if (child.not_started) {
    fmt::print(stderr, "tenon: the runner does not start here ({}), so the model is not checked\n",
               child.not_started.message());
  } else if (!child.succeeded) {
    fail("the runner cannot run this model with these options, so nothing was written");
  }
}

}  // namespace

int pack(const Host& host, const PackFlags& flags) {
  detail::Payload payload = gather(flags.model, built_in_options(flags));
  const auto runner_path = flags.runner.empty() ? detail::own_program() : flags.runner;
  std::string runner = read_runner(runner_path);
  // A packed program may be given a new model in place, since its runner is kept whole.
  if (std::error_code ignored; std::filesystem::equivalent(runner_path, flags.output, ignored))
    detail::FilesRead::remove(flags.output);
  detail::OutputFile file{flags.output, PackedProgram::file_kind()};
  payload.settings = all_settings(flags);
  if (flags.runner.empty()) {
    PackFlags checked = flags;
    checked.session.settings.emplace_back(without_cache);
    const Setup setup{host, checked};
    setup.build(setup.load(flags.model));
  }

  PackedProgram::write(std::move(runner), payload, file);
  if (!flags.runner.empty()) check_with_runner(file.close());
  file.commit();
  fmt::print("{}: {} bytes\n", printable(detail::utf8_of(flags.output)),
             std::filesystem::file_size(flags.output));
  return 0;
}

}  // namespace tenon::cli
