// Compiles each source once, or takes its binary from the cache.
#pragma once

#include <tenon/providers/opencl/commands.hpp>
#include <tenon/runtime/provider_interface.hpp>

namespace tenon::opencl::detail {

struct Program {
  Handle<cl_program> handle;
  std::string kernel;
};

class Programs {
 public:
  Programs(const Device& device, const ProviderContext& context)
      : device_{device},
        context_{context},
        // Some compilers print their warnings.
        flags_{context.config[tenon::options::flush_denormals] ? "-w -cl-denorms-are-zero" : "-w"} {
  }

  // The reference is good as long as this is.
  const Program& get(const Source& source) {
    const std::string code = text("// ", source.kernel(), source.text());
    const std::lock_guard lock{mutex_};
    if (const auto found = built_.find(code); found != built_.end()) return found->second;
    Handle<cl_program> program = load(code);
    if (!program) {
      tenon::detail::traced(context_.tracer, "compile", source.kernel(),
                            [&] { program = compile(code); });
      if (context_.cache.is_open()) context_.cache.add(code, binary_of(program.get()));
    }
    return built_.emplace(code, Program{std::move(program), source.kernel()}).first->second;
  }

 private:
  cl_int build(cl_program program) const {
    cl_device_id id = device_.id();
    return api().clBuildProgram(program, 1, &id, flags_, nullptr, nullptr);
  }

  // Nothing if the driver will not have the binary.
  Handle<cl_program> load(const std::string& code) const {
    const std::optional<std::string> binary = context_.cache.find(code);
    if (!binary || binary->empty()) return {};
    cl_device_id id = device_.id();
    const std::size_t size = binary->size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary->data());
    Handle program{api().clCreateProgramWithBinary(device_.context(), 1, &id, &size, &bytes,
                                                   nullptr, nullptr)};
    if (!program || build(program.get()) != CL_SUCCESS) return {};
    return program;
  }

  Handle<cl_program> compile(const std::string& code) const {
    const char* letters = code.c_str();
    Handle program = create("take a program", api().clCreateProgramWithSource, device_.context(), 1,
                            &letters, nullptr);
    if (const cl_int status = build(program.get()); status != CL_SUCCESS) {
      fail("OpenCL cannot compile the kernel: error ", status, "\n",
           query_text(api().clGetProgramBuildInfo, program.get(), device_.id(),
                      CL_PROGRAM_BUILD_LOG));
    }
    return program;
  }

  // A program has a binary, perhaps empty, for each device of its context.
  std::string binary_of(cl_program program) const {
    const auto devices =
        query_list<cl_device_id>(api().clGetProgramInfo, program, CL_PROGRAM_DEVICES);
    const auto sizes =
        query_list<std::size_t>(api().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    std::vector<std::string> binaries(sizes.size());
    std::vector<char*> places(sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      binaries[i].resize(sizes[i]);
      places[i] = binaries[i].data();
    }
    check(api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, places.size() * sizeof(char*),
                                 places.data(), nullptr),
          "give a program's binary");
    for (std::size_t i = 0; i < std::min(sizes.size(), devices.size()); ++i) {
      if (devices[i] == device_.id()) return std::move(binaries[i]);
    }
    return {};
  }

  const Device& device_;
  const ProviderContext& context_;
  const char* flags_;
  std::mutex mutex_;
  std::map<std::string, Program> built_;
};

}  // namespace tenon::opencl::detail
