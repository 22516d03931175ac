// The few vector operations that differ between xsimd and the compiler's own vectors, which serve
// WebAssembly and the portable fallback.
#pragma once

#include <cmath>
#include <cstring>
#include <tenon/compute/simd/instruction_sets.hpp>

#if TENON_VECTOR_ISA == TENON_SIMD128_BIT
#include <wasm_simd128.h>
#elif TENON_VECTOR_ISA != TENON_PORTABLE_BIT
// GCC 12 takes the deliberately undefined vectors in its own AVX-512 header for mistakes.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop
#endif

namespace tenon::compute::inline TENON_ABI::detail {

// The compiler's own vector type, for what is the same everywhere: bit operations and conversions.
template <class T, int Bytes>
struct Builtin {
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on an alias
  typedef T Type __attribute__((vector_size(Bytes)));
};

#if TENON_VECTOR_ISA == TENON_PORTABLE_BIT || TENON_VECTOR_ISA == TENON_SIMD128_BIT

template <class T, class Set>
struct Registers {
  using Type = typename Builtin<T, Set::vector_bytes>::Type;
  static constexpr int lanes = Set::vector_bytes / sizeof(T);

  static Type broadcast(T value) { return value - Type{}; }
  static Type load(const T* from) {
    Type result;
    std::memcpy(&result, from, sizeof result);
    return result;
  }
  static void store(Type value, T* to) { std::memcpy(to, &value, sizeof value); }
  static Type fma(Type a, Type b, Type c) { return a * b + c; }
  static Type select(decltype(Type{} < Type{}) mask, Type a, Type b) { return mask ? a : b; }
  static Type max(Type a, Type b) { return a < b ? b : a; }
  static Type min(Type a, Type b) { return b < a ? b : a; }
  static Type sqrt(Type a) {
    for (int i = 0; i < lanes; ++i) a[i] = std::sqrt(a[i]);
    return a;
  }
};

#else

// TENON_X86 names the intrinsic of the unit's width.
#if TENON_VECTOR_ISA == TENON_SSE2_BIT
using Architecture = xsimd::sse2;
#define TENON_X86(name) _mm_##name
#elif TENON_VECTOR_ISA == TENON_AVX2_BIT
using Architecture = xsimd::fma3<xsimd::avx2>;
#define TENON_X86(name) _mm256_##name
#elif TENON_VECTOR_ISA == TENON_AVX512_BIT
using Architecture = xsimd::avx512bw;
#define TENON_X86(name) _mm512_##name
#else
using Architecture = xsimd::neon64;
#endif

template <class T, class Set>
struct Registers {
  using Type = xsimd::batch<T, Architecture>;
  static_assert(sizeof(Type) == Set::vector_bytes);

  static Type broadcast(T value) { return Type(value); }
  static Type load(const T* from) { return Type::load_unaligned(from); }
  static void store(Type value, T* to) { value.store_unaligned(to); }
  static Type fma(Type a, Type b, Type c) {
#if TENON_VECTOR_ISA == TENON_AVX512_BIT
    // For AVX-512, xsimd 8 multiplies and then adds, which is a third slower.
    if constexpr (std::same_as<T, float>) {
      return _mm512_fmadd_ps(a, b, c);
    } else {
      return _mm512_fmadd_pd(a, b, c);
    }
#else
    return xsimd::fma(a, b, c);
#endif
  }
  static Type select(typename Type::batch_bool_type mask, Type a, Type b) {
    return xsimd::select(mask, a, b);
  }
  // x86's own instructions give their second operand for a NaN, and Arm's give NaN.
#ifndef TENON_X86
  static Type max(Type a, Type b) { return select(a < b, b, a); }
  static Type min(Type a, Type b) { return select(b < a, b, a); }
#else
  static Type max(Type a, Type b) {
    if constexpr (std::same_as<T, float>)
      return TENON_X86(max_ps)(b, a);
    else
      return TENON_X86(max_pd)(b, a);
  }
  static Type min(Type a, Type b) {
    if constexpr (std::same_as<T, float>)
      return TENON_X86(min_ps)(b, a);
    else
      return TENON_X86(min_pd)(b, a);
  }
#endif
  static Type sqrt(Type a) {
#ifndef TENON_X86
    // On Arm, xsimd 8's own is an estimate, and gives NaN for infinity.
    if constexpr (std::same_as<T, float>) return vsqrtq_f32(a);
#endif
    return xsimd::sqrt(a);
  }
};

#endif

// Loads and stores that touch only the first `count` floats. The other lanes load as `rest`.
template <class Set>
struct PartialAccess {
  using Floats = Registers<float, Set>;
  using Type = typename Floats::Type;

#if TENON_VECTOR_ISA == TENON_AVX512_BIT
  static __mmask16 mask(Index count) { return static_cast<__mmask16>((1U << count) - 1); }
  static Type load(const float* from, Index count, float rest) {
    return _mm512_mask_loadu_ps(_mm512_set1_ps(rest), mask(count), from);
  }
  static void store(Type value, float* to, Index count) {
    _mm512_mask_storeu_ps(to, mask(count), value);
  }
#else
  static constexpr int lanes = Set::vector_bytes / sizeof(float);
  using Lanes = typename Builtin<float, Set::vector_bytes>::Type;

  // Unrolled, or the compiler calls memcpy. AVX2's masked store is slower than this on AMD's cores.
  static Type load(const float* from, Index count, float rest) {
    Lanes result = rest - Lanes{};
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) {
      if (i >= count) break;
      result[i] = from[i];
    }
    return __builtin_bit_cast(Type, result);
  }
  static void store(Type value, float* to, Index count) {
    const auto values = __builtin_bit_cast(Lanes, value);
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) {
      if (i >= count) break;
      to[i] = values[i];
    }
  }
#endif
};

}  // namespace tenon::compute::inline TENON_ABI::detail
