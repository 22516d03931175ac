// Starts the program, and turns failures into exit statuses.
#include <cstdio>
#include <tenon/io/packed_program.hpp>
#include <tenon/program.hpp>

#include "host.hpp"

namespace tenon::cli {
namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;

Host make_host(std::initializer_list<detail::ProgramEngine> engines) {
  Host host{.kernels = engines.begin()->table(), .peak_gflops = engines.begin()->peak_gflops};
  for (const detail::ProgramEngine& engine : engines) {
    if (&engine != engines.begin()) detail::add_kernels(host.kernels, engine.table());
    for (const ProviderKind& kind : engine.providers()) {
      const auto is_same = [&](const ProviderKind& other) { return other.name == kind.name; };
      if (std::none_of(host.providers.begin(), host.providers.end(), is_same))
        host.providers.push_back(kind);
    }
    if (engine.sources == nullptr) continue;
    for (const detail::OperatorSource& source : engine.sources()) host.sources.push_back(source);
  }
  return host;
}

int start(int argc, char** argv, std::initializer_list<detail::ProgramEngine> engines) {
  const detail::FilesRead files_read;
  detail::clean_up_on_signals<detail::OutputFile::remove_unfinished>();
  const Host host = make_host(engines);
  ModelFile own;
  if (detail::read_runner_stamp().back() != '0') {
    own.path = std::filesystem::weakly_canonical(detail::own_program());
    own.packed = detail::naming_file(own.path, [] {
      return std::make_shared<const detail::PackedProgram>(
          detail::InputFile{detail::own_program()});
    });
  }
  return dispatch(argc, argv, host, own);
}

int complain(const char* message, int status) {
  std::fflush(stdout);
  std::fprintf(stderr, "tenon: %s\n", message);
  return status;
}

}  // namespace
}  // namespace tenon::cli

int tenon::detail::run_program(int argc, char** argv,
                               std::initializer_list<ProgramEngine> engines) noexcept {
  using namespace tenon::cli;
  try {
    const int status = start(argc, argv, engines);
    return std::fflush(stdout) == 0 ? status : complain("cannot write to standard output", failed);
  } catch (const UsageError& error) {
    return complain(error.what(), wrong_usage);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", failed);
  } catch (const std::exception& error) {
    return complain(error.what(), failed);
  }
}
