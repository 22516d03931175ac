// QuantizeLinear and DequantizeLinear, by tensor, by axis and by block.
#pragma once

#include <tenon/ops/common/convert.hpp>
#include <tenon/ops/quantized/quantization.hpp>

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

  // Calls `visit(first element, count, first scale, step)` for stretches that cover X. The step
  // between their elements' scales is zero or one.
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

template <class T>
compute::Quantization stretch_quantization(In<float> scale, const OptionalIn<T>& zero, Index first,
                                           Index step) {
  return {scale.data() + first, step,
          zero ? reinterpret_cast<const std::uint8_t*>(zero->data()) + first
               : &compute::Quantization::no_zero,
          zero ? step : 0, std::is_signed_v<T>};
}

struct LinearQuantization {
  static constexpr TypeSet small_integers = byte_types | types<std::int16_t, std::uint16_t>;
  static constexpr TypeSet quantized_types =
      small_integers | types<std::int32_t> | float8_types | packed_types;

  static void shape(ShapeContext& node) {
    [[maybe_unused]] const ScaleLayout checked{node};
    same_shape_as_input(node);
  }

  static Workload workload() { return {{Workload::usual_shape(), one_number(), one_number()}}; }
};

}  // namespace detail

// NaN becomes the least value.
struct QuantizeLinear : detail::LinearQuantization {
  static constexpr auto schema = tenon::schema(
      "QuantizeLinear", opsets(10, 27), input("x", "T1"), input("y_scale", "T1"),
      input("y_zero_point", "T2", Arg::optional), output("y", "T2"),
      constraint("T1", float_types | types<std::int32_t>),
      constraint("T2", quantized_types).from_attribute("output_dtype", type_of<std::uint8_t>),
      attribute<Index>("axis"), attribute<Index>("block_size"), attribute<Index>("output_dtype"),
      attribute<Index>("precision"), attribute<bool>("saturate"));
  static constexpr auto built_for = kernel_types(types<float>, small_integers);

  template <class Real, class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : row_{compute::resolve<compute::QuantizeRow>(info.cpu())} {}

    static detail::ScaleLayout plan(PlanContext& node) { return detail::ScaleLayout{node}; }

    void run(RunContext& context, const detail::ScaleLayout& layout, In<Real> x, In<Real> scale,
             OptionalIn<T> zero, Out<T> y) const {
      layout.for_each_stretch(context.threads(), [&](Index at, Index count, Index first,
                                                     Index step) {
        if constexpr (sizeof(T) == 1) {
          const compute::Quantization q = detail::stretch_quantization(scale, zero, first, step);
          row_(x.data() + at, &q, reinterpret_cast<std::uint8_t*>(y.data()) + at, count);
        } else {
          for (const Index end = at + count; at < end; ++at, first += step) {
            const float value = std::nearbyint(x[at] / scale[first]) + (zero ? (*zero)[first] : 0);
            y[at] = std::isnan(value) ? compute::least<T> : ConvertTo<T>{}(value);
          }
        }
      });
    }

   private:
    compute::RoutinePointer<compute::QuantizeRow> row_;
  };
};

struct DequantizeLinear : detail::LinearQuantization {
  static constexpr auto schema = tenon::schema(
      "DequantizeLinear", opsets(10, 27), input("x", "T1"), input("x_scale", "T2"),
      input("x_zero_point", "T1", Arg::optional), output("y", "T3"),
      constraint("T1", quantized_types), constraint("T2", float_types | float8_types),
      constraint("T3", float_types).from_attribute("output_dtype", type_of<float>),
      attribute<Index>("axis"), attribute<Index>("block_size"), attribute<Index>("output_dtype"));
  static constexpr auto built_for =
      kernel_types(small_integers | types<std::int32_t>, types<float>, types<float>);

  template <class T, class Scale, class Real>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : row_{compute::resolve<compute::DequantizeRow>(info.cpu())} {}

    static detail::ScaleLayout plan(PlanContext& node) { return detail::ScaleLayout{node}; }

    void run(RunContext& context, const detail::ScaleLayout& layout, In<T> x, In<Scale> scale,
             OptionalIn<T> zero, Out<Real> y) const {
      layout.for_each_stretch(context.threads(), [&](Index at, Index count, Index first,
                                                     Index step) {
        if constexpr (sizeof(T) == 1) {
          const compute::Quantization q = detail::stretch_quantization(scale, zero, first, step);
          row_(reinterpret_cast<const std::uint8_t*>(x.data()) + at, &q, y.data() + at, count);
        } else {
          for (const Index end = at + count; at < end; ++at, first += step)
            y[at] = static_cast<float>(Index{x[at]} - (zero ? (*zero)[first] : 0)) * scale[first];
        }
      });
    }

   private:
    compute::RoutinePointer<compute::DequantizeRow> row_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
