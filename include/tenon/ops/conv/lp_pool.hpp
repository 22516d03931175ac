#pragma once

#include <tenon/ops/conv/pool.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// sum(|x|^p)^(1/p), where `sum` adds up each window.
inline void expand_lp_norm(FunctionBuilder& f,
                           FunctionRef<FunctionBuilder::Value(FunctionBuilder::Value)> sum) {
  const auto x = f.input(0);
  const auto p = static_cast<double>(f.attribute<Index>("p", 2));
  if (p < 1) fail("attribute 'p' must be positive, found ", f.attribute<Index>("p"));
  const auto total = sum(f("Pow", {f("Abs", {x}), f.number(p, x)}));
  f.output(0, p == 2 ? f("Sqrt", {total}) : f("Pow", {total, f.number(1 / p, x)}));
}

}  // namespace detail

struct SumPool : detail::PoolOperator<ImageLayout::channels_first, compute::Plus, false> {
  static constexpr auto schema =
      detail::pool_schema("SumPool", opsets(1, 1), native_float_types, domain(internal_domain));
};

struct LpPool {
  static constexpr auto schema =
      detail::pool_schema("LpPool", opsets(2, newest_opset), float_types, attribute<Index>("p"));
  static constexpr auto workload = SumPool::workload;

  static void expand(FunctionBuilder& f) {
    detail::expand_lp_norm(f, [&](FunctionBuilder::Value powers) {
      return f(
          "tenon.SumPool", {powers},
          f.attributes({"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides"}));
    });
  }
};

struct GlobalLpPool {
  static constexpr auto schema =
      tenon::schema("GlobalLpPool", opsets(2, newest_opset), input("X", "T"), output("Y", "T"),
                    constraint("T", float_types), attribute<Index>("p"));

  static void expand(FunctionBuilder& f) {
    detail::expand_lp_norm(f, [&](FunctionBuilder::Value powers) {
      const auto rank = f("Size", {f.dims(powers)});
      return f("ReduceSum", {powers, f("Range", {f.number(2, rank), rank, f.number(1, rank)})},
               "noop_with_empty_axes", 1);
    });
  }

  static Workload workload() { return {{Shape{1, 512, 7, 7}}}; }
};

}  // namespace tenon::ops::inline TENON_ABI
