// Every mode of Resize is separable, so it takes one pass for each axis that changes.
#pragma once

#include <tenon/compute/movement/resample.hpp>
#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/ops/image/resize_axes.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class T, bool IsOpset10>
class ResizeKernel {
 public:
  struct Pass {
    Index outer;
    compute::Resampling<T> work;
    std::vector<std::uint32_t> sources{};
    std::vector<T> weights{};
  };

  struct Plan {
    std::vector<Pass> passes;
    std::array<Scratch<T>, 2> between;
    std::vector<compute::StridedCopy> fills;  // for where a crop leaves the image
  };

  explicit ResizeKernel(const KernelInfo& info)
      : settings_{info, IsOpset10},
        outside_{info.lenient().attribute("extrapolation_value", 0.0F)},
        resample_{compute::resolve<compute::ResamplePositions, T>(info.cpu())} {
    info.report_variant(compute::vector_name<T>(info.cpu()));
  }

  Plan plan(PlanContext& node) const {
    const ResizedAxes axes = settings_.axes(node);
    Shape shape = node.shape(0);
    Plan plan;
    Index largest = 0;
    // Inner axes are the slowest to resize, so do them while the tensor is smallest.
    const bool grows = node.output_shape(0).count() > shape.count();
    for (Index i = 0; i < shape.rank(); ++i) {
      const Index axis = grows ? shape.rank() - 1 - i : i;
      if (settings_.keeps(axes[axis])) continue;
      if (!plan.passes.empty()) largest = std::max(largest, shape.count());
      plan.passes.push_back(
          make_pass(axes[axis], shape.count(0, axis), shape.count(axis + 1, shape.rank())));
      add_fills(axes[axis], axis, node.output_shape(0), plan.fills);
      shape[axis] = axes[axis].output;
    }
    plan.between = {node.scratch<T>(largest),
                    node.scratch<T>(plan.passes.size() > 2 ? largest : 0)};
    return plan;
  }

  template <class... Rest>
  void run(RunContext& context, const Plan& plan, In<T> x, const Rest&... rest) const {
    const Out<T> y = std::get<sizeof...(Rest) - 1>(std::tie(rest...));
    const T* from = x.data();
    for (std::size_t i = 0; i < plan.passes.size(); ++i) {
      const Pass& pass = plan.passes[i];
      T* to = i + 1 == plan.passes.size() ? y.data() : context.scratch(plan.between[i % 2]);
      context.threads().for_ranges(
          pass.outer * pass.work.outputs, pass.work.inner * pass.work.taps,
          [&](Index begin, Index end) { resample_(&pass.work, from, to, begin, end); });
      from = to;
    }
    copy_elements(y.type(), from, y.data(), y.size());
    for (const compute::StridedCopy& fill : plan.fills)
      fill(context.threads(), &outside_, y.data());
  }

 private:
  Pass make_pass(const ResizedAxis& axis, Index outer, Index inner) const {
    const Index taps = settings_.taps(axis);
    Pass pass{outer, {axis.input, axis.output, inner, taps, nullptr, nullptr, true}};
    check_memory(taps, axis.output * Index{sizeof(std::uint32_t) + sizeof(T)} +
                           Index{sizeof(Index) + sizeof(double)});
    pass.sources.resize(taps * axis.output);
    pass.weights.resize(pass.sources.size());
    std::vector<Index> positions(taps);
    std::vector<double> weights(taps);
    for (Index i = 0; i < axis.output; ++i) {
      settings_.weigh(axis, settings_.source(axis, i).value_or(0), positions, weights);
      for (Index tap = 0, at = i; tap < taps; ++tap, at += axis.output) {
        pass.sources[at] = static_cast<std::uint32_t>(positions[tap]);
        pass.weights[at] = static_cast<T>(weights[tap]);
        if (i > 0 && pass.sources[at] < pass.sources[at - 1]) pass.work.ascends = false;
      }
    }
    // Moving a vector leaves its elements where they are.
    pass.work.sources = pass.sources.data();
    pass.work.weights = pass.weights.data();
    return pass;
  }

  void add_fills(const ResizedAxis& resized, Index axis, const Shape& y,
                 std::vector<compute::StridedCopy>& fills) const {
    const Shape strides = y.strides();
    for (Index begin = 0, end = 0; begin < resized.output; begin = ++end) {
      while (end < resized.output && !settings_.source(resized, end)) ++end;
      if (end == begin) continue;
      Shape part = y;
      part[axis] = end - begin;
      fills.emplace_back(type_of<T>, part, StridedView{Shape::filled(y.rank(), 0)},
                         StridedView{strides, begin * strides[axis]});
    }
  }

  ResizeSettings settings_;
  T outside_;
  compute::RoutinePointer<compute::ResamplePositions, T> resample_;
};

template <bool IsOpset10>
struct ResizeOperator {
  static constexpr auto built_for = kernel_types(native_float_types);

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_rank_as_input(node);
    const ResizedAxes axes = ResizeSettings{node, IsOpset10}.axes(node);
    Shape y = node.shape(0);
    for (Index axis = 0; axis < y.rank(); ++axis) y[axis] = axes[axis].output;
    node.set_output(0, y);
  }

  static bool channels_last(const ChannelsLastForm& form) {
    // With no convolution after it, a Resize tends to enlarge: its input is cheaper to transpose.
    if (!form.meets_filters) return false;
    if (form.node.has("axes")) return form.move_axes(std::ssize(form.node.inputs));
    return form.move_list(1) && form.move_list(2) && form.move_list(3);
  }

  static Workload workload() {
    Workload workload{{Shape{1, 64, 32, 32}}, {{"mode", "linear"}}};
    if (!IsOpset10) workload.inputs.emplace_back();
    workload.inputs.emplace_back(Tensor::of<float>({4}, {1, 1, 2, 2}));
    return workload;
  }

  template <class T>
  using Kernel = ResizeKernel<T, IsOpset10>;
};

}  // namespace detail

struct Resize10 : detail::ResizeOperator<true> {
  static constexpr auto schema = tenon::schema(
      "Resize", opsets(10, 10), input("X", "T"), input<float>("scales", Arg::decides_shape),
      output("Y", "T"), constraint("T", addressable_types), attribute<std::string_view>("mode"));
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});
};

struct Resize11 : detail::ResizeOperator<false> {
  static constexpr Arg setting = Arg::optional | Arg::decides_shape;
  static constexpr auto schema = tenon::schema(
      "Resize", opsets(11, newest_opset), input("X", "T"),
      input<float>("roi", setting | Arg::converted), input<float>("scales", setting),
      input<Index>("sizes", setting), output("Y", "T"), constraint("T", addressable_types),
      attribute<bool>("antialias"), attribute<Ints>("axes"),
      attribute<std::string_view>("coordinate_transformation_mode"),
      attribute<float>("cubic_coeff_a"), attribute<bool>("exclude_outside"),
      attribute<float>("extrapolation_value"),
      attribute<std::string_view>("keep_aspect_ratio_policy"), attribute<std::string_view>("mode"),
      attribute<std::string_view>("nearest_mode"));
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});
};

using Resize = OperatorList<Resize10, Resize11>;

}  // namespace tenon::ops::inline TENON_ABI
