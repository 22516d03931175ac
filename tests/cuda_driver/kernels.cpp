#include "kernels.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include "kept.hpp"
#include "memory.hpp"

namespace test_driver {

// As in host_cuda.inc.
struct Machine {
  unsigned thread, block, block_size, grid_size;
  void (*meet)();
  void* (*reach)(const void*);
};

namespace {

using boost::context::fiber;

fiber* scheduler = nullptr;  // as the running thread of a block sees it

void meet() {
  fiber* own = scheduler;
  *own = std::move(*own).resume();
  scheduler = own;
}

// Each thread runs to its next barrier before another starts. A race then shows in one order or the
// other.
void run_block(const Kernel& kernel, Machine& machine, void* const* arguments, bool backwards) {
  static const boost::context::pooled_fixedsize_stack stacks{32768, 256};
  std::vector<fiber> threads(machine.block_size);
  for (fiber& thread : threads) {
    thread = {std::allocator_arg, boost::context::pooled_fixedsize_stack{stacks},
              [&](fiber&& back) {
                scheduler = &back;
                kernel.call(&machine, arguments);
                return std::move(back);
              }};
  }
  for (size_t waiting = threads.size(); waiting > 0;) {
    waiting = 0;
    for (unsigned i = 0; i < machine.block_size; ++i) {
      machine.thread = backwards ? machine.block_size - 1 - i : i;
      fiber& thread = threads[machine.thread];
      thread = std::move(thread).resume();
      waiting += thread ? 1 : 0;
    }
    if (waiting != 0 && waiting != threads.size())
      misuse("only some of a block's threads reach a barrier");
  }
}

}  // namespace

std::shared_ptr<Kernel> compile(const std::string& source, const std::string& name) {
  const std::string whole = read_file(HOST_CUDA) + source + "\nENTRY(" + name + ")\n";
  const std::string library = kept_path(whole, ".so");
  if (!std::filesystem::exists(library)) {
    const std::string stem = library + std::to_string(getpid());
    std::ofstream{stem + ".cpp"} << whole;
    const std::string command =
        "'" COMPILER
        "' -std=c++17 -O1 -w -fwrapv -fno-strict-aliasing "
        "-fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error "
        "-fno-exceptions -fPIC -fno-semantic-interposition -shared -Wl,-Bsymbolic -nostdlib '" +
        stem + ".cpp' -lm -lc -o '" + stem + "'";
    if (std::system(command.c_str()) != 0) return {};
    std::filesystem::remove(stem + ".cpp");
    std::filesystem::rename(stem, library);
  }
  void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (loaded == nullptr) misuse(dlerror());
  auto kernel = std::make_shared<Kernel>();
  kernel->call = reinterpret_cast<decltype(kernel->call)>(dlsym(loaded, "driver_call"));
  for (const size_t* size =
           reinterpret_cast<const size_t* (*)()>(dlsym(loaded, "driver_parameters"))();
       *size != 0; ++size)
    kernel->parameter_sizes.push_back(*size);
  return kernel;
}

Launch::Launch(const std::shared_ptr<Kernel>& kernel, unsigned blocks, unsigned threads,
               void* const* arguments)
    : kernel_{kernel}, blocks_{blocks}, threads_{threads} {
  if (blocks == 0 || threads == 0 || threads > 1024) misuse("a launch has an impossible size");
  for (const size_t size : kernel->parameter_sizes)
    arguments_.emplace_back(static_cast<const char*>(*arguments++), size);
}

void Launch::operator()() const {
  const std::shared_ptr<Kernel> kernel = kernel_.lock();
  if (kernel == nullptr) misuse("a kernel runs after its module is unloaded");
  std::vector<void*> arguments(arguments_.size());
  for (size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = const_cast<char*>(arguments_[i].data());
  const auto translate = [](const void* pointer) -> void* {
    return pointer == nullptr ? nullptr : reach(reinterpret_cast<CUdeviceptr>(pointer), 0);
  };
  Machine machine{0, 0, threads_, blocks_, meet, translate};
  static unsigned launches = 0;
  const bool backwards = ++launches % 2 == 0;
  for (unsigned i = 0; i < blocks_; ++i) {
    machine.block = backwards ? blocks_ - 1 - i : i;
    run_block(*kernel, machine, arguments.data(), backwards == (i % 2 == 0));
  }
}

}  // namespace test_driver
