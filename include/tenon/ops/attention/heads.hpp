// Views and copies between [batch, steps, hidden] and [batch, heads, steps, depth].
#pragma once

#include <tenon/ops/tensor/strided_kernel.hpp>

namespace tenon::ops::inline TENON_ABI {

// An input of rank 4 is split already.
struct SplitHeads {
  static constexpr auto schema = tenon::schema(
      "SplitHeads", opsets(1, 1), domain(internal_domain), input("X", "T", Arg::strided),
      output("Y", "T"), constraint("T", float_types), required_attribute<Index>("heads"));
  using Kernel = detail::StridedKernel<SplitHeads>;

  static void shape(ShapeContext& node) {
    const Shape& x = node.shape(0);
    const auto heads = node.attribute<Index>("heads");
    if (x.rank() != 4 && (x.rank() != 3 || heads < 1 || x[2] % heads != 0))
      fail("expected an input of rank 4, or of rank 3 with a last axis that its ", heads,
           " heads divide, found shape ", x);
    node.set_output(0, x.rank() == 4 ? x : Shape{x[0], heads, x[1], x[2] / heads});
  }

  static StridedView view(const PlanContext& node, Index /*output*/) {
    const Shape steps = node.strides(0);
    return {steps.rank() == 4
                ? steps
                : Shape{steps[0], node.output_shape(0)[3] * steps[2], steps[1], steps[2]}};
  }

  static Workload workload() { return {{Shape{1, 128, 512}}, {{"heads", 8}}}; }
};

// Joins the heads again, if `like` has rank 3.
struct JoinHeads {
  static constexpr auto schema = tenon::schema("JoinHeads", opsets(1, 1), domain(internal_domain),
                                               input("X", "T"), input("like", "T", Arg::shape_only),
                                               output("Y", "T"), constraint("T", float_types));

  static void shape(ShapeContext& node) {
    const Shape& x = node.shape(0);
    expect_rank("X", x, 4);
    node.set_output(0, node.shape(1).rank() == 4 ? x : Shape{x[0], x[2], x[1] * x[3]});
  }

  static Workload workload() { return {{Shape{1, 8, 128, 64}, Shape{1, 1, 1}}}; }

  struct Kernel {
    static compute::StridedCopy plan(PlanContext& node) {
      return compute::StridedCopy::transposing(
          node.input_type(0), node.shape(0),
          (node.shape(1).rank() == 4 ? Shape{0, 1, 2, 3} : Shape{0, 2, 1, 3}).dims());
    }

    static void run(RunContext& context, const compute::StridedCopy& copy, In<Any> x,
                    In<Any> /*like*/, Out<Any> y) {
      copy(context.threads(), x.data(), y.data());
    }
  };
};

// Divides the heads into one group for each head of the keys, which can then be broadcast.
struct GroupHeads {
  static constexpr auto schema = tenon::schema(
      "GroupHeads", opsets(1, 1), domain(internal_domain), input("X", "T", Arg::strided),
      input("K", "T", Arg::shape_only), output("Y", "T"), constraint("T", float_types));
  using Kernel = detail::StridedKernel<GroupHeads>;

  static void shape(ShapeContext& node) {
    const Shape& x = node.shape(0);
    expect_rank("each input, with its heads split,", x, 4);
    expect_rank("K", node.shape(1), 4);
    const Index groups = x[1] == 1 ? 1 : node.shape(1)[1];
    if (groups == 0 || x[1] % groups != 0)
      fail("expected a multiple of the keys' ", groups, " heads, found shape ", x);
    node.set_output(0, {x[0], groups, x[1] / groups, x[2], x[3]});
  }

  static StridedView view(const PlanContext& node, Index /*output*/) {
    const Shape steps = node.strides(0);
    return {{steps[0], node.output_shape(0)[2] * steps[1], steps[1], steps[2], steps[3]}};
  }

  static Workload workload() { return {{Shape{1, 8, 128, 64}, Shape{1, 2, 1, 1}}}; }
};

}  // namespace tenon::ops::inline TENON_ABI
