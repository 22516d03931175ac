// How this translation unit gets tenon's definitions.
//
// Headers-only (the default): each header ends by including its `.ipp`, and vector routines are
// compiled for the one instruction set that the compiler's flags allow.
//
// Linked (CMake defines TENON_LINKED_ISAS): headers hold declarations. The `.ipp` files and the
// vector routines, once per instruction set, come from libraries.
#pragma once

// Bits of the instruction-set mask; bit N stands for the `Isa` with value N.
#define TENON_SSE2_BIT 2
#define TENON_AVX2_BIT 4
#define TENON_AVX512_BIT 8
#define TENON_NEON_BIT 16
#define TENON_PORTABLE_BIT 32
#define TENON_SIMD128_BIT 64

#define TENON_PASTE_TOKENS(a, b) a##b
#define TENON_PASTE(a, b) TENON_PASTE_TOKENS(a, b)

// TENON_VECTOR_ISA is the instruction set whose vectors are defined in this unit, if any.
// TENON_ABI names the inline namespace that keeps differently built code apart in one program.
// TENON_MODE does that for code that is the same whichever instruction sets are linked.
#ifdef TENON_LINKED_ISAS
#define TENON_BUILT_ISAS TENON_LINKED_ISAS
#define TENON_ABI TENON_PASTE(linked_, TENON_LINKED_ISAS)
#define TENON_MODE linked
#else
#if defined(__AVX512F__) && defined(__AVX512CD__) && defined(__AVX512DQ__) && defined(__AVX512BW__)
#define TENON_VECTOR_ISA TENON_AVX512_BIT
#elif defined(__AVX2__) && defined(__FMA__)
#define TENON_VECTOR_ISA TENON_AVX2_BIT
#elif defined(__x86_64__)
#define TENON_VECTOR_ISA TENON_SSE2_BIT
#elif defined(__aarch64__)
#define TENON_VECTOR_ISA TENON_NEON_BIT
#elif defined(__wasm_simd128__)
#define TENON_VECTOR_ISA TENON_SIMD128_BIT
#else
#define TENON_VECTOR_ISA TENON_PORTABLE_BIT
#endif
#define TENON_BUILT_ISAS TENON_VECTOR_ISA
#define TENON_ABI TENON_PASTE(headers_, TENON_VECTOR_ISA)
#define TENON_MODE TENON_ABI
#endif

// Marks a definition in an `.ipp`. A per-ISA unit of a linked build includes the `.ipp` files only
// to instantiate the routines that they use. The definitions are inline there, so the unit emits no
// other code.
#ifdef TENON_VECTOR_ISA
#define TENON_DEFINE inline
#else
#define TENON_DEFINE
#endif

namespace tenon {

// The version of tenon that these headers belong to.
inline constexpr const char* version = "0.1.0";

}  // namespace tenon
