// The routines of `vector_cast`.
#pragma once

#include <cstring>
#include <tenon/compute/movement/vector_cast.hpp>
#include <tenon/compute/simd/byte_lanes.hpp>
#include <tenon/compute/simd/half_lanes.hpp>
#include <tenon/core/convert.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

template <class From, class To>
struct VectorCast {
  template <class V>
  static void run(const void* source, void* target, Index count) {
    const auto* from = static_cast<const From*>(source);
    auto* to = static_cast<To*>(target);
    Index i = 0;
    if constexpr (!OneLane<V>) {
      for (; i + V::lanes <= count; i += V::lanes) store(load<V>(from + i), to + i);
    }
    for (; i < count; ++i) to[i] = ConvertTo<To>{}(from[i]);
  }

 private:
  template <class V>
  static V load(const From* from) {
    if constexpr (std::same_as<From, float>) {
      return V::load(from);
    } else if constexpr (std::same_as<From, Float16> || std::same_as<From, BFloat16>) {
      return load_halves<V>(from);
    } else if constexpr (std::same_as<From, std::int8_t>) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(from);
      return V::from_integers(load_bytes(bytes, Access<V, true>{V::lanes}) ^ 0x80U) - 128;
    } else if constexpr (std::same_as<From, Index>) {
      const auto floats =
          __builtin_convertvector(*reinterpret_cast<const typename LanesOf<Index, V>::Type*>(from),
                                  typename LanesOf<float, V>::Type);
      return V::from_bits(__builtin_bit_cast(typename V::Bits, floats));
    } else if constexpr (std::same_as<From, std::int32_t>) {
      return V::from_integers(V::load(reinterpret_cast<const float*>(from)).bits());
    } else {
      return V::from_integers(load_bytes(from, Access<V, true>{V::lanes}));
    }
  }

  template <class V>
  static void store(V x, To* to) {
    using Bits = typename V::Bits;
    constexpr Access<V, true> whole{V::lanes};
    // Zero where x does not fit in an int32.
    const auto truncated = [&] { return select(abs(x) < 0x1p31F, x, 0).to_integers(); };
    if constexpr (std::same_as<To, float>) {
      x.store(to);
    } else if constexpr (std::same_as<To, Float16>) {
      store_halves(x, to);
    } else if constexpr (std::same_as<To, bool>) {
      store_bytes(select(x == 0, 0, V::from_bits(Bits{} + 1U)).bits(),
                  reinterpret_cast<std::uint8_t*>(to), whole);
    } else if constexpr (std::same_as<To, std::uint8_t>) {
      store_bytes(truncated(), to, whole);
    } else {
      constexpr float largest = 0x1.fffffep30F;
      select(x > largest, V::from_bits(Bits{} + 0x7fffffffU),
             select(x < -largest, V::from_bits(Bits{} + 0x80000000U), V::from_bits(truncated())))
          .store(reinterpret_cast<float*>(to));
    }
  }
};

}  // namespace detail

TENON_DEFINE CastRow vector_cast(const Cpu& cpu, DataType from, DataType to) {
  using detail::VectorCast;
  if (from == type_of<Float16>) return resolve<VectorCast<Float16, float>>(cpu);
  if (from == type_of<BFloat16>) return resolve<VectorCast<BFloat16, float>>(cpu);
  if (from == type_of<std::int8_t>) return resolve<VectorCast<std::int8_t, float>>(cpu);
  if (from == type_of<std::int32_t>) return resolve<VectorCast<std::int32_t, float>>(cpu);
  if (from == type_of<Index>) return resolve<VectorCast<Index, float>>(cpu);
  if (from != type_of<float>) return resolve<VectorCast<std::uint8_t, float>>(cpu);
  if (to == type_of<Float16>) return resolve<VectorCast<float, Float16>>(cpu);
  if (to == type_of<std::int32_t>) return resolve<VectorCast<float, std::int32_t>>(cpu);
  if (to == type_of<bool>) return resolve<VectorCast<float, bool>>(cpu);
  return resolve<VectorCast<float, std::uint8_t>>(cpu);
}

}  // namespace tenon::compute::inline TENON_ABI
