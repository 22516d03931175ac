// The commands of the tenon program, and what the command line gives each. A command returns its
// exit status, or throws.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model_file.hpp"

namespace tenon::cli {

struct Host;

// A mistake in the command line itself, rather than in a file or a model.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct SessionFlags {
  std::optional<int> threads;
  bool parallel = false;
  std::vector<std::string> settings;  // KEY=VALUE
  std::vector<std::string> providers;
  std::vector<std::string> provider_options;  // KEY=VALUE
  bool cpu = false;
  std::filesystem::path trace_file;
  std::optional<double> timeout;  // in seconds
};

struct InputFlags {
  std::vector<std::string> files;  // NAME=FILE, or a .npz file alone
  std::filesystem::path folder;
  std::vector<std::string> shapes;  // NAME=1x128
  bool make_up = false;
};

struct ModelFlags {
  ModelFile model;
  SessionFlags session;
  InputFlags inputs;
  // The model is only being inspected. If another program packed it, stored options that this
  // program does not know are skipped.
  bool only_looks = false;
};

struct RunFlags : ModelFlags {
  std::filesystem::path output_folder;
  std::string format = "npy";
  std::vector<std::string> outputs;  // beside the model's own
  std::filesystem::path archive;
};

struct DiffFlags : ModelFlags {
  std::filesystem::path reference_file;
  std::vector<std::string> reference_settings;  // KEY=VALUE
  double tolerance = 1e-4;
};

struct BenchFlags : ModelFlags {
  double seconds = 3;
  bool profile = false;
  bool json = false;
};

struct InspectFlags : ModelFlags {
  bool json = false;
  bool dot = false;
  std::string why;  // an operator
};

struct TestFlags {
  std::vector<std::string> folders;
  SessionFlags session;
  std::optional<double> relative_l2;
  bool allow_unsupported = false;
};

struct OptimizeFlags : ModelFlags {
  std::filesystem::path output;
};

struct CompileFlags : ModelFlags {
  std::string name;
  std::filesystem::path output_folder;
  std::vector<std::string> carried;  // OUTPUT=INPUT
  bool freeze_initializers = false;
};

struct PackFlags : ModelFlags {
  std::filesystem::path output;
  std::filesystem::path runner;
};

struct OpsFlags {
  std::vector<std::string> models;
  SessionFlags session;
  std::filesystem::path output;
  bool markdown = false;
  bool json = false;
};

int run(const Host& host, const RunFlags& flags);
// `built_in` is the host without its plug-ins.
int diff(const Host& host, const Host& built_in, const DiffFlags& flags);
int bench(const Host& host, const BenchFlags& flags);
int inspect(const Host& host, const InspectFlags& flags);
int explain_pattern(const Host& host, const InspectFlags& flags);
int test(const Host& host, const TestFlags& flags);
int optimize(const Host& host, const OptimizeFlags& flags);
int compile(const Host& host, const CompileFlags& flags);
int pack(const Host& host, const PackFlags& flags);
int list_operators(const Host& host, const OpsFlags& flags);
int list_options(const Host& host);

// Parses the command line and runs its command. `own` is the model packed in this program, if any.
int dispatch(int argc, char** argv, const Host& host, const ModelFile& own);

}  // namespace tenon::cli
