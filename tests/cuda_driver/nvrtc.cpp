// Has the real NVRTC compile each source, and then hands the test driver the source itself.
#include <dlfcn.h>
#include <nvrtc.h>

#include <cstring>
#include <vector>

#include "kept.hpp"

namespace {

struct Program {
  nvrtcProgram real;
  std::string binary;
};

template <class... Parameters>
nvrtcResult real(const char* name, Parameters... arguments) {
  // The package from PyPI does not find its other half by itself.
  [[maybe_unused]] static void* const built_ins = dlopen(
      (std::filesystem::path{REAL_NVRTC}.parent_path() / "libnvrtc-builtins.so.13.0").c_str(),
      RTLD_NOW);
  static void* const library = dlopen(REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return NVRTC_ERROR_INTERNAL_ERROR;
  return reinterpret_cast<nvrtcResult (*)(Parameters...)>(dlsym(library, name))(arguments...);
}

Program& of(nvrtcProgram handle) { return *reinterpret_cast<Program*>(handle); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return real(__func__, count); }
nvrtcResult nvrtcGetSupportedArchs(int* all) { return real(__func__, all); }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return real(__func__, of(program).real, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return real(__func__, of(program).real, log);
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int count, const char* const* headers, const char* const* names) {
  *program = reinterpret_cast<nvrtcProgram>(
      new Program{nullptr, std::string{test_driver::binary_mark} + source});
  return real(__func__, &of(*program).real, source, name, count, headers, names);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  const nvrtcResult result = real(__func__, &of(*program).real);
  delete &of(*program);
  return result;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* flags) {
  std::string key = REAL_NVRTC + of(program).binary;
  for (int i = 0; i < count; ++i) key += flags[i];
  const std::string passed = test_driver::kept_path(key, ".passed");
  if (std::filesystem::exists(passed)) return NVRTC_SUCCESS;
  // NVRTC's own cache is in the real driver.
  std::vector<const char*> all(flags, flags + count);
  all.push_back("--no-cache");
  const nvrtcResult result = real(__func__, of(program).real, count + 1, all.data());
  if (result == NVRTC_SUCCESS) std::ofstream{passed} << key;
  return result;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  *size = of(program).binary.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* binary) {
  std::memcpy(binary, of(program).binary.c_str(), of(program).binary.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  return nvrtcGetCUBINSize(program, size);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* text) { return nvrtcGetCUBIN(program, text); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
