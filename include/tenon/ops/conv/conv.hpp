#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/common/fused_epilogue.hpp>
#include <tenon/ops/conv/conv_core.hpp>
#include <tenon/ops/conv/fold_into_conv.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline Workload conv_workload(const Shape& x) {
  return {{x, Workload::weights({64, 64, 3, 3}), Workload::weights({64})},
          {{"pads", {1, 1, 1, 1}}},
          2.0 * 56 * 56 * 64 * 64 * 9};
}

}  // namespace detail

// The kernel transposes its input and output to and from channels-last. In an engine that also
// holds FusedConv and Transpose, that is done once for a whole chain of convolutions.
struct Conv {
  static constexpr auto schema =
      conv_schema("Conv", opsets(1, newest_opset), input("X", "T"), input("W", "T"),
                  input("B", "T", Arg::optional), output("Y", "T"), constraint("T", float_types));

  static bool channels_last(const ChannelsLastForm& form) { return form.become("tenon.FusedConv"); }
  static constexpr auto rules = graph_rules(
      schema, {.channels_last = channels_last, .filters_input = 1, .pass = detail::fold_into_conv});

  static constexpr auto built_for = kernel_types(types<float>);
  static constexpr auto layout = ImageLayout::channels_first;

  static void shape(ShapeContext& node) { node.set_output(0, conv_output_shape(node, layout)); }

  static Workload workload() { return detail::conv_workload({1, 64, 56, 56}); }

  template <class T, class Pinned>
  class Kernel {
   public:
    struct Plan {
      ConvCore::Plan core;
      detail::LayoutAdapter adapter;
    };

    explicit Kernel(const KernelInfo& info) : core_{info, Pinned{}, layout} {}

    Plan plan(PlanContext& node) const {
      return {core_.plan(node, conv_window(node, layout)), {node, layout}};
    }

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> w, OptionalIn<T> b,
             Out<T> y) const {
      plan.adapter(context, x.data(), y.data(), [&](const T* from, T* to) {
        core_.run(context, plan.core, from, w.data(), {to}, {.bias = data_or_null(b)});
      });
    }

   private:
    ConvCore core_;
  };
};

// Conv and an epilogue, with X, Z and Y channels-last. W is laid out as for Conv.
struct FusedConv {
  static constexpr auto schema = with_epilogue(
      "FusedConv", opsets(1, 1), domain(internal_domain), input("X", "T"), input("W", "T"),
      input("B", "T", Arg::optional), output("Y", "T", Arg::strided), constraint("T", types<float>),
      attribute<std::string_view>("auto_pad"), attribute<Ints>("dilations"),
      attribute<Ints>("pads"), attribute<Ints>("strides"), attribute<Index>("group"),
      attribute<Ints>("kernel_shape"));

  static std::optional<EpilogueInputs> epilogue(const GraphEditor& /*graph*/, Node& /*node*/) {
    return {{.addend = 3}};
  }
  static constexpr auto rules = graph_rules(schema, {.epilogue = epilogue});

  static constexpr auto layout = ImageLayout::channels_last;

  static void shape(ShapeContext& node) {
    FusedEpilogue::set_output(node, conv_output_shape(node, layout), 3);
  }

  static Workload workload() { return detail::conv_workload({1, 56, 56, 64}); }

  template <class T, class Pinned>
  class Kernel {
   public:
    struct Plan {
      ConvCore::Plan core;
      FusedEpilogue::Plan epilogue;
      Index pitch;
    };

    explicit Kernel(const KernelInfo& info)
        : core_{info, Pinned{}, layout}, epilogue_{info, Pinned{}, 3} {}

    Plan plan(PlanContext& node) const {
      const SlidingWindow sliding = conv_window(node, layout);
      const Index filters = node.shape(1)[0];
      Plan plan{core_.plan(node, sliding), epilogue_.plan(node, sliding.output_shape(filters)),
                filters};
      // With a separate addition the sums go to dense scratch, and Z may broadcast their channels.
      if (!plan.epilogue.addition) plan.pitch = detail::output_pitch(node);
      return plan;
    }

    std::optional<Reach> reach(const BandContext& node) const {
      const SlidingWindow sliding = conv_window(node, layout);
      if (!core_.takes_bands(node.axis) ||
          !epilogue_.takes_bands(node, sliding.output_shape(node.shape(1)[0])))
        return {};
      return sliding.reach(node.axis, {0, 3});
    }

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> w, OptionalIn<T> b,
             OptionalIn<T> z, Out<T> y) const {
      epilogue_.run(
          context, plan.epilogue, b, z, y, [&](float* output, const compute::Epilogue& epilogue) {
            core_.run(context, plan.core, x.data(), w.data(), {output, plan.pitch}, epilogue);
          });
    }

   private:
    ConvCore core_;
    FusedEpilogue epilogue_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
