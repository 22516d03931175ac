// Parses the command line and turns failures into exit statuses.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <tenon/stock.hpp>

#include "commands.hpp"

namespace tenon::cli {
namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;

// A repeatable flag takes one value each time, so that it cannot swallow the model's path.
void add_list(CLI::App& command, const char* name, std::vector<std::string>& values,
              const char* form, const char* help) {
  command.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
}

void add_session_flags(CLI::App& command, SessionFlags& flags) {
  command.add_option("--threads", flags.threads, "Threads; 0 is one per usable core")
      ->check(CLI::Range(0, 4096));
  command.add_flag("--parallel", flags.parallel, "Also run independent nodes at the same time");
  add_list(command, "--set", flags.settings, "KEY=VALUE",
           "Set an option; `tenon options` lists them");
  command.add_option("--trace", flags.trace_file, "Write spans in Chrome's trace format")
      ->type_name("FILE");
  command.add_flag("--cpu")->description("Run on the CPU, as every node does in this build");
}

CLI::App& add_model_command(CLI::App& app, const char* name, const char* help, ModelFlags& flags) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("MODEL", flags.model, "An ONNX file")->required();
  add_list(command, "--input", flags.inputs.files, "NAME=FILE", "Feed a .npy or .pb file");
  command.add_option("--input-dir", flags.inputs.folder, "Feed the folder's input_N.pb files")
      ->type_name("DIR");
  add_list(command, "--shape", flags.inputs.shapes, "NAME=1x128", "Make up an input of this shape");
  add_session_flags(command, flags.session);
  return command;
}

int dispatch(int argc, char** argv, const KernelTable& kernels) {
  CLI::App app{"Runs, times and inspects ONNX models.", "tenon"};
  app.set_version_flag("--version", text("tenon ", version));
  app.require_subcommand(1);

  RunFlags run_flags;
  CLI::App& run_command =
      add_model_command(app, "run", "Run once and summarise the outputs", run_flags);
  run_command.add_flag("--make-up-inputs", run_flags.inputs.make_up,
                       "Make up each input that is not given");
  run_command.add_option("--output-dir", run_flags.output_folder, "Write output_N files here")
      ->type_name("DIR");
  run_command.add_option("--format", run_flags.format, "Format of those files")
      ->check(CLI::IsMember({"npy", "pb"}));

  BenchFlags bench_flags;
  bench_flags.inputs.make_up = true;
  CLI::App& bench_command = add_model_command(app, "bench", "Time repeated runs", bench_flags);
  bench_command.add_option("--seconds", bench_flags.seconds, "How long to measure")
      ->check(CLI::Range(0.0, 86400.0));
  bench_command.add_flag("--profile", bench_flags.profile, "Also time each node");
  bench_command.add_flag("--json", bench_flags.json, "Print one JSON object");

  InspectFlags inspect_flags;
  CLI::App& inspect_command = add_model_command(
      app, "inspect", "Show how a model will run, or why it cannot", inspect_flags);
  CLI::Option* json =
      inspect_command.add_flag("--json", inspect_flags.json, "Print one JSON object");
  inspect_command.add_flag("--dot", inspect_flags.dot, "Print a Graphviz graph")->excludes(json);

  TestFlags test_flags;
  CLI::App& test_command = *app.add_subcommand("test", "Run cases in the ONNX test-data layout");
  test_command.add_option("DIR", test_flags.folders, "A case, or a folder with cases below it")
      ->required();
  test_command.add_option("--relative-l2", test_flags.relative_l2,
                          "Judge each float output by this error, and print it");
  test_command.add_flag("--allow-unsupported", test_flags.allow_unsupported,
                        "Skip a case that has no kernels");
  add_session_flags(test_command, test_flags.session);

  bool markdown = false;
  CLI::App& ops_command =
      *app.add_subcommand("ops", "List the operators, opsets and types in this program");
  ops_command.add_flag("--markdown", markdown, "Print a Markdown table");
  app.add_subcommand("options", "List the keys that --set takes");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }
  if (run_command.parsed()) return run(kernels, run_flags);
  if (bench_command.parsed()) return bench(kernels, bench_flags);
  if (inspect_command.parsed()) return inspect(kernels, inspect_flags);
  if (test_command.parsed()) return test(kernels, test_flags);
  return ops_command.parsed() ? list_operators(kernels, markdown) : list_options(kernels);
}

int complain(const char* message, int status) {
  std::fflush(stdout);
  std::fprintf(stderr, "tenon: %s\n", message);
  return status;
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  using namespace tenon::cli;
  try {
    const int status = dispatch(argc, argv, tenon::Stock::table());
    return std::fflush(stdout) == 0 ? status : complain("cannot write to standard output", failed);
  } catch (const UsageError& error) {
    return complain(error.what(), wrong_usage);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", failed);
  } catch (const std::exception& error) {
    return complain(error.what(), failed);
  }
}
