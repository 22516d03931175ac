// Ways to add, to each 32-bit lane, the four products of its unsigned and its signed bytes. None is
// used where it could saturate.
#pragma once

#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// Exact for any bytes, since they are widened first.
struct WidenedBytes {
  static constexpr std::string_view name = "int8-widened";
  template <class Set>
  static constexpr unsigned offset = 0;

  template <class Bits>
  static Bits add(Bits sum, Bits unsigned_bytes, Bits signed_bytes) {
#ifdef TENON_X86
    using Register = decltype(TENON_X86(set1_epi16)(0));
    const auto u = __builtin_bit_cast(Register, unsigned_bytes);
    const auto s = __builtin_bit_cast(Register, signed_bytes);
    const Register even = TENON_X86(madd_epi16)(
        u & TENON_X86(set1_epi16)(0xff), TENON_X86(srai_epi16)(TENON_X86(slli_epi16)(s, 8), 8));
    const Register odd =
        TENON_X86(madd_epi16)(TENON_X86(srli_epi16)(u, 8), TENON_X86(srai_epi16)(s, 8));
    return sum + (__builtin_bit_cast(Bits, even) + __builtin_bit_cast(Bits, odd));
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_SIMD128_BIT
    const auto u = __builtin_bit_cast(v128_t, unsigned_bytes);
    const auto s = __builtin_bit_cast(v128_t, signed_bytes);
    const v128_t even =
        wasm_i32x4_dot_i16x8(u & wasm_i16x8_splat(0xff), wasm_i16x8_shr(wasm_i16x8_shl(s, 8), 8));
    const v128_t odd = wasm_i32x4_dot_i16x8(wasm_u16x8_shr(u, 8), wasm_i16x8_shr(s, 8));
    return sum + (__builtin_bit_cast(Bits, even) + __builtin_bit_cast(Bits, odd));
#else
#pragma GCC unroll 4
    for (int shift = 0; shift < 32; shift += 8)
      sum +=
          (unsigned_bytes >> shift & 0xffU) * (((signed_bytes >> shift & 0xffU) ^ 0x80U) - 0x80U);
    return sum;
#endif
  }
};

// Uses vpmaddubsw. The caller must make sure that each sum of two products fits in 16 bits.
struct PairedBytes {
  static constexpr std::string_view name = "int8-paired";
  template <class Set>
  static constexpr unsigned offset = 0;

  template <class Bits>
  static Bits add(Bits sum, Bits unsigned_bytes, Bits signed_bytes) {
#if defined(TENON_X86) && TENON_VECTOR_ISA != TENON_SSE2_BIT
    using Register = decltype(TENON_X86(set1_epi16)(0));
    const Register pairs = TENON_X86(maddubs_epi16)(__builtin_bit_cast(Register, unsigned_bytes),
                                                    __builtin_bit_cast(Register, signed_bytes));
    return sum + __builtin_bit_cast(Bits, TENON_X86(madd_epi16)(pairs, TENON_X86(set1_epi16)(1)));
#else
    return WidenedBytes::add(sum, unsigned_bytes, signed_bytes);
#endif
  }

#if defined(TENON_X86) && TENON_VECTOR_ISA != TENON_SSE2_BIT
  // `add` in two steps, for bytes so small that the sum of several pairs fits in 16 bits:
  // `add_narrow` accumulates in 16 bits, and `widen` converts the sums to 32.
  template <class Bits>
  static Bits add_narrow(Bits pairs, Bits unsigned_bytes, Bits signed_bytes) {
    using Register = decltype(TENON_X86(set1_epi16)(0));
    return __builtin_bit_cast(
        Bits,
        TENON_X86(add_epi16)(__builtin_bit_cast(Register, pairs),
                             TENON_X86(maddubs_epi16)(__builtin_bit_cast(Register, unsigned_bytes),
                                                      __builtin_bit_cast(Register, signed_bytes))));
  }
  template <class Bits>
  static Bits widen(Bits pairs) {
    using Register = decltype(TENON_X86(set1_epi16)(0));
    return __builtin_bit_cast(
        Bits, TENON_X86(madd_epi16)(__builtin_bit_cast(Register, pairs), TENON_X86(set1_epi16)(1)));
  }
#endif
};

// Uses vpdpbusd or SDOT, as inline assembly so that the unit needs no compiler flag for them.
struct DottedBytes {
  static constexpr std::string_view name = "int8-dot";
  // SDOT reads both operands as signed, so the caller subtracts this offset from unsigned bytes
  // that may exceed 127.
  template <class Set>
  static constexpr unsigned offset = Set::isa == Isa::neon ? 128 : 0;

  template <class Bits>
  static Bits add(Bits sum, [[maybe_unused]] Bits unsigned_bytes,
                  [[maybe_unused]] Bits signed_bytes) {
#ifdef __aarch64__
    asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum)
        : "w"(unsigned_bytes), "w"(signed_bytes));
#elif defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX2_BIT
    // AVX-VNNI's encoding, since the assembler would choose AVX-512's.
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(unsigned_bytes), "x"(signed_bytes));
#elif defined(__x86_64__)
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(unsigned_bytes), "v"(signed_bytes));
#endif
    return sum;
  }
};

// Calls `visit(set, products)` with the instruction set and the fastest of these structs for `cpu`.
template <class Visit>
void with_byte_products(const Cpu& cpu, const Visit& visit) {
  with_instruction_set(cpu.isa, [&]<class Set>(Set set) {
    if constexpr (Set::isa == Isa::avx2 || Set::isa == Isa::avx512 || Set::isa == Isa::neon) {
      if (cpu.byte_products) return visit(set, DottedBytes{});
    }
    visit(set, std::conditional_t < Set::isa == Isa::avx512 || Set::isa == Isa::avx2, PairedBytes,
          WidenedBytes > {});
  });
}

}  // namespace tenon::compute::inline TENON_ABI::detail
