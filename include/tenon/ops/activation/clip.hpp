#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {

namespace detail {

// An omitted limit is the lowest or the highest finite value.
inline std::optional<ClampLimits> clip_limits(const GraphEditor& graph, const Node& clip) {
  ClampLimits limits{read_attribute(clip.attributes, "min", std::numeric_limits<float>::lowest()),
                     read_attribute(clip.attributes, "max", std::numeric_limits<float>::max())};
  for (const Index input : {1, 2}) {
    const ValueId id = clip.input(input);
    if (id == no_value) continue;
    if (!graph.is_single_constant(id) || graph.value(id).type != type_of<float>) return {};
    (input == 1 ? limits.low : limits.high) = graph.constant(id)->view<float>()[0];
  }
  return limits;
}

}  // namespace detail

struct Clip6 : FloatFunction {
  static constexpr auto schema = unary_schema("Clip", opsets(6, 10), float_types,
                                              attribute<float>("min"), attribute<float>("max"));
  static constexpr auto rules = graph_rules(schema, {.clamp = detail::clip_limits});

  template <class T>
  struct Function : compute::Clamp<T> {
    explicit Function(const KernelInfo& info)
        : compute::Clamp<T>{info.attribute("min", std::numeric_limits<float>::lowest()),
                            info.attribute("max", std::numeric_limits<float>::max())} {}
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function<T>>;
};

struct Clip11 {
  static constexpr auto schema =
      tenon::schema("Clip", opsets(11, newest_opset), input("input", "T", Arg::reusable),
                    input("min", "T", Arg::optional), input("max", "T", Arg::optional),
                    output("output", "T"), constraint("T", numeric_types), Trait::elementwise);
  static constexpr auto rules = graph_rules(schema, {.clamp = detail::clip_limits});
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto built_for = kernel_types(native_numeric_types);

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : clamp_{info.cpu(), compute::Clamp<T>{}} {
      info.report_variant(compute::vector_name<T>(info.cpu()));
    }

    void run(RunContext& context, In<T> x, OptionalIn<T> low, OptionalIn<T> high, Out<T> y) const {
      compute::Clamp<T> limits{std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()};
      if (low) limits.low = low->value();
      if (high) limits.high = high->value();
      clamp_.with(&limits, context.threads(), x.data(), y.data(), x.size());
    }

   private:
    compute::Map<T> clamp_;
  };
};

using Clip = OperatorList<Clip6, Clip11>;

}  // namespace tenon::ops::inline TENON_ABI
