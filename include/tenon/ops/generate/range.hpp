#pragma once

#include <cmath>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Range {
  static constexpr TypeSet native = native_float_types | index_types | types<std::int16_t>;

  static constexpr auto schema = tenon::schema(
      "Range", opsets(11, newest_opset), input("start", "T", Arg::decides_shape),
      input("limit", "T", Arg::decides_shape), input("delta", "T", Arg::decides_shape),
      output("output", "T"), constraint("T", native | float_types), attribute<Index>("stash_type"));
  static constexpr auto built_for = kernel_types(native);

  // The distance between any two integers fits in a uint64.
  template <class T>
  using Wide = std::conditional_t<std::integral<T>, std::uint64_t, double>;

  template <class T>
  static bool set_length(ShapeContext& node) {
    if (node.input_type(0) != type_of<T>) return false;
    const T start = node.values(0).as<T>().value();
    const T limit = node.values(1).as<T>().value();
    const T delta = node.values(2).as<T>().value();
    if (delta == 0) fail("delta is zero");
    Wide<T> length = 0;
    if constexpr (std::floating_point<T>) {
      length = std::max(std::ceil((static_cast<double>(limit) - start) / delta), 0.0);
    } else if (delta > 0 ? start < limit : start > limit) {
      const Wide<T> direction = delta > 0 ? 1 : -1;
      length = (direction * (static_cast<Wide<T>>(limit) - start) - 1) / (direction * delta) + 1;
    }
    if (!(length < static_cast<Wide<T>>(INT64_MAX)))
      fail("the range from ", start, " to ", limit, " by ", delta, " is too long");
    node.set_output(0, {static_cast<Index>(length)});
    return true;
  }

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return node.set_output(0, {unknown_dim});
    if (set_length<float>(node) || set_length<double>(node) || set_length<std::int16_t>(node))
      return;
    if (!set_length<std::int32_t>(node)) set_length<std::int64_t>(node);
  }

  static Workload workload() {
    return {{Tensor::scalar(0), Tensor::scalar(30000), Tensor::scalar(1)}};
  }

  template <class T>
  struct Kernel {
    static void run(RunContext& /*context*/, In<T> start, In<T> /*limit*/, In<T> delta,
                    Out<T> result) {
      const auto first = static_cast<Wide<T>>(start[0]);
      const auto step = static_cast<Wide<T>>(delta[0]);
      for (Index i = 0; i < result.size(); ++i)
        result[i] = static_cast<T>(first + static_cast<Wide<T>>(i) * step);
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
