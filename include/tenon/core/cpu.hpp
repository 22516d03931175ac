// What the processor can do, and which instruction set the kernels will use.
#pragma once

#include <array>
#include <tenon/core/build.hpp>
#include <tenon/core/error.hpp>
#include <tenon/platform/processor.hpp>

namespace tenon {

// An instruction set that vector routines are compiled for. `portable` is plain C++ with AVX-512's
// vector width and tile shapes: it serves other processors, and lets any machine test those shapes.
// `simd128` is WebAssembly's SIMD.
enum class Isa : std::uint8_t { automatic, sse2, avx2, avx512, neon, portable, simd128 };

namespace detail {

inline constexpr std::array<std::string_view, 7> isa_names{"auto", "sse2",     "avx2",   "avx512",
                                                           "neon", "portable", "simd128"};

inline constexpr std::array isas_best_first{Isa::avx512, Isa::avx2,    Isa::sse2,
                                            Isa::neon,   Isa::simd128, Isa::portable};

}  // namespace detail

// Appends the name that the option `cpu.isa` uses, such as "avx2".
inline void append_text(std::string& out, Isa isa) {
  out += detail::isa_names[static_cast<int>(isa)];
}

// The instruction set that kernels use, with the extensions to it that this processor has.
struct Cpu {
  Isa isa = Isa::portable;
  // Whether `isa` has a bf16 multiplication here that beats float: BFMMLA or vdpbf16ps.
  bool bf16_products = false;
  // Whether one instruction sums four products of bytes: VNNI or Arm's dot product.
  bool byte_products = false;
  // Whether additions have pipes of their own, which a plain matrix product leaves idle.
  bool spare_adders = false;
  // Whether one instruction multiplies 2x8 by 8x2 bytes: Arm's i8mm.
  bool byte_matrices = false;
};

// Whether this processor can run `isa`, whether or not it is in the build.
inline bool processor_has(Isa isa) {
  const detail::ProcessorFeatures has = detail::processor_features();
  return isa == Isa::portable || (isa == Isa::sse2 && has.sse2) || (isa == Isa::avx2 && has.avx2) ||
         (isa == Isa::avx512 && has.avx512) || (isa == Isa::neon && has.neon) ||
         (isa == Isa::simd128 && has.simd128);
}

namespace detail {

inline Cpu cpu_with(Isa isa) {
  if (isa == Isa::sse2 || isa == Isa::portable) return {isa};
  const ProcessorFeatures has = processor_features();
  if (isa == Isa::avx2) return {isa, false, has.avx_vnni};
  return {isa, has.fast_bf16, has.byte_products, has.spare_adders, has.byte_matrices};
}

// A set of instruction sets, as a mask like TENON_BUILT_ISAS.
struct IsaSet {
  unsigned mask;

  constexpr bool contains(Isa isa) const { return ((mask >> static_cast<int>(isa)) & 1U) != 0; }

  // The best member that the processor has, or exactly the one requested.
  Cpu select(Isa requested = Isa::automatic) const {
    std::string usable;
    for (const Isa isa : isas_best_first) {
      if (!contains(isa) || !processor_has(isa)) continue;
      if (requested == Isa::automatic || requested == isa) return cpu_with(isa);
      append_item(usable, text(isa));
    }
    if (usable.empty()) fail("this processor has none of the instruction sets in this build");
    fail("cpu.isa is ", requested, ", which ",
         processor_has(requested) ? "is not in this build" : "this processor lacks",
         "; available: ", usable);
  }
};

}  // namespace detail

inline namespace TENON_ABI {

// Whether this build has vector routines for `isa`.
constexpr bool is_built(Isa isa) { return detail::IsaSet{TENON_BUILT_ISAS}.contains(isa); }

// The best instruction set that is both built and present, or exactly the one requested.
inline Cpu select_cpu(Isa requested = Isa::automatic) {
  return detail::IsaSet{TENON_BUILT_ISAS}.select(requested);
}

}  // namespace TENON_ABI
}  // namespace tenon
