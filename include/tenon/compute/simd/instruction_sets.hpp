// One tag per instruction set. Code compiled for a set has its tag in every symbol, so the linker
// can never hand it to a caller on a processor without that set.
#pragma once

#include <tenon/core/cpu.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// The block of a matrix product that stays in registers.
struct TileShape {
  int rows;
  int vectors;
};

struct Sse2 {
  static constexpr Isa isa = Isa::sse2;
  static constexpr int vector_bytes = 16;
  static constexpr TileShape tile{6, 2};
};

struct Avx2 {
  static constexpr Isa isa = Isa::avx2;
  static constexpr int vector_bytes = 32;
  static constexpr TileShape tile{6, 2};
};

struct Avx512 {
  static constexpr Isa isa = Isa::avx512;
  static constexpr int vector_bytes = 64;
  // Each row takes a general register for its address, and there are only 15.
  static constexpr TileShape tile{8, 2};
  // Over two panels. It takes fewer instructions for each multiply-add, which a core that decodes
  // four in a cycle needs.
  static constexpr TileShape wide_tile{6, 4};
};

struct Neon {
  static constexpr Isa isa = Isa::neon;
  static constexpr int vector_bytes = 16;
  static constexpr TileShape tile{5, 4};
};

struct Simd128 {
  static constexpr Isa isa = Isa::simd128;
  static constexpr int vector_bytes = 16;
  // On x86 the host has 16 registers, keeps some for itself, and needs one for each product.
  static constexpr TileShape tile{4, 2};
};

struct Portable {
  static constexpr Isa isa = Isa::portable;
  static constexpr int vector_bytes = Avx512::vector_bytes;
  static constexpr TileShape tile = Avx512::tile;
  static constexpr TileShape wide_tile = Avx512::wide_tile;
};

template <class Set>
concept HasWideTile = requires { Set::wide_tile; };

// Whether part of a vector is loaded and stored as quickly as the whole.
template <class V>
concept HasMasks = V::Set::vector_bytes == Avx512::vector_bytes;

// Calls `visit` with the tag of `isa`. It is instantiated only for the sets in this build.
template <class Visit>
void with_instruction_set(Isa isa, const Visit& visit) {
#ifdef TENON_VECTOR_ISA
  constexpr unsigned offered = TENON_VECTOR_ISA;
#else
  constexpr unsigned offered = TENON_BUILT_ISAS;
#endif
  const auto offer = [&]<class Set>(Set set) {
    if constexpr (((offered >> static_cast<int>(Set::isa)) & 1U) != 0) {
      if (isa == Set::isa) visit(set);
      return isa == Set::isa;
    }
    return false;
  };
  if (!(offer(Sse2{}) || offer(Avx2{}) || offer(Avx512{}) || offer(Neon{}) || offer(Simd128{}) ||
        offer(Portable{}))) {
    fail("instruction set ", isa, " is not in this build");
  }
}

}  // namespace tenon::compute::inline TENON_ABI::detail
