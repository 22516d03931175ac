#pragma once

#include <tenon/ops/quantized/quantization.hpp>

namespace tenon::ops::inline TENON_ABI {

struct DynamicQuantizeLinear {
  static constexpr auto schema = tenon::schema(
      "DynamicQuantizeLinear", opsets(11, newest_opset), input<float>("x"),
      output<std::uint8_t>("y"), output<float>("y_scale"), output<std::uint8_t>("y_zero_point"));
  static constexpr auto shape = same_shape_as_input;

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : widen_{compute::resolve<compute::WidenRange>(info.cpu())},
          quantize_{compute::resolve<compute::QuantizeRow>(info.cpu())} {}

    void run(RunContext& context, In<float> x, Out<std::uint8_t> y, Out<float> scale,
             Out<std::uint8_t> zero) const {
      quantize(context.threads(), {x.data(), x.end()}, y.data(), scale[0], zero[0]);
    }

    void quantize(const Threads& threads, Floats x, std::uint8_t* y, float& scale,
                  std::uint8_t& zero) const {
      const compute::Clamp<float> range = range_with_zero(threads, x);
      scale = (range.high == range.low ? 1 : range.high - range.low) / 255;
      const float exact_zero = -range.low / scale;
      zero = exact_zero > 0
                 ? static_cast<std::uint8_t>(std::nearbyint(std::min(exact_zero, 255.0F)))
                 : 0;
      const compute::Quantization q{.scales = &scale, .zeros = &zero};
      threads.for_ranges(std::ssize(x), 1, [&](Index begin, Index end) {
        quantize_(x.data() + begin, &q, y + begin, end - begin);
      });
    }

   private:
    compute::Clamp<float> range_with_zero(const Threads& threads, Floats x) const {
      std::array<compute::Clamp<float>, 16> ranges;
      ranges.fill({0, 0});
      const Index parts = std::clamp<Index>(std::ssize(x) >> 14, 1, std::ssize(ranges));
      threads.for_each(parts, [&](Index part, int) {
        const Index begin = std::ssize(x) / parts * part;
        widen_(x.data() + begin, part + 1 == parts ? std::ssize(x) - begin : std::ssize(x) / parts,
               &ranges[part]);
      });
      compute::Clamp<float> all{0, 0};
      for (const auto& range : ranges)
        all = {std::min(all.low, range.low), std::max(all.high, range.high)};
      return all;
    }

    compute::RoutinePointer<compute::WidenRange> widen_;
    compute::RoutinePointer<compute::QuantizeRow> quantize_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
