// Moves 16-bit floats into and out of the lanes of a float vector.
#pragma once

#include <cstring>
#include <tenon/compute/simd/dispatch.hpp>
#include <tenon/core/float16.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// A vector's worth of T, with none of the operations.
template <class T, class V>
struct LanesOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on an alias
  typedef T Type __attribute__((vector_size(sizeof(T) * V::lanes), aligned(1), may_alias));
};

// Every processor with AVX2 also has F16C. Inline assembly uses it without the flag -mf16c.
#if defined(TENON_X86) && TENON_VECTOR_ISA != TENON_SSE2_BIT
template <class V>
V load_halves(const Float16* from) {
  typename V::Bits lanes;
  asm("vcvtph2ps %1, %0"
      : "=v"(lanes)
      : "v"(*reinterpret_cast<const typename LanesOf<std::uint16_t, V>::Type*>(from)));
  return V::from_bits(lanes);
}
template <class V>
void store_halves(V x, Float16* to) {
  typename LanesOf<std::uint16_t, V>::Type halves;
  asm("vcvtps2ph $0, %1, %0"
      : "=x"(halves)
      : "v"(select(x == x, x, copy_sign(V{NAN}, x)).bits()));  // NOLINT(misc-redundant-expression)
  std::memcpy(static_cast<void*>(to), &halves, sizeof halves);
}
#else
template <class V>
V load_halves(const Float16* from) {
  using Bits = typename V::Bits;
  const Bits halves = __builtin_convertvector(
      *reinterpret_cast<const typename LanesOf<std::uint16_t, V>::Type*>(from), Bits);
  const Bits magnitude = halves & 0x7fffU;
  const V number = V::from_integers(magnitude);
  const V normal = select(number < 0x7c00, V::from_bits((magnitude << 13) + 0x38000000U),
                          V::from_bits((magnitude << 13) + 0x70000000U));
  return copy_sign(select(number < 0x400, number * 0x1p-24F, normal), V::from_bits(halves << 16));
}
template <class V>
void store_halves(V x, Float16* to) {
  using Bits = typename V::Bits;
  const auto bits = [](Bits value) { return V::from_bits(value); };
  const V size = min(abs(x), 0x1p16F);
  const Bits normal = (size.bits() - 0x38000000U + 0xfffU + (size.bits() >> 13 & 1U)) >> 13;
  const V finite = select(size < 0x1p-14F, bits((size + 0.5F).bits() - 0x3f000000U), bits(normal));
  const auto is_number = x == x;  // NOLINT(misc-redundant-expression)
  const Bits halves =
      select(is_number, finite, bits(Bits{} + 0x7e00U)).bits() | (x.bits() >> 16 & 0x8000U);
  using Halves = typename LanesOf<std::uint16_t, V>::Type;
  *reinterpret_cast<Halves*>(to) = __builtin_convertvector(halves, Halves);
}
#endif

template <class V>
V load_halves(const BFloat16* from) {
  using Bits = typename V::Bits;
  const auto halves = *reinterpret_cast<const typename LanesOf<std::uint16_t, V>::Type*>(from);
  // GCC 12 would widen each half of the vector by itself.
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX512_BIT
  const auto words = __builtin_bit_cast(
      Bits, _mm512_maskz_cvtepu16_epi32(0xffff, __builtin_bit_cast(__m256i, halves)));
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX2_BIT
  const auto words =
      __builtin_bit_cast(Bits, _mm256_cvtepu16_epi32(__builtin_bit_cast(__m128i, halves)));
#else
  const Bits words = __builtin_convertvector(halves, Bits);
#endif
  return V::from_bits(words << 16);
}

}  // namespace tenon::compute::inline TENON_ABI::detail
