// Builds OpenCL programs, from source or from a binary.
#pragma once

#include <tenon/providers/opencl/api.hpp>

namespace tenon::opencl::detail {

// A tensor is a buffer, and the position in it of its first element: `x[x_at]`.
inline constexpr std::string_view source_prelude = R"(
#define IN(T, x) global const T* x, long x##_at
#define OUT(T, x) global T* x, long x##_at
#define FAULT global int* fault, long fault_code
#define REPORT_FAULT (*fault = (int)fault_code)
)";

inline cl_int build(cl_program program, cl_device_id id, bool flush_denormals) {
  // Some compilers print their warnings.
  return api().clBuildProgram(program, 1, &id, flush_denormals ? "-w -cl-denorms-are-zero" : "-w",
                              nullptr, nullptr);
}

// Returns no program if the driver rejects the binary.
inline Handle<cl_program> load_program(cl_context context, cl_device_id id,
                                       const std::string& binary, bool flush_denormals) {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Handle program{api().clCreateProgramWithBinary(context, 1, &id, &size, &bytes, nullptr, nullptr)};
  if (!program || build(program.get(), id, flush_denormals) != CL_SUCCESS) return {};
  return program;
}

inline Handle<cl_program> compile_program(cl_context context, cl_device_id id,
                                          const std::string& code, bool flush_denormals) {
  const char* letters = code.c_str();
  Handle program =
      create("take a program", api().clCreateProgramWithSource, context, 1, &letters, nullptr);
  if (const cl_int status = build(program.get(), id, flush_denormals); status != CL_SUCCESS) {
    fail(ErrorCode::provider, "OpenCL cannot compile the kernel: error ", status, "\n",
         query_text(api().clGetProgramBuildInfo, program.get(), id, CL_PROGRAM_BUILD_LOG));
  }
  return program;
}

// A program has a binary, perhaps empty, for each device of its context.
inline std::string program_binary(cl_program program, cl_device_id id) {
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
    if (devices[i] == id) return std::move(binaries[i]);
  }
  return {};
}

}  // namespace tenon::opencl::detail
