// A vector of one lane. It lets a routine written for float vectors serve every other type.
#pragma once

#include <cmath>
#include <limits>
#include <tenon/core/build.hpp>
#include <tenon/core/text.hpp>
#include <type_traits>

namespace tenon::compute::inline TENON_ABI {

// The type of a vector's elements.
template <class V>
using Lane = typename V::Lane;

// A vector of one lane, with the loads, stores and arithmetic of `Vec`. Integer arithmetic wraps
// around. The caller must rule out an integer division by zero.
template <class T>
struct Scalar {
  using Lane = T;
  static constexpr Index lanes = 1;

  T value;

  Scalar() = default;
  Scalar(T value) : value{value} {}

  static Scalar load(const T* from) { return *from; }
  static Scalar load_first(const T* from, Index count, T rest = T{}) {
    return count > 0 ? *from : rest;
  }
  void store(T* to) const { *to = value; }
  void store_first(T* to, Index count) const {
    if (count > 0) *to = value;
  }

  friend Scalar operator+(Scalar a, Scalar b) {
    return static_cast<T>(a.wrapping() + b.wrapping());
  }
  friend Scalar operator-(Scalar a, Scalar b) {
    return static_cast<T>(a.wrapping() - b.wrapping());
  }
  friend Scalar operator*(Scalar a, Scalar b) {
    return static_cast<T>(a.wrapping() * b.wrapping());
  }
  friend Scalar operator-(Scalar a) { return static_cast<T>(-a.wrapping()); }
  friend Scalar operator/(Scalar a, Scalar b) {
    // Dividing the lowest integer by -1 would trap.
    if constexpr (std::is_same_v<T, std::int32_t>) {
      // A quotient of doubles truncates to the same integer, and has vector instructions.
      const T overflows = T{a.value == INT32_MIN} & T{b.value == -1};
      return static_cast<T>(static_cast<double>(a.value) / (b.value + 2 * overflows));
    }
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
      if (b.value == -1) return -a;
    }
    return static_cast<T>(a.value / b.value);
  }

  friend bool operator<(Scalar a, Scalar b) { return a.value < b.value; }
  friend bool operator>(Scalar a, Scalar b) { return a.value > b.value; }
  friend bool operator==(Scalar a, Scalar b) { return a.value == b.value; }
  friend Scalar select(bool condition, Scalar a, Scalar b) { return condition ? a : b; }

  friend Scalar fma(Scalar a, Scalar b, Scalar c) { return a * b + c; }
  friend Scalar sqrt(Scalar a) { return static_cast<T>(std::sqrt(a.value)); }
  friend Scalar max(Scalar a, Scalar b) { return a < b ? b : a; }
  friend Scalar min(Scalar a, Scalar b) { return b < a ? b : a; }
  friend Scalar abs(Scalar a) {
    if constexpr (std::is_floating_point_v<T>) return std::fabs(a.value);
    return a < T{} ? -a : a;
  }

 private:
  auto wrapping() const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::uint64_t>>(value);
    } else {
      return value;
    }
  }
};

// Whether V is a `Scalar` rather than a vector of several lanes.
template <class V>
concept OneLane = V::lanes == 1;

// The least value of T: minus infinity, if T has one.
template <class T>
inline constexpr T least =
    std::numeric_limits<T>::has_infinity ? static_cast<T>(-std::numeric_limits<T>::infinity())
                                         : std::numeric_limits<T>::lowest();
// The greatest value of T: infinity, if T has one.
template <class T>
inline constexpr T greatest =
    std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                         : std::numeric_limits<T>::max();

}  // namespace tenon::compute::inline TENON_ABI
