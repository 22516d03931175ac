#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/common/reduction.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class Functor, bool Averages, bool ChannelsLast = false>
struct GlobalPool {
  static constexpr std::string_view name = ChannelsLast ? "ChannelsLastGlobalAveragePool"
                                           : Averages   ? "GlobalAveragePool"
                                                        : "GlobalMaxPool";
  static constexpr auto schema = tenon::schema(
      name, opsets(1, ChannelsLast ? 1 : newest_opset), domain(ChannelsLast ? internal_domain : ""),
      input("X", "T"), output("Y", "T"), constraint("T", float_types));
  static constexpr auto built_for = kernel_types(native_float_types);

  static Workload workload() {
    return {{ChannelsLast ? Shape{1, 7, 7, 512} : Shape{1, 512, 7, 7}}};
  }

  static void shape(ShapeContext& node) {
    Shape y = node.symbolic_shape(0);
    expect_least_rank("X", y, 2);
    for (Index axis = 2; axis < y.rank(); ++axis) y[ChannelsLast ? axis - 1 : axis] = 1;
    node.set_output(0, y);
  }

  template <class T>
  struct Kernel : Reducer<T, Functor, Averages> {
    using Reducer<T, Functor, Averages>::Reducer;

    static ReductionPlan plan(PlanContext& node) {
      AxisSet spatial;
      for (Index axis = 2; axis < node.shape(0).rank(); ++axis)
        spatial.insert(ChannelsLast ? axis - 1 : axis);
      return {node, spatial};
    }
  };
};

}  // namespace detail

struct GlobalAveragePool : detail::GlobalPool<compute::Plus, true> {
  static bool channels_last(const ChannelsLastForm& form) {
    return form.become("tenon.ChannelsLastGlobalAveragePool");
  }
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});
};

struct ChannelsLastGlobalAveragePool : detail::GlobalPool<compute::Plus, true, true> {};
struct GlobalMaxPool : detail::GlobalPool<compute::Maximum, false> {};

}  // namespace tenon::ops::inline TENON_ABI
