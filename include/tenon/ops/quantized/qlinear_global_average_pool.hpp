#pragma once

#include <tenon/compute/plain_loop.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/ops/quantized/quantization.hpp>

namespace tenon::ops::inline TENON_ABI {

struct QLinearGlobalAveragePool {
  static constexpr auto schema =
      tenon::schema("QLinearGlobalAveragePool", opsets(1, 1), domain(detail::microsoft_domain),
                    input("X", "T"), input<float>("x_scale"), input("x_zero_point", "T"),
                    input<float>("y_scale"), input("y_zero_point", "T"), output("Y", "T"),
                    constraint("T", detail::byte_types), attribute<bool>("channels_last"));

  static bool channels_last(const ChannelsLastForm& form) { return form.set_flag("channels_last"); }
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});

  static constexpr auto fuses = patterns(schema, R"(
      real = shared DequantizeLinear(X, x_scale, x_zero_point);
      QuantizeLinear(GlobalAveragePool(real), y_scale, y_zero_point))");

  static bool accepts(const KernelInfo& info) { return detail::are_single(info, {1, 2, 3, 4}); }

  static void shape(ShapeContext& node) {
    Shape y = node.symbolic_shape(0);
    expect_least_rank("X", y, 2);
    detail::expect_one_or<QLinearGlobalAveragePool>(node, {1, 2, 3, 4});
    for (Index axis = 2; axis < y.rank(); ++axis)
      y[node.attribute("channels_last", false) ? axis - 1 : axis] = 1;
    node.set_output(0, y);
  }

  static Workload workload() {
    const Workload::Input one = detail::one_number();
    return {{Shape{1, 512, 7, 7}, one, one, one, one}};
  }

  class Kernel {
   public:
    // X as [outer, pixels, inner].
    struct Plan {
      Index pixels;
      Index inner;
      Scratch<Index> sums;
      Scratch<float> means;
    };

    explicit Kernel(const KernelInfo& info)
        : quantize_{compute::resolve<compute::QuantizeRow>(info.cpu())} {}

    static Plan plan(PlanContext& node) {
      const Index count = node.output_shape(0).count();
      return {node.shape(0).count() / count,
              node.attribute("channels_last", false) ? node.shape(0).back() : 1,
              node.scratch<Index>(count), node.scratch<float>(count)};
    }

    void run(RunContext& context, const Plan& plan, In<Any> x, In<float> x_scale, In<Any> x_zero,
             In<float> y_scale, In<Any> y_zero, Out<Any> y) const {
      const compute::Quantization from = detail::quantization_of(x.type(), x_scale, x_zero);
      const compute::Quantization to = detail::quantization_of(y.type(), y_scale, y_zero);
      const std::uint8_t* bytes = detail::bytes_in(x);
      const auto [pixels, inner, flip] = std::tuple{plan.pixels, plan.inner, from.flip()};
      Index* sums = context.scratch(plan.sums);
      std::fill_n(sums, y.size(), -pixels * from.zero());
      for (Index first = 0; first < y.size(); first += inner) {
        add_columns(bytes + first * pixels, pixels, inner, static_cast<std::uint8_t>(flip),
                    sums + first);
      }
      float* means = context.scratch(plan.means);
      for (Index i = 0; i < y.size(); ++i)
        means[i] = static_cast<float>(sums[i]) * from.scale() / static_cast<float>(pixels);
      quantize_(means, &to, reinterpret_cast<std::uint8_t*>(y.data()), y.size());
    }

   private:
    // Up to 256 bytes sum without overflow in 16 bits, which the compiler does eight at a time.
    static void add_columns(const std::uint8_t* bytes, Index rows, Index columns, std::uint8_t flip,
                            Index* sums) {
      if (columns == 1) {
        for (Index i = 0; i < rows; ++i) *sums += bytes[i] ^ flip;
        return;
      }
      constexpr Index side = 256;
      for (Index row = 0; row < rows; row += side) {
        for (Index column = 0; column < columns; column += side) {
          const Index count = std::min(side, columns - column);
          std::array<std::uint16_t, side> part{};
          for (Index r = row; r < std::min(row + side, rows); ++r) {
            compute::for_each_independent(
                count, [&part, flip, from = bytes + r * columns + column](Index i) {
                  part[i] = static_cast<std::uint16_t>(part[i] + (from[i] ^ flip));
                });
          }
          for (Index i = 0; i < count; ++i) sums[column + i] += part[i];
        }
      }
    }

    compute::RoutinePointer<compute::QuantizeRow> quantize_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
