// A convolution of bytes, and its weights.
#pragma once

#include <tenon/compute/conv/convolution.hpp>
#include <tenon/compute/quantized/integer_gemm.hpp>
#include <tenon/ops/conv/conv_window.hpp>
#include <tenon/ops/quantized/quantization.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

class IntegerConv {
 public:
  // Which inputs are the weights, their zero points and the bias.
  struct Positions {
    Index w;
    Index w_zero;
    Index bias;
  };

  struct Plan {
    compute::FilterShape filters;
    Index run_length;
    compute::WindowRows rows;
    LayoutAdapter adapter;
    Scratch<std::byte> packed{};
    Scratch<std::byte> spare{};
    bool copies_x = false;  // to pad it, make it unsigned, or allow reads past its end
    Scratch<std::uint8_t> padded{};
    // For narrow groups, which are convolved as floats.
    compute::Convolution narrow{};
    Scratch<float> real_x{};
    Scratch<float> real_y{};
  };

  static ImageLayout layout(const NodeView& node) {
    return node.lenient().attribute("channels_last", false) ? ImageLayout::channels_last
                                                            : ImageLayout::channels_first;
  }

  static void set_output(ShapeContext& node, Positions inputs) {
    node.set_output(0, conv_output_shape(node, layout(node), inputs.w, inputs.bias));
  }

  IntegerConv(const KernelInfo& info, Positions inputs)
      : cpu_{info.cpu()},
        gemm_{cpu_},
        dequantize_{compute::resolve<compute::DequantizeRow>(cpu_)},
        inputs_{inputs} {
    info.report_variant(text(cpu_.isa));
    const OptionalIn<Any> w = info.constant<Any>(inputs.w);
    const OptionalIn<Any> zero = info.constant<Any>(inputs.w_zero);
    if (!w || w->size() == 0 || (info.has_input(inputs.w_zero) && !zero)) return;
    const compute::FilterShape filters = filter_shape(info, w->shape());
    if (zero && zero->size() != 1 && zero->size() != filters.filters)
      return;  // The shape rule reports it.
    const Index length = run_length(info, w->shape());
    const Buffer spare{spare_bytes(filters)};
    packed_ = Buffer{packed_bytes(filters, length)};
    pack(filters, length, bytes_in(*w), quantization_of(w->type(), {}, zero), spare.data(),
         packed_.data());
    info.report_variant(text(is_narrow(filters) ? "depthwise" : gemm_.name(), " packed"));
    info.release(inputs.w);
  }

  Plan plan(PlanContext& node) const {
    const SlidingWindow sliding = conv_window(node, layout(node), inputs_.w, inputs_.bias);
    const compute::FilterShape filters = filter_shape(node, node.shape(inputs_.w));
    Plan plan{filters,
              run_length(node, node.shape(inputs_.w)),
              {filters, sliding.window, sliding.batch},
              {node, layout(node)}};
    node.report_depth(filters.taps * filters.group_channels);
    if (packed_.size() == 0) {
      plan.packed = node.scratch<std::byte>(packed_bytes(filters, plan.run_length));
      plan.spare = node.scratch<std::byte>(spare_bytes(filters));
    }
    if (is_narrow(filters)) {
      plan.narrow = {cpu_, {}, filters, sliding.window, sliding.batch};
      plan.real_x = node.scratch<float>(node.shape(0).count());
      plan.real_y = node.scratch<float>(node.output_shape(0).count());
    } else {
      plan.copies_x = plan.rows.has_padding() || node.input_type(0) == type_of<std::int8_t> ||
                      plan.run_length % 4 != 0;
      plan.padded =
          node.scratch<std::uint8_t>(plan.copies_x ? checked_add(plan.rows.padded_size(), 3) : 0);
    }
    return plan;
  }

  std::optional<Reach> reach(const BandContext& node) const {
    if (packed_.size() == 0) return {};
    return conv_window(node, layout(node), inputs_.w, inputs_.bias).reach(node.axis, {0});
  }

  // `output.a` is X's quantization, and `output.b` is W's. The output's sizes are filled in here.
  void convolve(RunContext& context, const Plan& plan, In<Any> x, In<Any> w,
                compute::IntegerOutput output) const {
    std::byte* packed = packed_.size() > 0 ? packed_.data() : context.scratch(plan.packed);
    if (packed_.size() == 0)
      pack(plan.filters, plan.run_length, bytes_in(w), output.b, context.scratch(plan.spare),
           packed);
    output.columns = output.stride = plan.filters.filters;
    plan.adapter(context, bytes_in(x), static_cast<std::byte*>(output.data),
                 [&](const std::uint8_t* from, std::byte* to) {
                   output.data = to;
                   if (is_narrow(plan.filters))
                     return by_floats(context, plan, from, x.size(), packed, output);
                   by_products(context, plan, from, packed, output);
                 });
  }

 private:
  // A float holds the sum of up to 256 products of bytes exactly.
  static bool is_narrow(const compute::FilterShape& filters) {
    return filters.has_narrow_groups() && filters.taps * filters.group_channels <= 256;
  }

  static Index run_length(const NodeView& node, const Shape& w) {
    const auto dilations = node.attribute<Ints>("dilations");
    return w[1] * (compute::WindowRows::takes_whole_lines(filter_shape(node, w),
                                                          dilations.empty() ? 1 : dilations.back())
                       ? w.back()
                       : 1);
  }

  static Index group_bytes(const compute::FilterShape& filters, Index length) {
    return compute::IntegerGemm::packed_bytes(
        length == 0 ? 0 : filters.taps * filters.group_channels / length, length,
        filters.group_filters());
  }

  static Index packed_bytes(const compute::FilterShape& filters, Index length) {
    return is_narrow(filters) ? compute::most_packed_filter_bytes(filters)
                              : checked_multiply(filters.groups, group_bytes(filters, length));
  }

  static Index spare_bytes(const compute::FilterShape& filters) {
    return Shape{filters.filters, filters.group_channels, filters.taps, is_narrow(filters) ? 4 : 1}
        .count();
  }

  void pack(const compute::FilterShape& filters, Index length, const std::uint8_t* w,
            const compute::Quantization& q, std::byte* spare, std::byte* packed) const {
    const Index depth = filters.taps * filters.group_channels;
    if (is_narrow(filters)) {
      auto* real = reinterpret_cast<float*>(spare);
      for (Index i = 0; i < filters.filters * depth; ++i)
        real[i] = static_cast<float>(w[i] ^ q.flip()) - static_cast<float>(q.zero(i / depth));
      return compute::pack_filters({}, {}, filters, real, packed);
    }
    if (filters.taps > 1) {
      compute::StridedCopy::transposing(type_of<std::uint8_t>,
                                        {filters.filters, filters.group_channels, filters.taps},
                                        std::array<Index, 3>{0, 2, 1})({}, w, spare);
      w = reinterpret_cast<const std::uint8_t*>(spare);
    }
    const Index count = filters.group_filters();
    for (Index group = 0; group < filters.groups; ++group)
      gemm_.pack({w + group * count * depth, depth, count, 1, depth}, q.is_signed, length,
                 packed + group * group_bytes(filters, length));
  }

  void by_products(RunContext& context, const Plan& plan, const std::uint8_t* x,
                   const std::byte* packed, const compute::IntegerOutput& output) const {
    const compute::WindowRows& rows = plan.rows;
    const compute::FilterShape& filters = plan.filters;
    if (plan.copies_x) {
      std::uint8_t* padded = context.scratch(plan.padded);
      rows.pad(context.threads(), x, *output.a.zeros, padded);
      std::fill_n(padded + rows.padded_size(), 3, 0);
      if (output.a.is_signed)
        std::for_each_n(padded, rows.padded_size(), [](std::uint8_t& byte) { byte ^= 0x80U; });
      x = padded;
    }
    // Multiply taps by channels first: with no channels, taps times rows could overflow.
    const Index depth = filters.taps * filters.group_channels;
    const Index cost = rows.count() * depth * filters.group_filters() / 4;
    compute::for_each_product(
        context.threads(), filters.groups, cost, [&](Index group, int, const Threads& threads) {
          const auto locate = [&](Index first, std::span<const std::uint8_t*> starts) {
            rows.locate(x + group * filters.group_channels, first, starts);
          };
          compute::IntegerOutput part = output.from(0, group * filters.group_filters());
          part.columns = filters.group_filters();
          gemm_.multiply(threads, {rows.count(), locate, rows.run_offsets(), rows.run_length()},
                         packed + group * group_bytes(filters, plan.run_length), part);
        });
  }

  void by_floats(RunContext& context, const Plan& plan, const std::uint8_t* x, Index count,
                 const std::byte* packed, const compute::IntegerOutput& output) const {
    const compute::Quantization unscaled{.zeros = output.a.zeros, .is_signed = output.a.is_signed};
    float* real_x = context.scratch(plan.real_x);
    float* real_y = context.scratch(plan.real_y);
    context.threads().for_ranges(count, 1, [&](Index begin, Index end) {
      dequantize_(x + begin, &unscaled, real_x + begin, end - begin);
    });
    plan.narrow(context.threads(), real_x, {packed}, {real_y}, {}, nullptr);
    context.threads().for_ranges(plan.rows.count(), output.columns, [&](Index begin, Index end) {
      const Index together = std::max<Index>(4096 / output.columns, 16);
      for (Index row = begin; row < end; row += together)
        gemm_.finish(real_y + row * output.columns, std::min(together, end - row),
                     output.from(row, 0));
    });
  }

  Cpu cpu_;
  compute::IntegerGemm gemm_;
  compute::RoutinePointer<compute::DequantizeRow> dequantize_;
  Positions inputs_;
  Buffer packed_;
};

inline constexpr double integer_conv_operations = 2.0 * 56 * 56 * 64 * 64 * 9;

}  // namespace tenon::ops::inline TENON_ABI::detail
