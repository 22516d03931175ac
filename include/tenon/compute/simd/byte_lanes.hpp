// Moves bytes into and out of the lanes of a float vector.
#pragma once

#include <cstring>
#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI {

// Loads `access.count` bytes, each zero-extended into a 32-bit lane.
template <class V, bool Whole>
typename V::Bits load_bytes(const std::uint8_t* from, detail::Access<V, Whole> access) {
  using Bits = typename V::Bits;
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX512_BIT
  const __m128i bytes =
      Whole ? _mm_loadu_si128(reinterpret_cast<const __m128i*>(from))
            : _mm512_maskz_extracti32x4_epi32(
                  0xf, _mm512_maskz_loadu_epi8((1ULL << access.count) - 1, from), 0);
  return __builtin_bit_cast(Bits, _mm512_maskz_cvtepu8_epi32(0xffff, bytes));
#else
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX2_BIT
  if constexpr (Whole) return __builtin_bit_cast(Bits, _mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_SSE2_BIT
  if constexpr (Whole) {
    int word = 0;
    std::memcpy(&word, from, sizeof word);
    return __builtin_bit_cast(
        Bits, _mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128(word), __m128i{}), __m128i{}));
  }
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_NEON_BIT
  if constexpr (Whole) {
    std::uint32_t word = 0;
    std::memcpy(&word, from, sizeof word);
    return __builtin_bit_cast(Bits, vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(word)))));
  }
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_SIMD128_BIT
  if constexpr (Whole) {
    return __builtin_bit_cast(Bits, wasm_u32x4_extend_low_u16x8(
                                        wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from))));
  }
#endif
  Bits lanes{};
  for (Index i = 0; i < access.count; ++i) lanes[i] = from[i];
  return lanes;
#endif
}

// Stores the low byte of each of the first `access.count` lanes.
template <class V, bool Whole>
void store_bytes(typename V::Bits lanes, std::uint8_t* to, detail::Access<V, Whole> access) {
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX512_BIT
  const auto words = __builtin_bit_cast(__m512i, lanes);
  if constexpr (Whole) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_maskz_cvtepi32_epi8(0xffff, words));
  } else {
    _mm512_mask_cvtepi32_storeu_epi8(to, static_cast<__mmask16>((1U << access.count) - 1), words);
  }
#else
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX2_BIT
  if constexpr (Whole) {
    const __m256i halves =
        _mm256_shuffle_epi8(__builtin_bit_cast(__m256i, lanes), _mm256_set1_epi32(0x0c080400));
    return _mm_storeu_si64(to, _mm_unpacklo_epi32(_mm256_castsi256_si128(halves),
                                                  _mm256_extracti128_si256(halves, 1)));
  }
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_SSE2_BIT
  if constexpr (Whole) {
    const __m128i shorts = _mm_packs_epi32(__builtin_bit_cast(__m128i, lanes & 0xffU), __m128i{});
    const int word = _mm_cvtsi128_si32(_mm_packus_epi16(shorts, shorts));
    std::memcpy(to, &word, sizeof word);
    return;
  }
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_NEON_BIT
  if constexpr (Whole) {
    const uint16x4_t shorts = vmovn_u32(__builtin_bit_cast(uint32x4_t, lanes));
    const std::uint32_t word =
        vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(shorts, shorts))), 0);
    std::memcpy(to, &word, sizeof word);
    return;
  }
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_SIMD128_BIT
  if constexpr (Whole) {
    const v128_t bytes =
        wasm_i8x16_swizzle(__builtin_bit_cast(v128_t, lanes), wasm_i32x4_const_splat(0x0c080400));
    return wasm_v128_store32_lane(to, bytes, 0);
  }
#endif
  for (Index i = 0; i < access.count; ++i) to[i] = static_cast<std::uint8_t>(lanes[i]);
#endif
}

}  // namespace tenon::compute::inline TENON_ABI
