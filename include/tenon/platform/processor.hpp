// Which instructions this processor has.
#pragma once

#include <array>
#include <cstddef>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif
#ifdef __APPLE__
// <sys/sysctl.h> would also declare `user`, `proc` and other common names.
extern "C" int sysctlbyname(const char*, void*, std::size_t*, void*, std::size_t);
#endif

namespace tenon::detail {

#ifdef __APPLE__
// Zero if the system does not know the name.
inline int system_number(const char* name) {
  int number = 0;
  std::size_t bytes = sizeof number;
  return sysctlbyname(name, &number, &bytes, nullptr, 0) == 0 ? number : 0;
}
#endif

struct ProcessorFeatures {
  bool sse2 = false;
  bool avx2 = false;    // with FMA
  bool avx512 = false;  // F, CD, DQ and BW
  bool neon = false;
  bool simd128 = false;        // WebAssembly's
  bool fast_bf16 = false;      // a bf16 multiplication that beats float: BFMMLA or vdpbf16ps
  bool byte_products = false;  // VNNI, or Arm's dot product
  bool avx_vnni = false;       // the same for 256 bits, without AVX-512
  bool byte_matrices = false;  // Arm's i8mm
  bool spare_adders = false;
};

inline ProcessorFeatures processor_features() {
  ProcessorFeatures has;
#if defined(__x86_64__)
  __builtin_cpu_init();
  has.sse2 = true;
  has.avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  has.avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  // vdpbf16ps doubles float's rate on AMD's cores, but is slower than float on Intel's.
  has.fast_bf16 = __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
  has.byte_products = __builtin_cpu_supports("avx512vnni");
  // Older compilers have no name for it. Each query traps in a virtual machine, so it is made once.
  static const bool avx_vnni = [] {
    std::array<unsigned, 4> leaf{};
    return __get_cpuid_count(7, 1, leaf.data(), &leaf[1], &leaf[2], &leaf[3]) != 0 &&
           (leaf[0] >> 4 & 1U) != 0;
  }();
  has.avx_vnni = has.avx2 && avx_vnni;
  has.spare_adders = __builtin_cpu_is("amd") != 0;
#elif defined(__aarch64__)
  has.neon = true;
#if defined(__linux__)
  constexpr unsigned long hwcap2_bf16 = 1UL << 14;
  constexpr unsigned long hwcap2_i8mm = 1UL << 13;
  constexpr unsigned long hwcap_dot_product = 1UL << 20;
  has.fast_bf16 = (getauxval(AT_HWCAP2) & hwcap2_bf16) != 0;
  has.byte_products = (getauxval(AT_HWCAP) & hwcap_dot_product) != 0;
  has.byte_matrices = (getauxval(AT_HWCAP2) & hwcap2_i8mm) != 0;
#elif defined(__APPLE__)
  has.fast_bf16 = system_number("hw.optional.arm.FEAT_BF16") != 0;
  has.byte_products = system_number("hw.optional.arm.FEAT_DotProd") != 0;
  has.byte_matrices = system_number("hw.optional.arm.FEAT_I8MM") != 0;
#endif
#elif defined(__wasm__)
  // A host that lacks an instruction refuses the whole module, so there is nothing to ask.
  has.simd128 = true;
#endif
  return has;
}

// Tells the processor that this thread is spinning.
inline void spin_pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace tenon::detail
