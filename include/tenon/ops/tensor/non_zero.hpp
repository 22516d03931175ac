#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct NonZero {
  static constexpr auto schema =
      tenon::schema("NonZero", opsets(9, newest_opset), input("X", "T"),
                    output<Index>("Y", Arg::late), constraint("T", addressable_types));
  static constexpr auto shape = no_shapes;
  static constexpr auto built_for =
      kernel_types(native_float_types | integer_types | types<bool, std::string>);

  template <class T>
  struct Kernel {
    static void run(RunContext& /*context*/, In<T> x, LateOut<Index> y) {
      const Shape& dims = x.shape();
      const Index count = x.size() - std::count(x.begin(), x.end(), T{});
      Index* column = y.allocate({dims.rank(), count});
      for (Index i = 0; i < x.size() && dims.rank() > 0; ++i) {
        if (x[i] == T{}) continue;
        for (Index axis = dims.rank(), rest = i; axis-- > 0; rest /= dims[axis])
          column[axis * count] = rest % dims[axis];
        ++column;
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
