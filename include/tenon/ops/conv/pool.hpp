#pragma once

#include <tenon/compute/conv/pool.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/ops/conv/layout_adapter.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto pool_schema(std::string_view name, OpsetRange opsets, TypeSet types,
                           const Parts&... parts) {
  return window_schema(name, opsets, input("X", "T"), output("Y", "T"), constraint("T", types),
                       required_attribute<Ints>("kernel_shape"), attribute<bool>("ceil_mode"),
                       parts...);
}

struct PoolPlan {
  compute::Pooling pooling;
  LayoutAdapter adapter;
};

template <ImageLayout L, class Functor, bool Averages = std::same_as<Functor, compute::Plus>>
struct PoolOperator {
  static SlidingWindow sliding_window(const ShapedNode& node) {
    return {node, L, node.attribute<Ints>("kernel_shape")};
  }

  static Workload workload() {
    return {{L == ImageLayout::channels_last ? Shape{1, 56, 56, 64} : Shape{1, 64, 56, 56}},
            {{"kernel_shape", {3, 3}}, {"strides", {2, 2}}}};
  }

  static Shape output_shape(const ShapedNode& node) {
    if (node.is_symbolic())
      return symbolic_image(node, L, std::ssize(node.attribute<Ints>("kernel_shape")) + 2);
    const SlidingWindow sliding = sliding_window(node);
    return sliding.output_shape(sliding.channels);
  }

  static void shape(ShapeContext& node) {
    for (Index i = 0; i < node.output_count(); ++i) node.set_output(i, output_shape(node));
  }

  using Separable = compute::SeparablePoolLines<Functor>;

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : pool_{compute::resolve<compute::PoolLines<Functor>, T>(info.cpu())} {
      if constexpr (std::same_as<T, float>) separable_ = compute::resolve<Separable>(info.cpu());
      info.report_variant(compute::vector_name<T>(info.cpu()));
    }

    static PoolPlan plan(PlanContext& node) {
      using enum compute::PoolDivisor;
      const SlidingWindow sliding = sliding_window(node);
      const auto average = Averages && node.lenient().attribute("count_include_pad", false)
                               ? pixels_and_padding
                               : pixels;
      // Vectorising across channels is worth two transposes, unless vectors can run along a line.
      const bool by_lines =
          std::same_as<T, float> && sliding.window.width().input >= 32 &&
          Separable::takes({sliding.window, 1, none}) &&
          (!is_small_mean(sliding.window) || Separable::keeps_order({sliding.window, 1, none}));
      const bool by_channels =
          L == ImageLayout::channels_last || (sliding.channels >= 4 && !by_lines);
      return {{sliding.window, by_channels ? sliding.channels : 1, Averages ? average : none},
              {node, by_channels ? L : ImageLayout::channels_last}};
    }

    static std::optional<Reach> reach(const BandContext& node) {
      // A band replaces `auto_pad` with explicit `pads`, which would make `ceil_mode` apply.
      const auto padding = node.attribute<std::string_view>("auto_pad");
      if (node.attribute("ceil_mode", false) && !padding.empty() && padding != "NOTSET") return {};
      return sliding_window(node).reach(node.axis, {0});
    }

    void run(RunContext& context, const PoolPlan& plan, In<T> x, Out<T> y) const {
      const compute::Pooling& pooling = plan.pooling;
      const Index line = pooling.window.width().output * pooling.channels;
      const bool is_separable = separable_ != nullptr && Separable::takes(pooling) &&
                                (pooling.channels < 4 || !is_small_mean(pooling.window));
      const auto pool = is_separable ? separable_ : pool_;
      plan.adapter(context, x.data(), y.data(), [&](const T* from, T* to) {
        context.threads().for_ranges(
            y.size() / line, line * std::min<Index>(pooling.window.taps(), 1 << 24),
            [&](Index begin, Index end) { pool(&pooling, from, to, begin, end); });
      });
    }

   private:
    // Two passes save little for these. Also, the mean of a few quantised values is often a tie,
    // which rounds as in ONNX Runtime only if the taps are summed in order.
    static bool is_small_mean(const compute::Window& window) {
      return Averages && window.taps() <= 9;
    }

    compute::RoutinePointer<compute::PoolLines<Functor>, T> pool_;
    compute::RoutinePointer<compute::PoolLines<Functor>, T> separable_ = nullptr;
  };
};

// Where each maximum of a channels-first pooling came from, as a position in the whole input.
template <class T>
void locate_maxima(const compute::Window& window, bool column_major, In<T> x, Out<T> y,
                   Out<Index> indices) {
  const compute::WindowAxis& width = window.width();
  std::optional<compute::WindowLine> line_of_outputs;
  for (Index i = 0, position = 0; i < y.size();
       ++i, position = position + 1 == width.output ? 0 : position + 1) {
    if (i % 64 == 0) throw_if_cancelled();
    if (position == 0) line_of_outputs.emplace(window, i / width.output);
    const compute::IndexRange taps = width.taps(position);
    // The first max has the lowest position, and a running min finds that without a branch.
    std::uint64_t least = UINT64_MAX;
    line_of_outputs->for_each_input_line([&, peak = y[i]](Index first, Index) {
      for (Index tap = taps.begin; tap < taps.end; ++tap) {
        const Index pixel = first + width.source(position, tap);
        const bool is_other =
            std::islessgreater(x[pixel], peak) || (std::isnan(peak) && !std::isnan(x[pixel]));
        least = std::min(least, static_cast<std::uint64_t>(pixel | -Index{is_other}));
      }
    });
    auto found = static_cast<Index>(least);
    if (column_major && found >= 0) {
      const Index pixel = found % window.input_pixels();
      const Index line = pixel / width.input;
      const Index height = window.height().input;
      found += (pixel % width.input * height + line % height) * window.depth().input +
               line / height - pixel;
    }
    indices[i] = found;
  }
}

inline constexpr TypeSet max_pool_types = float_types | types<std::int8_t, std::uint8_t>;

}  // namespace detail

struct MaxPool {
  using Values = detail::PoolOperator<ImageLayout::channels_first, compute::Maximum>;

  static constexpr auto schema = detail::pool_schema(
      "MaxPool", opsets(1, newest_opset), detail::max_pool_types,
      output<Index>("Indices", Arg::optional), attribute<bool>("storage_order"));

  static bool channels_last(const ChannelsLastForm& form) {
    if (form.node.outputs.size() > 1 && form.node.outputs[1] != no_value) return false;
    form.node.outputs.resize(1);
    form.node.erase("storage_order");
    return form.become("tenon.ChannelsLastMaxPool");
  }
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});

  static constexpr auto shape = Values::shape;
  static constexpr auto built_for =
      kernel_types(native_float_types | types<std::int8_t, std::uint8_t>);

  static Workload workload() { return Values::workload(); }

  template <class T>
  class Kernel : public Values::Kernel<T> {
   public:
    explicit Kernel(const KernelInfo& info)
        : Values::Kernel<T>{info}, column_major_{info.attribute("storage_order", false)} {}

    void run(RunContext& context, const detail::PoolPlan& plan, In<T> x, Out<T> y,
             OptionalOut<Index> indices) const {
      Values::Kernel<T>::run(context, plan, x, y);
      if (indices) detail::locate_maxima(plan.pooling.window, column_major_, x, y, *indices);
    }

   private:
    bool column_major_;
  };
};

struct AveragePool : detail::PoolOperator<ImageLayout::channels_first, compute::Plus> {
  static constexpr auto schema = detail::pool_schema(
      "AveragePool", opsets(1, newest_opset), float_types, attribute<bool>("count_include_pad"));

  static bool channels_last(const ChannelsLastForm& form) {
    return form.become("tenon.ChannelsLastAveragePool");
  }
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});

  static constexpr auto built_for = kernel_types(native_float_types);
};

struct ChannelsLastMaxPool : detail::PoolOperator<ImageLayout::channels_last, compute::Maximum> {
  static constexpr auto schema =
      detail::pool_schema("ChannelsLastMaxPool", opsets(1, 1),
                          types<float, std::int8_t, std::uint8_t>, domain(internal_domain));
};

struct ChannelsLastAveragePool : detail::PoolOperator<ImageLayout::channels_last, compute::Plus> {
  static constexpr auto schema =
      detail::pool_schema("ChannelsLastAveragePool", opsets(1, 1), types<float>,
                          domain(internal_domain), attribute<bool>("count_include_pad"));
};

}  // namespace tenon::ops::inline TENON_ABI
