#pragma once

#include <tenon/compute/convolution.hpp>
#include <tenon/compute/map.hpp>
#include <tenon/compute/strided_copy.hpp>
#include <tenon/ops/common/packed_weights.hpp>
#include <tenon/ops/conv/sliding_window.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline compute::FilterShape filter_shape(const NodeView& node, const Shape& w) {
  expect_least_rank("W", w, 3);
  const auto groups = node.attribute<Index>("group", 1);
  if (groups < 1 || w[0] % groups != 0)
    fail("attribute 'group' must divide the ", w[0], " filters, found ", groups);
  return {w[0], w[1], w.count(2, w.rank()), groups};
}

inline SlidingWindow conv_window(const ShapedNode& node, Layout layout) {
  const Shape& w = node.shape(1);
  const compute::FilterShape filters = filter_shape(node, w);
  const Shape kernel{w.dims(2, w.rank())};
  if (node.has_attribute("kernel_shape"))
    expect_shape("the kernel of W", kernel, Shape{node.attribute<Ints>("kernel_shape")});
  const SlidingWindow sliding{node, layout, kernel.dims()};
  if (sliding.channels != checked_multiply(filters.group_channels, filters.groups)) {
    fail("W of shape ", w, " in ", filters.groups, " groups expects ", filters.channels(),
         " channels, but X has ", sliding.channels);
  }
  if (node.has_input(2)) expect_shape("B", node.shape(2), {filters.filters});
  return sliding;
}

// A channels-last convolution and its weights.
class ConvCore {
 public:
  struct Plan {
    compute::Convolution convolution;
    compute::FilterShape filters;
    Scratch<float> scratch;
    Scratch<std::byte> packed;
  };

  template <class Pinned>
  ConvCore(const KernelInfo& info, Pinned /*pins*/) : cpu_{info.cpu()} {
    const std::optional<Shape> w = info.fixed_shape(1);
    const std::optional<compute::FilterShape> filters =
        w ? std::optional{filter_shape(info, *w)} : std::nullopt;
    const bool is_product = filters && filters->taps == 1 && !filters->is_depthwise();
    const OptionalIn<float> constant = info.constant<float>(1);
    gemm_ = choose_gemm<Pinned>(info, constant.has_value(),
                                is_product ? "" : "only a 1x1 convolution has a bf16 kernel");
    if (filters && filters->is_depthwise()) info.report_variant("depthwise");
    if (!constant || !filters || constant->size() == 0) return;
    packed_ = Buffer{compute::packed_filter_bytes(gemm_, *filters)};
    compute::pack_filters({}, gemm_, *filters, constant->data(), packed_.data());
    info.report_variant("packed");
    info.release(1);
  }

  Plan plan(PlanContext& node, const SlidingWindow& sliding) const {
    const compute::FilterShape filters = filter_shape(node, node.shape(1));
    compute::Convolution convolution{cpu_, gemm_, filters, sliding.window, sliding.batch};
    const Scratch<float> scratch = node.scratch<float>(convolution.scratch_floats());
    const Index packed_bytes = packed_.size() > 0 ? 0 : compute::most_packed_filter_bytes(filters);
    return {std::move(convolution), filters, scratch, node.scratch<std::byte>(packed_bytes)};
  }

  void run(RunContext& context, const Plan& plan, const float* x, const float* w, float* y,
           const compute::Epilogue& epilogue) const {
    std::byte* packed = packed_.size() > 0 ? packed_.data() : context.scratch(plan.packed);
    if (packed_.size() == 0)
      compute::pack_filters(context.threads(), gemm_, plan.filters, w, packed);
    plan.convolution(context.threads(), x, packed, y, epilogue, context.scratch(plan.scratch));
  }

 private:
  Cpu cpu_;
  compute::Gemm gemm_;
  Buffer packed_;
};

template <class... Parts>
consteval auto conv_schema(std::string_view name, OpsetRange opsets, const Parts&... parts) {
  return window_schema(name, opsets, input("X", "T"), input("W", "T"),
                       input("B", "T", Arg::optional), output("Y", "T"),
                       constraint("T", float_types), attribute<Index>("group"),
                       attribute<Ints>("kernel_shape"), parts...);
}

}  // namespace detail

// It transposes its input and output. An engine that also holds FusedConv and Transpose does that
// once for a whole run of convolutions.
struct Conv {
  static constexpr auto schema = detail::conv_schema("Conv", opsets(1, 27));
  static constexpr auto built_for = kernel_types(types<float>);

  static void shape(ShapeContext& node) {
    const detail::SlidingWindow sliding = detail::conv_window(node, detail::Layout::channels_first);
    node.set_output(0, sliding.output_shape(node.shape(1)[0]));
  }

  static Workload workload() {
    return {{Shape{1, 64, 56, 56}, Workload::weights({64, 64, 3, 3}), Workload::weights({64})},
            {{"pads", {1, 1, 1, 1}}},
            2.0 * 56 * 56 * 64 * 64 * 9};
  }

  template <class T, class Pinned>
  class Kernel {
   public:
    struct Plan {
      detail::ConvCore::Plan core;
      compute::StridedCopy transpose_x;
      compute::StridedCopy transpose_y;
      Scratch<T> x;
      Scratch<T> y;
    };

    explicit Kernel(const KernelInfo& info) : core_{info, Pinned{}} {}

    Plan plan(PlanContext& node) const {
      const detail::SlidingWindow sliding =
          detail::conv_window(node, detail::Layout::channels_first);
      const Shape x{sliding.batch, sliding.channels, sliding.window.input_pixels()};
      const Shape y{sliding.batch, sliding.window.output_pixels(), node.shape(1)[0]};
      constexpr std::array<Index, 3> swap{0, 2, 1};
      return {core_.plan(node, sliding), compute::StridedCopy::transposing(type_of<T>, x, swap),
              compute::StridedCopy::transposing(type_of<T>, y, swap), node.scratch<T>(x.count()),
              node.scratch<T>(y.count())};
    }

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> w, OptionalIn<T> b,
             Out<T> y) const {
      plan.transpose_x(context.threads(), x.data(), context.scratch(plan.x));
      core_.run(context, plan.core, context.scratch(plan.x), w.data(), context.scratch(plan.y),
                {.bias = data_or_null(b)});
      plan.transpose_y(context.threads(), context.scratch(plan.y), y.data());
    }

   private:
    detail::ConvCore core_;
  };
};

// Y = Clip(Conv(X, W, B) + Z, min, max), with X, Z and Y channels-last. W is laid out as for Conv.
struct FusedConv {
  static constexpr auto schema =
      detail::conv_schema("FusedConv", opsets(1, 1), domain(internal_domain),
                          input("Z", "T", Arg::optional | Arg::reusable), attribute<float>("min"),
                          attribute<float>("max"));
  static constexpr auto built_for = kernel_types(types<float>);

  static void shape(ShapeContext& node) {
    const detail::SlidingWindow sliding = detail::conv_window(node, detail::Layout::channels_last);
    node.set_output(0, broadcast(sliding.output_shape(node.shape(1)[0]),
                                 node.has_input(3) ? node.shape(3) : Shape{}));
  }

  static Workload workload() {
    return {{Shape{1, 56, 56, 64}, Workload::weights({64, 64, 3, 3}), Workload::weights({64})},
            {{"pads", {1, 1, 1, 1}}},
            2.0 * 56 * 56 * 64 * 64 * 9};
  }

  template <class T, class Pinned>
  class Kernel {
   public:
    struct Plan {
      detail::ConvCore::Plan core;
      // Where the addition broadcasts, it takes a pass of its own.
      std::optional<compute::StridedWalk> addition{};
      Scratch<T> sums{};
    };

    explicit Kernel(const KernelInfo& info)
        : core_{info, Pinned{}},
          clamp_{info.attribute("min", compute::least<T>),
                 info.attribute("max", compute::greatest<T>)},
          add_row_{compute::resolve<compute::ZipRow<compute::Plus>>(info.cpu())},
          clamp_pass_{info.cpu(), clamp_} {
      if (info.has_input(3)) info.report_variant("+add");
      if (clamp_.limits()) info.report_variant("+clamp");
    }

    Plan plan(PlanContext& node) const {
      const detail::SlidingWindow sliding =
          detail::conv_window(node, detail::Layout::channels_last);
      const Shape sums = sliding.output_shape(node.shape(1)[0]);
      if (!node.has_input(3) || node.shape(3) == sums) return {core_.plan(node, sliding)};
      return {core_.plan(node, sliding),
              compute::StridedWalk::broadcasting(node.output_shape(0), sums, node.shape(3)),
              node.scratch<T>(sums.count())};
    }

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> w, OptionalIn<T> b,
             OptionalIn<T> z, Out<T> y) const {
      if (!plan.addition) {
        return core_.run(context, plan.core, x.data(), w.data(), y.data(),
                         {1, data_or_null(b), data_or_null(z), clamp_});
      }
      T* sums = context.scratch(plan.sums);
      core_.run(context, plan.core, x.data(), w.data(), sums, {.bias = data_or_null(b)});
      compute::zip<T, T, T>(context.threads(), *plan.addition, add_row_, sums, data_or_null(z),
                            y.data());
      if (clamp_.limits()) clamp_pass_(context.threads(), y.data(), y.data(), y.size());
    }

   private:
    detail::ConvCore core_;
    compute::Clamp<T> clamp_;
    compute::ZipPointer<T> add_row_;
    compute::Map<T> clamp_pass_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
