// Compiles CUDA source as host C++, and runs it with a fibre for each thread.
#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace test_driver {

struct Machine;

struct Kernel {
  std::vector<size_t> parameter_sizes;
  void (*call)(const Machine*, void* const*);
};

// Null if the source does not compile with a kernel of that name.
std::shared_ptr<Kernel> compile(const std::string& source, const std::string& name);

// It has copies of its arguments. It must run before its module is unloaded.
class Launch {
 public:
  Launch(const std::shared_ptr<Kernel>& kernel, unsigned blocks, unsigned threads,
         void* const* arguments);
  void operator()() const;

 private:
  std::weak_ptr<Kernel> kernel_;
  unsigned blocks_;
  unsigned threads_;
  std::vector<std::string> arguments_;
};

}  // namespace test_driver
