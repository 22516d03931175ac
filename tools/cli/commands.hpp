// The commands of the tenon program, and what the command line gives each. A command returns its
// exit status, or throws.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace tenon {
class KernelTable;
}

namespace tenon::cli {

// The command line itself is wrong, as against a file or a model.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct SessionFlags {
  std::optional<int> threads;
  bool parallel = false;
  std::vector<std::string> settings;  // KEY=VALUE
  std::string trace_file;
};

struct InputFlags {
  std::vector<std::string> files;  // NAME=FILE
  std::string folder;
  std::vector<std::string> shapes;  // NAME=1x128
  bool make_up = false;
};

struct ModelFlags {
  std::string model;
  SessionFlags session;
  InputFlags inputs;
};

struct RunFlags : ModelFlags {
  std::string output_folder;
  std::string format = "npy";
};

struct BenchFlags : ModelFlags {
  double seconds = 3;
  bool profile = false;
  bool json = false;
};

struct InspectFlags : ModelFlags {
  bool json = false;
  bool dot = false;
};

struct TestFlags {
  std::vector<std::string> folders;
  SessionFlags session;
  std::optional<double> relative_l2;
  bool allow_unsupported = false;
};

int run(const KernelTable& kernels, const RunFlags& flags);
int bench(const KernelTable& kernels, const BenchFlags& flags);
int inspect(const KernelTable& kernels, const InspectFlags& flags);
int test(const KernelTable& kernels, const TestFlags& flags);
int list_operators(const KernelTable& kernels, bool markdown);
int list_options(const KernelTable& kernels);

}  // namespace tenon::cli
