// The vector that float routines are instantiated with. Only a unit compiled for one instruction
// set includes this; routines and functors just take a `class V`.
#pragma once

#include <tenon/compute/simd/registers.hpp>
#include <utility>

namespace tenon::compute::inline TENON_ABI {

// One SIMD register of floats or doubles. A value of T converts to it by filling every lane.
template <class T, class InstructionSet>
class Vec {
  using Registers = detail::Registers<T, InstructionSet>;
  using Register = typename Registers::Type;
  static constexpr int bytes = InstructionSet::vector_bytes;
  using Lanes = typename detail::Builtin<T, bytes>::Type;

 public:
  using Lane = T;
  using Set = InstructionSet;
  // An unsigned integer as wide as a lane.
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  // A vector of `Word`, which has the compiler's integer and bit operators.
  using Bits = typename detail::Builtin<Word, bytes>::Type;
  static constexpr Index lanes = bytes / sizeof(T);

  // The result of a comparison, for `select`.
  struct Mask {
    decltype(std::declval<Register>() < std::declval<Register>()) lanes;
  };

  Vec() = default;
  Vec(T value) : value_{Registers::broadcast(value)} {}

  // No access needs alignment.
  static Vec load(const T* from) { return wrap(Registers::load(from)); }
  void store(T* to) const { Registers::store(value_, to); }

  // These touch only the first `count` elements, from 0 to `lanes`.
  static Vec load_first(const T* from, Index count, T rest = T{}) {
    return wrap(detail::PartialAccess<Set>::load(from, count, rest));
  }
  void store_first(T* to, Index count) const {
    detail::PartialAccess<Set>::store(value_, to, count);
  }

  // The lanes' bit patterns. `from_bits` is the reverse.
  Bits bits() const { return __builtin_bit_cast(Bits, value_); }
  static Vec from_bits(Bits bits) { return wrap(__builtin_bit_cast(Register, bits)); }

  // Converts each lane from a signed integer.
  static Vec from_integers(Bits integers) {
    using Signed = typename detail::Builtin<std::make_signed_t<Word>, bytes>::Type;
    return __builtin_bit_cast(Vec,
                              __builtin_convertvector(__builtin_bit_cast(Signed, integers), Lanes));
  }

  // Converts each lane to a signed integer, rounding toward zero. Each lane must fit.
  Bits to_integers() const {
    using Signed = typename detail::Builtin<std::make_signed_t<Word>, bytes>::Type;
    return __builtin_bit_cast(Bits,
                              __builtin_convertvector(__builtin_bit_cast(Lanes, value_), Signed));
  }

  // Each lane's own index: 0, 1, 2 and so on.
  static Bits lane_numbers() {
    return []<Word... I>(std::integer_sequence<Word, I...>) {
      return Bits{I...};
    }(std::make_integer_sequence<Word, lanes>{});
  }

  // Lane i of the result is lane `sources[i] % lanes`.
  Vec permuted(Bits sources) const {
#ifdef __clang__
    const Bits all = bits();
    Bits result;
    for (Index i = 0; i < lanes; ++i) result[i] = all[sources[i] & (lanes - 1)];
    return from_bits(result);
#else
    return from_bits(__builtin_shuffle(bits(), sources));
#endif
  }

  // Combines all the lanes with `function`, pairing one half with the other at each step.
  template <class Function, Word Distance = lanes / 2>
  T reduced(const Function& function) const {
    if constexpr (Distance == 0) {
      return __builtin_bit_cast(Lanes, value_)[0];
    } else {
      const Vec opposite =
          [all = __builtin_bit_cast(Lanes, value_)]<Word... I>(std::integer_sequence<Word, I...>) {
            return __builtin_bit_cast(Vec, __builtin_shufflevector(all, all, (I ^ Distance)...));
          }(std::make_integer_sequence<Word, lanes>{});
      return function(*this, opposite).template reduced<Function, Distance / 2>(function);
    }
  }

  friend Vec operator+(Vec a, Vec b) { return wrap(a.value_ + b.value_); }
  friend Vec operator-(Vec a, Vec b) { return wrap(a.value_ - b.value_); }
  friend Vec operator*(Vec a, Vec b) { return wrap(a.value_ * b.value_); }
  // On Arm, xsimd 8's own division multiplies by an estimated reciprocal.
  friend Vec operator/(Vec a, Vec b) {
    return wrap(__builtin_bit_cast(
        Register, __builtin_bit_cast(Lanes, a.value_) / __builtin_bit_cast(Lanes, b.value_)));
  }
  friend Vec operator-(Vec a) { return from_bits(a.bits() ^ sign_bit); }

  friend Mask operator<(Vec a, Vec b) { return {a.value_ < b.value_}; }
  friend Mask operator>(Vec a, Vec b) { return {b.value_ < a.value_}; }
  friend Mask operator==(Vec a, Vec b) { return {a.value_ == b.value_}; }
  friend Vec select(Mask mask, Vec a, Vec b) {
    return wrap(Registers::select(mask.lanes, a.value_, b.value_));
  }

  // a * b + c, rounded once where the instruction set can.
  friend Vec fma(Vec a, Vec b, Vec c) { return wrap(Registers::fma(a.value_, b.value_, c.value_)); }
  friend Vec sqrt(Vec a) { return wrap(Registers::sqrt(a.value_)); }
  friend Vec abs(Vec a) { return from_bits(a.bits() & ~sign_bit); }
  friend Vec copy_sign(Vec magnitude, Vec sign) {
    return from_bits(abs(magnitude).bits() | (sign.bits() & sign_bit));
  }

  // If either is NaN, the result is `a`. The processors' own instructions disagree on that.
  friend Vec max(Vec a, Vec b) { return wrap(Registers::max(a.value_, b.value_)); }
  friend Vec min(Vec a, Vec b) { return wrap(Registers::min(a.value_, b.value_)); }

  // Applies `function` in double precision and rounds its result once.
  template <class Function>
  Vec in_double(const Function& function) const {
    using Wide = Vec<double, Set>;
    using Half = typename detail::Builtin<float, bytes / 2>::Type;
    using Doubles = typename detail::Builtin<double, bytes>::Type;
    struct Halves {
      Half low, high;
    };
    const auto apply = [&](Half half) {
      const Wide result =
          function(__builtin_bit_cast(Wide, __builtin_convertvector(half, Doubles)));
      return __builtin_convertvector(__builtin_bit_cast(Doubles, result), Half);
    };
    const auto halves = __builtin_bit_cast(Halves, value_);
    return __builtin_bit_cast(Vec, (Halves{apply(halves.low), apply(halves.high)}));
  }

 private:
  static constexpr Word sign_bit = Word{1} << (8 * sizeof(T) - 1);

  static Vec wrap(Register value) {
    Vec result;
    result.value_ = value;
    return result;
  }

  Register value_;
};

}  // namespace tenon::compute::inline TENON_ABI
