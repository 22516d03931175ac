#pragma once

#include <functional>
#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

struct Arithmetic {
  static constexpr auto shape = broadcast_inputs;
  static constexpr auto built_for = kernel_types(native_numeric_types);
};

}  // namespace detail

struct Add : detail::Arithmetic {
  static constexpr auto schema =
      binary_schema("Add", opsets(7, newest_opset), numeric_types, Trait::commutative);

  template <class T>
  using Kernel = BinaryKernel<T, compute::Plus>;
};

struct Sub : detail::Arithmetic {
  static constexpr auto schema = binary_schema("Sub", opsets(7, newest_opset), numeric_types);

  template <class T>
  using Kernel = BinaryKernel<T, std::minus<>>;
};

struct Mul : detail::Arithmetic {
  static constexpr auto schema =
      binary_schema("Mul", opsets(7, newest_opset), numeric_types, Trait::commutative);

  template <class T>
  using Kernel = BinaryKernel<T, std::multiplies<>>;
};

// Integers round toward zero.
struct Div : detail::Arithmetic {
  static constexpr auto schema = binary_schema("Div", opsets(7, newest_opset), numeric_types);

  template <class T>
  struct Kernel : BinaryKernel<T, std::divides<>> {
    using Base = BinaryKernel<T, std::divides<>>;
    using Base::Base;

    void run(RunContext& context, const compute::StridedWalk& walk, In<T> a, In<T> b,
             Out<T> c) const {
      if constexpr (std::integral<T>) {
        unsigned zeros = 0;
        compute::for_each_independent(b.size(), [&zeros, divisors = b.data()](Index i) {
          zeros |= divisors[i] == 0 ? 1U : 0U;
        });
        const T* zero = zeros == 0 ? b.end() : std::find(b.begin(), b.end(), T{0});
        if (zero != b.end())
          fail("integer division by zero, at element ", zero - b.begin(), " of the divisor");
      }
      Base::run(context, walk, a, b, c);
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
