#pragma once

#include <cmath>
#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {

// The remainder has the divisor's sign, or with `fmod` the dividend's.
struct Mod {
  static constexpr auto schema =
      binary_schema("Mod", opsets(10, newest_opset), numeric_types, attribute<bool>("fmod"),
                    Trait::widens, Trait::discontinuous);
  static constexpr auto shape = broadcast_inputs;
  static constexpr auto built_for =
      kernel_types(native_float_types | index_types | types<std::uint64_t>);

  template <class T>
  static T truncated_remainder(T a, T b) {
    // std::fmod is slow. For a quotient below 2^28, its product with a float is exact in double.
    const double quotient = static_cast<double>(a) / b;
    if (!std::same_as<T, float> || !(std::fabs(quotient) < 0x1p28) || std::isinf(b))
      return std::fmod(a, b);
    return std::copysign(
        static_cast<T>(a - static_cast<std::int32_t>(quotient) * static_cast<double>(b)), a);
  }

  template <bool FollowsDivisor>
  struct Remainder {
    template <class T>
    T operator()(T a, T b) const {
      T rest = 0;
      if constexpr (std::floating_point<T>) {
        rest = truncated_remainder(a, b);
        if (FollowsDivisor && rest == 0) return std::copysign(rest, b);
      } else {
        if (b == 0) fail("integer division by zero");
        // The lowest integer over -1 would trap.
        if (std::is_unsigned_v<T> || b != static_cast<T>(-1)) rest = a % b;
      }
      return FollowsDivisor && rest != 0 && (rest > 0) != (b > 0) ? rest + b : rest;
    }
  };

  template <class T>
  class Kernel : public Broadcasting {
   public:
    explicit Kernel(const KernelInfo& info)
        : row_{info.attribute("fmod", false) ? zip_scalars<Remainder<false>, T, T, T>
                                             : zip_scalars<Remainder<true>, T, T, T>} {}

    void run(RunContext& context, const compute::StridedWalk& walk, In<T> a, In<T> b,
             Out<T> c) const {
      compute::zip(context.threads(), walk, row_, a.data(), b.data(), c.data());
    }

   private:
    decltype(&zip_scalars<Remainder<true>, T, T, T>) row_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
