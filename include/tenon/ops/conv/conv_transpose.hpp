// The output pixels that lie a stride apart all meet the same few taps. Each such phase is an
// ordinary convolution of the input, so no multiplication is spent on the zeros in between.
#pragma once

#include <numeric>
#include <tenon/compute/conv/convolution.hpp>
#include <tenon/ops/conv/conv_window.hpp>
#include <tenon/ops/conv/fold_into_conv.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// The filters of a transposed convolution, phase by phase.
class ConvPhases {
 public:
  // The taps `first`, `first + period`, ... of one axis.
  struct Taps {
    Index first = 0;
    Index period = 1;
    Index count = 1;
  };

  struct Phase {
    std::array<Taps, compute::Window::max_axes> axes;
    compute::FilterShape filters;
    Index offset;  // among the packed bytes
  };

  ConvPhases(const NodeView& node, const Shape& w) {
    const compute::FilterShape swapped = filter_shape(node, w);
    filters = {checked_multiply(w[1], swapped.groups), swapped.group_filters(), swapped.taps,
               swapped.groups};
    const Shape kernel = kernel_of(node, w);
    if (kernel.rank() > compute::Window::max_axes || filters.taps == 0)
      fail("expected a kernel of 1 to 3 dimensions that are not empty, found ", kernel);
    const Shape strides = SlidingWindow::list(node, "strides", kernel.rank(), 1);
    const Shape dilations = SlidingWindow::list(node, "dilations", kernel.rank(), 1);
    Index count = 1;
    for (Index i = 0; i < kernel.rank(); ++i) {
      window.axes.end()[i - kernel.rank()] = {
          .kernel = kernel[i], .stride = strides[i], .dilation = dilations[i]};
      count *= std::min(kernel[i], strides[i] / std::gcd(strides[i], dilations[i]));
    }
    if (w.count() == 0) return;
    check_memory(count, phase_bytes);
    add_phases({{}, filters, 0}, 0);
  }

  // `spare` has room for all the weights.
  void pack(const compute::Gemm& gemm, const float* w, float* spare, std::byte* packed) const {
    const Index height = window.height().kernel;
    const Index width = window.width().kernel;
    const Index group_filters = filters.group_filters();
    for (const Phase& phase : phases) {
      // The taps go in reverse.
      const auto& [z, y, x] = phase.axes;
      const auto last = [](const Taps& taps) {
        return taps.first + (taps.count - 1) * taps.period;
      };
      const StridedView view{
          {filters.group_channels * group_filters * filters.taps, filters.taps,
           group_filters * filters.taps, -z.period * height * width, -y.period * width, -x.period},
          (last(z) * height + last(y)) * width + last(x)};
      compute::StridedCopy{
          type_of<float>,
          {filters.groups, group_filters, filters.group_channels, z.count, y.count, x.count},
          view}({}, w, spare);
      compute::pack_filters({}, gemm, phase.filters, spare, packed + phase.offset);
    }
  }

  compute::FilterShape filters;
  compute::Window window;  // with no sizes or padding
  std::vector<Phase> phases;
  Index packed_bytes = 0;

 private:
  // With its step in a plan.
  static constexpr Index phase_bytes =
      sizeof(Phase) + sizeof(compute::Convolution) + sizeof(compute::StridedCopy);

  void add_phases(Phase phase, Index number) {
    if (number == compute::Window::max_axes) {
      phase.filters.taps = phase.axes[0].count * phase.axes[1].count * phase.axes[2].count;
      phase.offset = packed_bytes;
      packed_bytes =
          checked_add(packed_bytes,
                      round_up(compute::most_packed_filter_bytes(phase.filters), buffer_alignment));
      return phases.push_back(phase);
    }
    const compute::WindowAxis& axis = window.axes[number];
    const Index period = axis.stride / std::gcd(axis.stride, axis.dilation);
    for (Index first = 0; first < std::min(period, axis.kernel); ++first) {
      phase.axes[number] = {first, std::min(period, axis.kernel),
                            divide_up(axis.kernel - first, period)};
      add_phases(phase, number + 1);
    }
  }
};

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
    const ConvPhases phases{node, node.shape(1)};
    const compute::Window window = transposed_window(node, L, phases.window);
    Shape y = node.shape(0);
    Index& channels = y[is_last ? y.rank() - 1 : 1];
    if (channels != node.shape(1)[0])
      fail("W of shape ", node.shape(1), " expects ", node.shape(1)[0], " channels, but X has ",
           channels);
    channels = phases.filters.filters;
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
      compute::Convolution convolution;
      compute::StridedCopy scatter;
    };

    struct Plan {
      ConvPhases phases;
      LayoutAdapter adapter;
      std::vector<Step> steps{};
      std::optional<compute::StridedCopy> fill{};  // with the bias, if some pixels meet no tap
      Scratch<T> padded{};
      Scratch<T> phase{};
      Scratch<T> spare{};
      Scratch<std::byte> packed{};
    };

    explicit Kernel(const KernelInfo& info) : cpu_{info.cpu()}, gemm_{compute::Gemm::fp32(cpu_)} {
      info.report_variant(compute::vector_name<T>(cpu_));
      const OptionalIn<T> w = info.constant<T>(1);
      if (!w || w->size() == 0) return;
      const ConvPhases phases{info, w->shape()};
      std::vector<T> spare(w->size());
      packed_ = Buffer{phases.packed_bytes};
      phases.pack(gemm_, w->data(), spare.data(), packed_.data());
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
      for (const ConvPhases::Phase& phase : plan.phases.phases) {
        if (node.shape(0).count() == 0) break;
        const Stretches part = stretches(window, phase, y);
        if (part.kept.count() == 0) continue;
        plan.steps.push_back({phase.offset,
                              {cpu_, gemm_, phase.filters, part.window, y[0]},
                              {type_of<T>, part.kept, part.source, part.target}});
        unwritten -= part.kept.count();
        padded = std::max(padded, plan.steps.back().convolution.scratch_floats());
        largest = std::max(largest, y[0] * part.window.output_pixels() * filters);
      }
      if (unwritten > 0)
        plan.fill =
            compute::StridedCopy::broadcasting(type_of<T>, {node.has_input(2) ? filters : 1}, y);
      plan.padded = node.scratch<T>(padded);
      plan.phase = node.scratch<T>(largest);
      plan.spare = node.scratch<T>(packed_.size() > 0 ? 0 : node.shape(1).count());
      plan.packed = node.scratch<std::byte>(packed_.size() > 0 ? 0 : plan.phases.packed_bytes);
      return plan;
    }

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> w, OptionalIn<T> b,
             Out<T> y) const {
      std::byte* packed = packed_.size() > 0 ? packed_.data() : context.scratch(plan.packed);
      if (packed_.size() == 0)
        plan.phases.pack(gemm_, w.data(), context.scratch(plan.spare), packed);
      plan.adapter(context, x.data(), y.data(), [&](const T* from, T* to) {
        const T zero = 0;
        if (plan.fill) (*plan.fill)(context.threads(), b ? b->data() : &zero, to);
        for (const Step& step : plan.steps) {
          step.convolution(context.threads(), from, packed + step.offset,
                           context.scratch(plan.phase), {.bias = data_or_null(b)},
                           context.scratch(plan.padded));
          step.scatter(context.threads(), context.scratch(plan.phase), to);
        }
      });
    }

   private:
    // A phase's own convolution, the part of its output that is kept, and where that goes.
    struct Stretches {
      compute::Window window;
      Shape kept;
      StridedView source;
      StridedView target;
    };

    static Stretches stretches(const compute::Window& whole, const ConvPhases::Phase& phase,
                               const Shape& y) {
      Stretches part{{}, y, {}, {y.strides()}};
      Shape computed = y;
      Shape skipped = Shape::filled(y.rank(), 0);
      for (Index i = 0; i < compute::Window::max_axes; ++i) {
        const compute::WindowAxis& axis = whole.axes[i];
        const ConvPhases::Taps& taps = phase.axes[i];
        const Index dilation = axis.dilation / std::gcd(axis.stride, axis.dilation);
        const Index reach = (taps.count - 1) * dilation;
        // Position q of the phase is position q * stride + start of the output.
        const Index start = taps.first * axis.dilation - axis.pad_begin;
        const Index begin = divide_up(std::max<Index>(-start, 0), axis.stride);
        const Index end = std::min(divide_up(std::max<Index>(axis.output - start, 0), axis.stride),
                                   axis.input + reach);
        part.kept[i + 1] = std::max<Index>(end - begin, 0);
        if (end <= begin) return part;
        const Index first = std::min(begin, reach);
        part.window.axes[i] = {axis.input,
                               end - first,
                               taps.count,
                               1,
                               dilation,
                               reach - first,
                               std::max<Index>(end - axis.input, 0)};
        computed[i + 1] = end - first;
        skipped[i + 1] = begin - first;
        part.target.first += (begin * axis.stride + start) * part.target.strides[i + 1];
        part.target.strides[i + 1] *= std::min(axis.stride, axis.output);
      }
      part.source.strides = computed.strides();
      part.source.first =
          std::inner_product(skipped.begin(), skipped.end(), part.source.strides.begin(), Index{0});
      return part;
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
