// Normalisation of each image's channels, in groups or one by one.
#pragma once

#include <tenon/ops/norm/batch_normalization.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <bool ScalesGroups>
struct GroupNorm {
  static constexpr auto built_for = kernel_types(native_float_types);

  template <class... Parts>
  static consteval auto schema_for(std::string_view name, OpsetRange opsets,
                                   const Parts&... parts) {
    return schema(name, opsets, input("X", "T", Arg::reusable), input("scale", "T"),
                  input("bias", "T"), output("Y", "T"), constraint("T", float_types),
                  attribute<float>("epsilon"), parts...);
  }

  // How many channels a group has.
  static Index group_size(const ShapedNode& node) {
    expect_least_rank("X", node.shape(0), 2);
    if (!node.lenient().has_attribute("num_groups")) return 1;
    const Index channels = node.shape(0)[1];
    const auto groups = node.attribute<Index>("num_groups");
    if (groups < 1 || channels % groups != 0)
      fail("attribute 'num_groups' must divide the ", channels, " channels, found ", groups);
    return channels / groups;
  }

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_shape_as_input(node);
    group_size(node);
    const Shape expected{ScalesGroups ? node.attribute<Index>("num_groups") : node.shape(0)[1]};
    expect_shape("scale", node.shape(1), expected);
    expect_shape("bias", node.shape(2), expected);
    same_shape_as_input(node);
  }

  static Workload workload_for(Index scales, Attributes attributes) {
    return {{Shape{1, 64, 32, 32}, Workload::weights({scales}), Workload::weights({scales})},
            std::move(attributes)};
  }

  template <class T>
  class Kernel {
   public:
    using Normalize = BatchNormalization::Normalize<T>;

    explicit Kernel(const KernelInfo& info)
        : epsilon_{info.attribute("epsilon", 1e-5F)},
          moments_{compute::resolve<compute::RowMoments, T>(info.cpu())},
          normalize_{info.cpu(), Normalize{}} {
      info.report_variant(compute::vector_name<T>(info.cpu()));
    }

    static Index plan(PlanContext& node) { return group_size(node); }

    void run(RunContext& context, Index channels, In<T> x, In<T> scale, In<T> bias,
             Out<T> y) const {
      const Index pixels = x.shape().count(2, x.shape().rank());
      const Index length = channels * pixels;
      context.threads().for_ranges(x.size() / length, 2 * length, [&](Index begin, Index end) {
        for (Index group = begin; group < end; ++group) {
          compute::Moments<T> moments{};
          moments_(x.data() + group * length, length, &moments);
          const T factor = 1 / std::sqrt(moments.variance + epsilon_);
          for (Index channel = group * channels; channel < (group + 1) * channels; ++channel) {
            const Index own = (ScalesGroups ? group : channel) % scale.size();
            const Normalize function{moments.mean, scale[own] * factor, bias[own]};
            normalize_.with(&function, Threads{}, x.data() + channel * pixels,
                            y.data() + channel * pixels, pixels);
          }
        }
      });
    }

   private:
    T epsilon_;
    compute::RoutinePointer<compute::RowMoments, T> moments_;
    compute::Map<T> normalize_;
  };
};

}  // namespace detail

struct InstanceNormalization : detail::GroupNorm<false> {
  static constexpr auto schema = schema_for("InstanceNormalization", opsets(6, newest_opset));

  static Workload workload() { return workload_for(64, {}); }
};

struct GroupNormalization18 : detail::GroupNorm<true> {
  static constexpr auto schema =
      schema_for("GroupNormalization", opsets(18, 20), required_attribute<Index>("num_groups"));

  static Workload workload() { return workload_for(8, {{"num_groups", 8}}); }
};

struct GroupNormalization21 : detail::GroupNorm<false> {
  static constexpr auto schema =
      schema_for("GroupNormalization", opsets(21, newest_opset),
                 required_attribute<Index>("num_groups"), attribute<Index>("stash_type"));

  static Workload workload() { return workload_for(64, {{"num_groups", 8}}); }
};

using GroupNormalization = OperatorList<GroupNormalization18, GroupNormalization21>;

}  // namespace tenon::ops::inline TENON_ABI
