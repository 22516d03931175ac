#pragma once

#include <tenon/ops/random/random_source.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <bool IsNormal>
class DistributionKernel {
 public:
  explicit DistributionKernel(const KernelInfo& info)
      : source_{info},
        offset_{info.attribute<float>(IsNormal ? "mean" : "low")},
        scale_{IsNormal ? info.attribute("scale", 1.0F) : info.attribute("high", 1.0F) - offset_} {}

  void run(RunContext& context, Out<Any> y) const {
    const RandomSource::Run numbers = source_.next_run();
    // Draw no more mantissa bits than the type has, or rounding could reach the upper limit.
    const int digits = y.type() == type_of<double>    ? 53
                       : y.type() == type_of<float>   ? 24
                       : y.type() == type_of<Float16> ? 11
                                                      : 8;
    context.threads().for_ranges(divide_up(y.size(), 2), 32, [&](Index begin, Index end) {
      // Drawing a block before storing it lets the processor overlap the draws.
      std::array<double, 128> block;
      for (Index first = 2 * begin; first < 2 * end; first += std::ssize(block)) {
        const Index count = std::min<Index>({std::ssize(block), 2 * end - first, y.size() - first});
        for (Index i = 0; i < count; i += 2) {
          const auto [a, b] = IsNormal ? numbers.normals((first + i) / 2)
                                       : std::array{numbers.uniform(first + i, digits),
                                                    numbers.uniform(first + i + 1, digits)};
          block[i] = offset_ + scale_ * a;
          block[i + 1] = offset_ + scale_ * b;
        }
        if (y.type() == type_of<float>) {
          std::transform(block.data(), block.data() + count, &y.as<float>()[first],
                         ConvertTo<float>{});
        } else {
          for (Index i = 0; i < count; ++i) y.set_number(first + i, block[i]);
        }
      }
    });
  }

  void run(RunContext& context, In<Any> /*input*/, Out<Any> y) const { run(context, y); }

 private:
  RandomSource source_;
  double offset_;
  double scale_;
};

template <bool IsNormal, class... Parts>
consteval auto distribution_schema(std::string_view name, const Parts&... parts) {
  return schema(name, opsets(1, newest_opset), output("output", "T"),
                attribute<float>(IsNormal ? "mean" : "low"),
                attribute<float>(IsNormal ? "scale" : "high"), attribute<Index>("dtype"),
                attribute<float>("seed"), Trait::random, parts...);
}

template <bool IsNormal>
struct Distribution {
  static constexpr auto schema = distribution_schema<IsNormal>(
      IsNormal ? "RandomNormal" : "RandomUniform",
      constraint("T", float_types).from_attribute("dtype", type_of<float>),
      required_attribute<Ints>("shape"));
  using Kernel = DistributionKernel<IsNormal>;

  static void shape(ShapeContext& node) {
    node.set_output(0, Shape{node.attribute<Ints>("shape")});
  }

  static Workload workload() { return {.attributes = {{"shape", {128, 512}}}}; }
};

template <bool IsNormal>
struct DistributionLike {
  static constexpr auto schema = distribution_schema<IsNormal>(
      IsNormal ? "RandomNormalLike" : "RandomUniformLike", input("input", "T1", Arg::shape_only),
      constraint("T1", tensor_types),
      constraint("T", float_types).from_attribute("dtype").deduced(type_of_input<0>));
  static constexpr auto shape = same_shape_as_input;
  using Kernel = DistributionKernel<IsNormal>;
};

}  // namespace detail

struct RandomNormal : detail::Distribution<true> {};
struct RandomUniform : detail::Distribution<false> {};
struct RandomNormalLike : detail::DistributionLike<true> {};
struct RandomUniformLike : detail::DistributionLike<false> {};

struct Bernoulli {
  static constexpr auto schema =
      tenon::schema("Bernoulli", opsets(15, newest_opset), input("input", "T1"),
                    output("output", "T2"), constraint("T1", float_types),
                    constraint("T2", numeric_types | types<bool>)
                        .from_attribute("dtype")
                        .deduced(type_of_input<0>),
                    attribute<Index>("dtype"), attribute<float>("seed"), Trait::random);

  static void expand(FunctionBuilder& f) {
    f.output(0,
             f("Less", {f("RandomUniformLike", {f.input(0)}, f.attributes({"seed"})), f.input(0)}));
  }
};

}  // namespace tenon::ops::inline TENON_ABI
