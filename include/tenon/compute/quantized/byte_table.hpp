// Looks bytes up in a table of 256.
#pragma once

#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI {

// y[i] = table[x[i]], for a table of 256 bytes. `y` may be `x`.
struct LookUpBytes {
  template <class V>
  static void run(const std::uint8_t* table, const std::uint8_t* x, std::uint8_t* y, Index count) {
    Index i = 0;
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX512_BIT
    // Without VBMI the narrowest permutation is of words, so each lookup finds a pair of entries.
    const __m512i parts[]{_mm512_loadu_si512(table), _mm512_loadu_si512(table + 64),
                          _mm512_loadu_si512(table + 128), _mm512_loadu_si512(table + 192)};
    const auto pairs = [&](__m512i bytes) {
      const __m512i places = _mm512_srli_epi16(bytes, 1);
      return _mm512_mask_blend_epi16(_mm512_test_epi16_mask(bytes, _mm512_set1_epi16(128)),
                                     _mm512_permutex2var_epi16(parts[0], places, parts[1]),
                                     _mm512_permutex2var_epi16(parts[2], places, parts[3]));
    };
    const auto has_bit = [](__m512i bytes, short bit) {
      return _mm512_test_epi16_mask(bytes, _mm512_set1_epi16(bit));
    };
    for (; i + 64 <= count; i += 64) {
      const __m512i bytes = _mm512_loadu_si512(x + i);
      const __m512i even = pairs(bytes);
      const __m512i odd = pairs(_mm512_srli_epi16(bytes, 8));
      _mm512_storeu_si512(
          y + i,
          _mm512_mask_blend_epi8(
              0xaaaaaaaaaaaaaaaaULL, _mm512_mask_srli_epi16(even, has_bit(bytes, 1), even, 8),
              _mm512_mask_slli_epi16(odd, _knot_mask32(has_bit(bytes, 256)), odd, 8)));
    }
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX2_BIT
    // Sixteen entries at a time. An index with its top bit set gives zero.
    for (; i + 32 <= count; i += 32) {
      __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(x + i));
      __m256i found{};
#pragma GCC unroll 16
      for (Index part = 0; part < 256;
           part += 16, bytes = _mm256_sub_epi8(bytes, _mm256_set1_epi8(16))) {
        const __m256i entries = _mm256_broadcastsi128_si256(
            _mm_loadu_si128(reinterpret_cast<const __m128i*>(table + part)));
        found |= _mm256_shuffle_epi8(entries, _mm256_adds_epu8(bytes, _mm256_set1_epi8(0x70)));
      }
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(y + i), found);
    }
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_NEON_BIT
    const uint8x16x4_t parts[]{vld1q_u8_x4(table), vld1q_u8_x4(table + 64),
                               vld1q_u8_x4(table + 128), vld1q_u8_x4(table + 192)};
    for (; i + 16 <= count; i += 16) {
      const uint8x16_t bytes = vld1q_u8(x + i);
      vst1q_u8(y + i, vqtbl4q_u8(parts[0], bytes) | vqtbl4q_u8(parts[1], bytes - 64) |
                          vqtbl4q_u8(parts[2], bytes - 128) | vqtbl4q_u8(parts[3], bytes - 192));
    }
#endif
    for (; i < count; ++i) y[i] = table[x[i]];
  }
};

}  // namespace tenon::compute::inline TENON_ABI
