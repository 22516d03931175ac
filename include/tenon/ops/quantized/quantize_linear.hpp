// QuantizeLinear and DequantizeLinear, by tensor, by axis and by block.
#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/quantized/quantization.hpp>
#include <tenon/ops/quantized/skip_requantization.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// X as [outer, length, inner], and which scale each element has.
class ScaleLayout {
 public:
  explicit ScaleLayout(const ShapedNode& node) : inner_{node.shape(0).count()}, count_{inner_} {
    const Shape& x = node.shape(0);
    const Shape& scale = node.shape(1);
    if (node.has_input(2) && (scale.count() != 1 || node.shape(2).count() != 1))
      expect_shape("the zero point", node.shape(2), scale);
    block_ = node.attribute<Index>("block_size");
    if (block_ < 0) fail("attribute 'block_size' must not be negative, found ", block_);
    if (scale.count() == 1 && (block_ == 0 || scale.rank() <= 1)) {
      block_ = 0;
      return;
    }
    const Index axis = checked_axis(node.attribute<Index>("axis", 1), x.rank());
    length_ = x[axis];
    inner_ = x.count(axis + 1, x.rank());
    Shape blocks = x;
    blocks[axis] = divide_up(length_, std::max<Index>(block_, 1));
    expect_shape("the scale", scale, block_ == 0 ? Shape{length_} : blocks);
  }

  // Calls `visit(first element, count, first scale, step)` for ranges that cover X. `step` is the
  // stride of the scales within a range, 0 or 1.
  void for_each_stretch(const Threads& threads,
                        FunctionRef<void(Index, Index, Index, Index)> visit) const {
    threads.for_ranges(count_, 1, [&](Index begin, Index end) {
      while (begin < end) {
        const Index position = begin / inner_ % length_;
        Index scale = position;
        Index count = inner_ == 1 ? length_ - position : inner_ - begin % inner_;
        if (block_ > 0) {
          scale =
              (begin / inner_ / length_ * divide_up(length_, block_) + position / block_) * inner_ +
              begin % inner_;
          if (inner_ == 1) count = std::min(count, block_ - position % block_);
        }
        count = std::min(count, end - begin);
        visit(begin, count, scale, (block_ == 0) == (inner_ == 1) ? 1 : 0);
        begin += count;
      }
    });
  }

 private:
  Index length_ = 1;
  Index inner_;
  Index count_;
  Index block_;
};

inline compute::Quantization stretch_quantization(DataType type, In<Any> scale,
                                                  const OptionalIn<Any>& zero, Index first,
                                                  Index step) {
  return {scale.as<float>().data() + first, step,
          zero ? bytes_in(*zero) + first : &compute::Quantization::no_zero, zero ? step : 0,
          type == type_of<std::int8_t>};
}

struct LinearQuantization {
  static constexpr TypeSet quantized_types =
      byte_types | types<std::int16_t, std::uint16_t, std::int32_t> | float8_types | packed_types;
  static constexpr TypeSet scale_types = float_types | element_types<ElementType::float8e8m0>;

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_shape_as_input(node);
    [[maybe_unused]] const ScaleLayout checked{node};
    same_shape_as_input(node);
  }

  static bool has_one_scale(const GraphEditor& graph, const Node& node) {
    return graph.is_single_constant(node.inputs[1]) && !node.has("block_size");
  }

  static void normalize(GraphEditor& graph, NodeId id) {
    drop_defaults(graph, id,
                  {{"saturate", 1}, {"block_size", 0}, {"output_dtype", 0}, {"precision", 0}});
    Node node = graph.node(id);
    if (!node.has("axis") || !has_one_scale(graph, node)) return;
    node.erase("axis");
    graph.replace(id, std::move(node));
  }

  static bool channels_last(const ChannelsLastForm& form) {
    return has_one_scale(form.graph, form.node);
  }

  static std::optional<Reach> reach_of_one_scale(const BandContext& node) {
    if (node.shape(1).count() != 1 || node.has_attribute("block_size")) return {};
    return Reach{.inputs = {0}};
  }

  // Bytes to and from float have vector routines. All else goes element by element.
  static bool is_usual(const NodeView& node, DataType real, DataType quantized) {
    return real == type_of<float> && node.input_type(1) == type_of<float> &&
           byte_types.contains(quantized);
  }

  static Workload workload() { return {{Workload::usual_shape(), one_number(), one_number()}}; }
};

}  // namespace detail

// For an integer output type, NaN becomes the lowest value.
struct QuantizeLinear : detail::LinearQuantization {
  static constexpr auto schema = tenon::schema(
      "QuantizeLinear", opsets(10, newest_opset), input("x", "T1"), input("y_scale", "T2"),
      input("y_zero_point", "T3", Arg::optional), output("y", "T3"),
      constraint("T1", float_types | types<std::int32_t>),
      constraint("T2", scale_types | types<std::int32_t>),
      constraint("T3", quantized_types).from_attribute("output_dtype", type_of<std::uint8_t>),
      attribute<Index>("axis"), attribute<Index>("block_size"), attribute<Index>("output_dtype"),
      attribute<Index>("precision"), attribute<bool>("saturate"));
  static constexpr auto rules = graph_rules(
      schema, {.normalize = normalize,
               .channels_last = channels_last,
               .pass = {"skip_requantization", Phase::lowered, detail::skip_requantization}});

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : precision_{precision_of(info)}, narrowing_{info.attribute("saturate", true)} {
      if (is_usual(info, info.input_type(0), info.output_type(0)) && precision_ == type_of<float>)
        row_ = compute::resolve<compute::QuantizeRow>(info.cpu());
    }

    static detail::ScaleLayout plan(PlanContext& node) { return detail::ScaleLayout{node}; }
    static std::optional<Reach> reach(const BandContext& node) { return reach_of_one_scale(node); }

    void run(RunContext& context, const detail::ScaleLayout& layout, In<Any> x, In<Any> scale,
             OptionalIn<Any> zero, Out<Any> y) const {
      // Packed elements share bytes, so they are written on one thread.
      const Threads threads = y.type().bits() < 8 ? Threads{} : context.threads();
      layout.for_each_stretch(threads, [&](Index at, Index count, Index first, Index step) {
        if (row_ != nullptr) {
          const compute::Quantization q =
              detail::stretch_quantization(y.type(), scale, zero, first, step);
          return row_(x.as<float>().data() + at, &q, reinterpret_cast<std::uint8_t*>(y.data()) + at,
                      count);
        }
        const auto rounded = [&](double value) { return rounded_to(precision_, value); };
        for (const Index end = at + count; at < end; ++at, first += step)
          store(rounded(rounded(x.number(at)) / rounded(scale.number(first))),
                zero ? zero->number(first) : 0, y, at);
      });
    }

   private:
    // The type in which x is divided by the scale.
    static DataType precision_of(const NodeView& node) {
      const auto stated = node.attribute<Index>("precision");
      const DataType type = stated == 0 ? node.input_type(1) : element_type_from_onnx(stated);
      if (stated != 0 && !float_types.contains(type))
        fail("attribute 'precision' must be a float type, found ", type);
      return float_types.contains(type)      ? type
             : type == type_of<std::int32_t> ? type_of<double>
                                             : type_of<float>;
    }

    void store(double quotient, double zero, Out<Any> y, Index at) const {
      const DataType type = y.type();
      if ((float8_types | packed_float_types).contains(type))
        return write_number(type, y.data(), at, zero == 0 ? quotient : quotient + zero, narrowing_);
      const double range = std::ldexp(1, type.bits());
      const double least =
          (unsigned_types | element_types<ElementType::uint4, ElementType::uint2>).contains(type)
              ? 0
              : -range / 2;
      y.set_number(at,
                   std::fmin(std::fmax(std::nearbyint(quotient) + zero, least), least + range - 1));
    }

    DataType precision_;
    Narrowing narrowing_;
    compute::RoutinePointer<compute::QuantizeRow> row_ = nullptr;
  };
};

struct DequantizeLinear : detail::LinearQuantization {
  static constexpr auto schema = tenon::schema(
      "DequantizeLinear", opsets(10, newest_opset), input("x", "T1"), input("x_scale", "T2"),
      input("x_zero_point", "T1", Arg::optional), output("y", "T3"),
      constraint("T1", quantized_types), constraint("T2", scale_types),
      constraint("T3", float_types).from_attribute("output_dtype").deduced(type_of_input<1>),
      attribute<Index>("axis"), attribute<Index>("block_size"), attribute<Index>("output_dtype"));

  static Folding folding(const GraphEditor& /*graph*/, const Node& /*node*/) {
    return Folding::only_for_a_run;
  }
  static constexpr auto rules = graph_rules(
      schema, {.normalize = normalize, .folding = folding, .channels_last = channels_last});

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) {
      if (is_usual(info, info.output_type(0), info.input_type(0)))
        row_ = compute::resolve<compute::DequantizeRow>(info.cpu());
    }

    static detail::ScaleLayout plan(PlanContext& node) { return detail::ScaleLayout{node}; }
    static std::optional<Reach> reach(const BandContext& node) { return reach_of_one_scale(node); }

    void run(RunContext& context, const detail::ScaleLayout& layout, In<Any> x, In<Any> scale,
             OptionalIn<Any> zero, Out<Any> y) const {
      layout.for_each_stretch(
          context.threads(), [&](Index at, Index count, Index first, Index step) {
            if (row_ != nullptr) {
              const compute::Quantization q =
                  detail::stretch_quantization(x.type(), scale, zero, first, step);
              return row_(detail::bytes_in(x) + at, &q, y.as<float>().data() + at, count);
            }
            for (const Index end = at + count; at < end; first += step) {
              const double factor = scale.number(first);
              const double offset = zero ? zero->number(first) : 0;
              for (const Index last = step == 0 ? end : at + 1; at < last; ++at)
                y.set_number(at, (x.number(at) - offset) * factor);
            }
          });
    }

   private:
    compute::RoutinePointer<compute::DequantizeRow> row_ = nullptr;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
