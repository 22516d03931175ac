#pragma once

#include <numeric>
#include <tenon/ops/conv/fold_into_conv.hpp>
#include <tenon/ops/conv/overlap_add.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// Gives the window its sizes, and the padding that is cut from the start of the output.
inline compute::Window transposed_window(const ShapedNode& node, ImageLayout layout,
                                         compute::Window window) {
  using Padding = SlidingWindow::Padding;
  const Index axes = node.shape(1).rank() - 2;
  expect_rank("X", node.shape(0), axes + 2);
  const Padding padding = SlidingWindow::read_padding(node);
  const Shape pads = SlidingWindow::list(node, "pads", 2 * axes, 0);
  const Shape extra = SlidingWindow::list(node, "output_padding", axes, 0);
  const auto wanted = node.attribute<Ints>("output_shape");
  if (!wanted.empty() && std::ssize(wanted) != axes && std::ssize(wanted) != axes + 2)
    fail("attribute 'output_shape' must be ", axes, " numbers, found ", wanted);
  for (Index i = 0; i < axes; ++i) {
    compute::WindowAxis& axis = window.axes.end()[i - axes];
    axis.input = node.shape(0)[i + (layout == ImageLayout::channels_first ? 2 : 1)];
    const Index span = checked_add(checked_multiply(axis.kernel - 1, axis.dilation), 1 + extra[i]);
    const Index full = checked_add(checked_multiply(axis.input - 1, axis.stride), span);
    const bool is_same = padding == Padding::same_upper || padding == Padding::same_lower;
    if (wanted.empty() && !is_same) {
      axis.pad_begin = padding == Padding::given ? pads[i] : 0;
      axis.output = full - axis.pad_begin - (padding == Padding::given ? pads[axes + i] : 0);
    } else {
      axis.output =
          wanted.empty() ? checked_multiply(axis.input, axis.stride) : wanted.end()[i - axes];
    }
    if (axis.output < 0)
      fail("the output would have a length of ", axis.output, " along spatial axis ", i);
    if (const Index total = std::max(full, axis.output) - axis.output; is_same || !wanted.empty())
      axis.pad_begin = padding == Padding::same_upper ? total / 2 : total - total / 2;
  }
  return window;
}

template <ImageLayout L>
struct ConvTransposeOperator {
  static constexpr bool is_last = L == ImageLayout::channels_last;
  static constexpr auto schema =
      conv_schema(is_last ? "ChannelsLastConvTranspose" : "ConvTranspose",
                  opsets(1, is_last ? 1 : newest_opset), domain(is_last ? internal_domain : ""),
                  input("X", "T"), input("W", "T"), input("B", "T", Arg::optional),
                  output("Y", "T"), constraint("T", float_types), attribute<Ints>("output_padding"),
                  attribute<Ints>("output_shape"));
  static constexpr auto built_for = kernel_types(types<float>);

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) {
      const Shape& w = node.shape(1);
      expect_least_rank("W", w, 3);
      return node.set_output(
          0,
          symbolic_image(node, L, w.rank(), checked_multiply(w[1], filter_shape(node, w).groups)));
    }
    const TransposedFilters weights{node, node.shape(1)};
    const compute::Window window = transposed_window(node, L, weights.window);
    Shape y = node.shape(0);
    Index& channels = y[is_last ? y.rank() - 1 : 1];
    if (channels != node.shape(1)[0])
      fail("W of shape ", node.shape(1), " expects ", node.shape(1)[0], " channels, but X has ",
           channels);
    channels = weights.filters.filters;
    if (node.has_input(2)) expect_shape("B", node.shape(2), {channels});
    for (Index i = 2; i < y.rank(); ++i)
      y[is_last ? i - 1 : i] = window.axes.end()[i - y.rank()].output;
    node.set_output(0, y);
  }

  static Workload workload() {
    return {{is_last ? Shape{1, 28, 28, 128} : Shape{1, 128, 28, 28},
             Workload::weights({128, 64, 4, 4})},
            {{"strides", {2, 2}}, {"pads", {1, 1, 1, 1}}},
            2.0 * 28 * 28 * 128 * 64 * 16};
  }

  template <class T>
  class Kernel {
   public:
    struct Step {
      Index offset;
      Index phases;
      compute::Convolution convolution;
      PhaseStep layout;
    };

    struct Plan {
      ConvPhases phases;
      LayoutAdapter adapter;
      std::optional<compute::Window> overlapping{};  // set if `OverlapAdd` replaces the steps
      std::vector<Step> steps{};
      std::optional<compute::StridedCopy> fill{};  // writes the bias, if no tap reaches some pixels
      Scratch<T> padded{};
      Scratch<T> phase{};
      Scratch<T> biases{};
      Scratch<T> spare{};
      Scratch<std::byte> packed{};
    };

    explicit Kernel(const KernelInfo& info) : cpu_{info.cpu()}, gemm_{compute::Gemm::fp32(cpu_)} {
      info.report_variant(compute::vector_name<T>(cpu_));
      const OptionalIn<T> w = info.constant<T>(1);
      if (!w || w->size() == 0) return;
      const ConvPhases phases{info, w->shape()};
      std::vector<T> spare(w->size());
      packed_ = Buffer{packed_bytes(phases)};
      pack(phases, w->data(), spare.data(), packed_.data());
      info.report_variant("packed");
      info.release(1);
    }

    Plan plan(PlanContext& node) const {
      Plan plan{{node, node.shape(1)}, {node, L}};
      const compute::Window window = transposed_window(node, L, plan.phases.window);
      const Index filters = plan.phases.filters.filters;
      const Shape y{node.shape(0)[0], window.depth().output, window.height().output,
                    window.width().output, filters};
      Index unwritten = y.count();
      Index padded = 0;
      Index largest = 0;
      Index widest = 0;
      node.report_operations(2.0 * static_cast<double>(node.shape(0).count()) *
                             static_cast<double>(node.shape(1).count(1, node.shape(1).rank())));
      if (OverlapAdd::suits(plan.phases)) {
        plan.overlapping = window;
        unwritten = 0;
        largest = Shape{y[0], window.input_pixels(), window.taps(), filters}.count();
      }
      for (const ConvPhases::Phase& phase : plan.phases.phases) {
        if (node.shape(0).count() == 0 || plan.overlapping) break;
        const PhaseStep part{window, phase};
        if (part.pixels == 0) continue;
        plan.steps.push_back({phase.offset,
                              phase.filters.filters / filters,
                              {cpu_, gemm_, phase.filters, part.window, y[0]},
                              part});
        unwritten -= y[0] * part.pixels * filters;
        padded = std::max(padded, plan.steps.back().convolution.scratch_floats());
        largest = std::max(largest,
                           Shape{y[0], part.window.output_pixels(), phase.filters.filters}.count());
        widest = std::max(widest, phase.filters.filters);
      }
      plan.biases = node.scratch<T>(widest);
      if (unwritten > 0)
        plan.fill =
            compute::StridedCopy::broadcasting(type_of<T>, {node.has_input(2) ? filters : 1}, y);
      plan.padded = node.scratch<T>(padded);
      plan.phase = node.scratch<T>(largest);
      plan.spare = node.scratch<T>(packed_.size() > 0 ? 0 : node.shape(1).count());
      plan.packed = node.scratch<std::byte>(packed_.size() > 0 ? 0 : packed_bytes(plan.phases));
      return plan;
    }

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> w, OptionalIn<T> b,
             Out<T> y) const {
      std::byte* packed = packed_.size() > 0 ? packed_.data() : context.scratch(plan.packed);
      if (packed_.size() == 0) pack(plan.phases, w.data(), context.scratch(plan.spare), packed);
      plan.adapter(context, x.data(), y.data(), [&](const T* from, T* to) {
        if (plan.overlapping) {
          const compute::FilterShape& filters = plan.phases.filters;
          T* products = context.scratch(plan.phase);
          gemm_.multiply(
              context.threads(),
              compute::Matrix<T>{from, x.size() / filters.group_channels, filters.group_channels},
              packed, {products, filters.taps * filters.filters});
          return OverlapAdd::add(context.threads(), *plan.overlapping, x.shape()[0],
                                 filters.filters, products, data_or_null(b), to);
        }
        const T zero = 0;
        if (plan.fill) (*plan.fill)(context.threads(), b ? b->data() : &zero, to);
        for (const Step& step : plan.steps) {
          T* biases = b ? context.scratch(plan.biases) : nullptr;
          for (Index i = 0; b && i < step.phases; ++i)
            std::copy(b->begin(), b->end(), biases + i * b->size());
          step.convolution(context.threads(), from, {packed + step.offset},
                           {context.scratch(plan.phase)}, {.bias = biases},
                           context.scratch(plan.padded));
          step.layout.scatter(context.threads(), x.shape()[0], plan.phases.filters.filters,
                              context.scratch(plan.phase), to);
        }
      });
    }

   private:
    static Index packed_bytes(const ConvPhases& phases) {
      const compute::FilterShape& filters = phases.filters;
      return OverlapAdd::suits(phases) ? compute::Gemm::most_packed_bytes(
                                             filters.group_channels, filters.taps * filters.filters)
                                       : phases.packed_bytes;
    }
    void pack(const ConvPhases& phases, const T* w, T* spare, std::byte* packed) const {
      OverlapAdd::suits(phases) ? OverlapAdd::pack(gemm_, phases.filters, w, spare, packed)
                                : phases.pack(gemm_, w, spare, packed);
    }

    Cpu cpu_;
    compute::Gemm gemm_;
    Buffer packed_;
  };
};

}  // namespace detail

struct ConvTranspose : detail::ConvTransposeOperator<ImageLayout::channels_first> {
  static bool channels_last(const ChannelsLastForm& form) {
    return form.become("tenon.ChannelsLastConvTranspose");
  }
  static constexpr auto rules = graph_rules(
      schema, {.channels_last = channels_last, .filters_input = 1, .pass = detail::fold_into_conv});
};

struct ChannelsLastConvTranspose : detail::ConvTransposeOperator<ImageLayout::channels_last> {};

}  // namespace tenon::ops::inline TENON_ABI
