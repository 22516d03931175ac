// Compiles device code with NVRTC, which is loaded only when there is something to compile.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <tenon/providers/cuda/driver.hpp>
#include <vector>

namespace tenon::cuda::detail {

class Compiler {
 public:
  // The result is what `cuModuleLoadData` takes. An architecture is a number such as 90.
  static std::string compile(const std::string& code, int architecture, bool flush_denormals) {
    return Compiler{architecture}.run(code, architecture, flush_denormals);
  }

 private:
  explicit Compiler(int architecture) : library_{open_library(architecture)} {}

  // A driver cannot load code from a later major version of NVRTC, and 12 is the last version that
  // supports GPUs before Turing.
  static void* open_library(int architecture) {
    constexpr int oldest = 12;
    const int newest = architecture < 75 ? oldest : get(driver().version) / 1000;
    for (int generation = newest; generation >= oldest; --generation) {
      if (void* library = tenon::detail::load_library(text("libnvrtc.so.", generation).c_str()))
        return library;
    }
    fail(ErrorCode::provider, "cannot load libnvrtc.so.", newest,
         "; install CUDA's NVRTC, and put its folder on the library path");
  }

  template <class... Parameters>
  int status(const char* name, Parameters... arguments) const {
    void* function = tenon::detail::find_symbol(library_, name);
    if (function == nullptr) fail(ErrorCode::provider, "NVRTC lacks ", name);
    return reinterpret_cast<int (*)(Parameters...)>(function)(arguments...);
  }

  template <class... Parameters>
  void call(const char* name, Parameters... arguments) const {
    if (const int code = status(name, arguments...); code != 0)
      fail(ErrorCode::provider, name, " failed: error ", code);
  }

  std::string read(void* program, const std::string& getter) const {
    std::size_t size = 0;
    call((getter + "Size").c_str(), program, &size);
    std::string bytes(size, '\0');
    call(getter.c_str(), program, bytes.data());
    return bytes;
  }

  // The newest architecture that NVRTC knows and that the device can run.
  int target_for(int architecture) const {
    int count = 0;
    call("nvrtcGetNumSupportedArchs", &count);
    std::vector<int> known(count);
    call("nvrtcGetSupportedArchs", known.data());
    std::erase_if(known, [&](int one) { return one > architecture; });
    if (known.empty())
      fail(ErrorCode::provider, "the GPU is an sm_", architecture,
           ", which is too old for this NVRTC");
    return *std::max_element(known.begin(), known.end());
  }

  std::string run(const std::string& code, int architecture, bool flush_denormals) const {
    // For a GPU that is newer than NVRTC, this makes PTX, which the driver compiles.
    const int target = target_for(architecture);
    const std::string machine =
        text("--gpu-architecture=", target == architecture ? "sm_" : "compute_", target);
    const std::array flags{machine.c_str(), "--std=c++17", "--device-as-default-execution-space",
                           "--disable-warnings", flush_denormals ? "--ftz=true" : "--ftz=false"};
    void* program = nullptr;
    const char* const* no_headers = nullptr;
    call("nvrtcCreateProgram", &program, code.c_str(), "kernel.cu", 0, no_headers, no_headers);
    const std::shared_ptr<void> owner{program,
                                      [this](void* done) { status("nvrtcDestroyProgram", &done); }};
    if (status("nvrtcCompileProgram", program, static_cast<int>(flags.size()), flags.data()) != 0)
      fail(ErrorCode::provider, "NVRTC cannot compile the kernel:\n",
           read(program, "nvrtcGetProgramLog").c_str());
    return read(program, target == architecture ? "nvrtcGetCUBIN" : "nvrtcGetPTX");
  }

  void* library_;
};

}  // namespace tenon::cuda::detail
