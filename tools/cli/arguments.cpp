// Parses the command line.
#include <CLI/CLI.hpp>
#include <filesystem>
#include <tenon/core/build.hpp>
#include <tenon/platform/files.hpp>

#include "host.hpp"

namespace tenon::cli {
namespace {

// A repeatable flag takes one value each time, so that it cannot swallow the model's path.
void add_list(CLI::App& command, const char* name, std::vector<std::string>& values,
              const char* form, const char* help) {
  command.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
}

// Arguments are UTF-8, which on Windows a path would not assume.
CLI::Option* add_path(CLI::App& command, const char* name, std::filesystem::path& path,
                      const char* help) {
  return command.add_option_function<std::string>(
      name, [&path](const std::string& given) { path = detail::path_from_utf8(given); }, help);
}

void add_settings(CLI::App& command, SessionFlags& flags,
                  const char* threads_help = "Threads; 0 is one per usable core") {
  command.add_option("--threads", flags.threads, threads_help)->check(CLI::Range(0, 4096));
  add_list(command, "--set", flags.settings, "KEY=VALUE",
           "Set an option; `tenon options` lists them");
  command.add_flag("--cpu", flags.cpu, "Run on the CPU, whatever provider is asked for or packed");
}

void add_session_flags(CLI::App& command, SessionFlags& flags) {
  add_settings(command, flags);
  command.add_flag("--parallel", flags.parallel, "Also run independent nodes at the same time");
  add_list(command, "--provider", flags.providers, "NAME",
           "Offer the nodes to this provider; repeat it in order of preference");
  add_list(command, "--provider-option", flags.provider_options, "KEY=VALUE",
           "Set a provider's option; `tenon options` lists them");
}

void add_run_flags(CLI::App& command, SessionFlags& flags) {
  add_path(command, "--trace", flags.trace_file, "Write spans in Chrome's trace format")
      ->type_name("FILE");
  command.add_option("--timeout", flags.timeout, "Give up on a build or a run that takes longer")
      ->type_name("SECONDS")
      ->check([](const std::string& value) {
        const double seconds = std::strtod(value.c_str(), nullptr);
        return seconds > 0 && seconds <= 1e6
                   ? ""
                   : "expected more than 0 seconds, and at most a million";
      });
}

class CommandLine {
 public:
  explicit CommandLine(const ModelFile& own)
      : own_{own},
        app_{own.packed ? "Runs, times and inspects the model that is packed in it."
                        : "Runs, times, inspects, optimizes, compiles and packs ONNX models.",
             own.packed ? detail::utf8_of(own.path.filename()) : "tenon"} {
    app_.set_version_flag("--version", std::string{"tenon "} + version);
    app_.require_subcommand(1);
    add_run();
    add_diff();
    add_bench();
    add_inspect();
    add_test();
    add_optimize();
    add_compile();
    add_pack();
    add_ops();
    app_.add_subcommand("options", "List the keys that --set and --provider-option take");
    // Only a flag names a plug-in, and `pack` does not store it, so no file can make tenon load
    // code.
    for (const char* name :
         {"run", "diff", "bench", "inspect", "test", "optimize", "pack", "ops", "options"})
      add_list(*app_.get_subcommand(name), "--plugin", plugins_, "FILE",
               "Load operators, providers and passes from a shared library");
    app_.get_subcommand("ops")->get_option("--plugin")->excludes("MODEL");
  }

  int execute(int argc, char** argv, Host host) {
    constexpr int wrong_usage = 2;
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : wrong_usage;
    }
    const Host built_in = host;
    for (const std::string& file : plugins_)
      detail::add_plugin(load_plugin(file), host.kernels, host.providers, host.passes);
    inspect_.only_looks = own_.packed == nullptr;
    if (app_.got_subcommand("run")) return run(host, with_model(run_));
    if (app_.got_subcommand("diff")) return diff(host, built_in, with_model(diff_));
    if (app_.got_subcommand("bench")) return bench(host, with_model(bench_));
    if (app_.got_subcommand("inspect"))
      return (inspect_.why.empty() ? inspect : explain_pattern)(host, with_model(inspect_));
    if (app_.got_subcommand("test")) return test(host, test_);
    if (app_.got_subcommand("optimize")) return optimize(host, with_model(optimize_));
    if (app_.got_subcommand("compile")) return compile(host, with_model(compile_));
    if (app_.got_subcommand("pack")) return pack(host, with_model(pack_));
    return app_.got_subcommand("ops") ? list_operators(host, ops_) : list_options(host);
  }

 private:
  template <class Flags>
  const Flags& with_model(Flags& flags) const {
    flags.model = own_.packed && model_.empty() ? own_ : ModelFile::open(model_);
    return flags;
  }

  CLI::App& add_model_command(const char* name, const char* help) {
    CLI::App& command = *app_.add_subcommand(name, help);
    if (!own_.packed)
      add_path(command, "MODEL", model_, "An ONNX file or a packed program")->required();
    return command;
  }

  CLI::App& add_running_command(const char* name, const char* help, ModelFlags& flags) {
    CLI::App& command = add_model_command(name, help);
    add_list(command, "--input", flags.inputs.files, "NAME=FILE",
             "Feed a .npy, .npz or .pb file; without NAME=, all of a .npz file");
    add_path(command, "--input-dir", flags.inputs.folder,
             "Feed the folder's NAME.npy or input_N.pb files")
        ->type_name("DIR");
    add_list(command, "--shape", flags.inputs.shapes, "NAME=1x128",
             "Make up an input of this shape");
    add_session_flags(command, flags.session);
    add_run_flags(command, flags.session);
    return command;
  }

  void add_run() {
    CLI::App& command = add_running_command("run", "Run once and summarise the outputs", run_);
    command.add_flag("--make-up-inputs", run_.inputs.make_up,
                     "Make up each input that is not given");
    add_path(command, "--output-dir", run_.output_folder, "Write output_N files here")
        ->type_name("DIR");
    command.add_option("--format", run_.format, "Format of those files")
        ->check(CLI::IsMember({"npy", "pb"}));
    add_list(command, "--output", run_.outputs, "VALUE",
             "Also give this value from inside the model");
    add_path(command, "--save", run_.archive, "Write all the outputs here, by their names")
        ->type_name("FILE.npz");
  }

  void add_diff() {
    CLI::App& command =
        add_running_command("diff", "Find the first node that differs from a reference", diff_);
    add_list(command, "--against-set", diff_.reference_settings, "KEY=VALUE",
             "Set an option of the reference, which is the CPU without passes");
    add_path(command, "--against", diff_.reference_file, "Compare with these saved values instead")
        ->type_name("FILE.npz")
        ->excludes("--against-set");
    command.add_option("--tolerance", diff_.tolerance, "The relative L2 error that is allowed")
        ->check(CLI::Range(0.0, 1e6));
  }

  void add_bench() {
    bench_.inputs.make_up = true;
    CLI::App& command = add_running_command("bench", "Time repeated runs", bench_);
    command.add_option("--seconds", bench_.seconds, "How long to measure")
        ->check(CLI::Range(0.0, 86400.0));
    command.add_flag("--profile", bench_.profile, "Also time each node");
    command.add_flag("--json", bench_.json, "Print one JSON object");
  }

  void add_inspect() {
    CLI::App& command =
        add_running_command("inspect", "Show how a model will run, or why it cannot", inspect_);
    CLI::Option* json = command.add_flag("--json", inspect_.json, "Print one JSON object");
    CLI::Option* dot =
        command.add_flag("--dot", inspect_.dot, "Print a Graphviz graph")->excludes(json);
    command
        .add_option("--why", inspect_.why,
                    "Tell where this operator's pattern came closest to matching")
        ->type_name("OPERATOR")
        ->excludes(dot);
  }

  void add_test() {
    CLI::App& command = *app_.add_subcommand("test", "Run cases in the ONNX test-data layout");
    command.add_option("DIR", test_.folders, "A case, or a folder with cases below it")->required();
    command.add_option("--relative-l2", test_.relative_l2,
                       "Judge each float output by this error, and print it");
    command.add_flag("--allow-unsupported", test_.allow_unsupported,
                     "Skip a case that has no kernels");
    add_session_flags(command, test_.session);
    add_run_flags(command, test_.session);
  }

  void add_optimize() {
    CLI::App& command = add_model_command("optimize", "Fold and simplify to a standard model");
    add_path(command, "-o,--output", optimize_.output, "The model to write")
        ->type_name("FILE")
        ->required();
    add_list(command, "--set", optimize_.session.settings, "KEY=VALUE",
             "Set an option, such as graph.disable_passes");
  }

  void add_compile() {
    CLI::App& command = add_model_command("compile", "Turn a model into a C++ class");
    command.add_option("--name", compile_.name, "The name of the class and of its files")
        ->required();
    add_path(command, "-o,--output", compile_.output_folder, "Write the files here")
        ->type_name("DIR")
        ->required();
    add_list(command, "--shape", compile_.inputs.shapes, "NAME=1x128", "Fix an input's shape");
    add_list(command, "--carry", compile_.carried, "OUTPUT=INPUT",
             "Keep an output as the next run's input");
    command.add_flag("--freeze-initializers", compile_.freeze_initializers,
                     "Make overridable initializers constant");
    add_settings(command, compile_.session, "The most threads that a run may use; 1 if not given");
  }

  void add_pack() {
    CLI::App& command =
        add_model_command("pack", "Make one program of a runner, a model and options");
    if (own_.packed) add_path(command, "MODEL", model_, "A model to replace this program's");
    add_path(command, "-o,--output", pack_.output, "The program to write")
        ->type_name("PROGRAM")
        ->required();
    add_path(command, "--runner", pack_.runner,
             "A program from tenon::run_program, in place of this one")
        ->type_name("PROGRAM");
    add_session_flags(command, pack_.session);
  }

  void add_ops() {
    CLI::App& command = *app_.add_subcommand(
        "ops", "List the operators in this program, or those that models need");
    CLI::Option* models = command.add_option(
        "MODEL", ops_.models, "List what these need, as an OPS_FILE for tenon_add_engine");
    add_path(command, "-o,--output", ops_.output, "Write that list here")
        ->type_name("FILE")
        ->needs(models);
    add_list(command, "--set", ops_.session.settings, "KEY=VALUE",
             "An option that the models will run with");
    CLI::Option* markdown =
        command.add_flag("--markdown", ops_.markdown, "Print a Markdown table")->excludes(models);
    command.add_flag("--json", ops_.json, "Print the schemas as a JSON list")
        ->excludes(models)
        ->excludes(markdown);
  }

  const ModelFile& own_;
  CLI::App app_;
  std::filesystem::path model_;
  std::vector<std::string> plugins_;
  RunFlags run_;
  DiffFlags diff_;
  BenchFlags bench_;
  InspectFlags inspect_;
  TestFlags test_;
  OptimizeFlags optimize_;
  CompileFlags compile_;
  PackFlags pack_;
  OpsFlags ops_;
};

}  // namespace

int dispatch(int argc, char** argv, const Host& host, const ModelFile& own) {
  return CommandLine{own}.execute(argc, argv, host);
}

}  // namespace tenon::cli
