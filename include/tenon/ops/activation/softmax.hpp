#pragma once

#include <tenon/compute/math/softmax.hpp>
#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// Before opset 13 a row is all the axes from `axis` on. Since then it is that one axis.
template <bool Logarithm, bool Flattens>
struct SoftmaxOperator {
  static constexpr auto schema = tenon::schema(
      Logarithm ? "LogSoftmax" : "Softmax", Flattens ? opsets(1, 12) : opsets(13, newest_opset),
      input("input", "T", Arg::reusable), output("output", "T"), constraint("T", float_types),
      attribute<Index>("axis"));
  static constexpr auto built_for = kernel_types(native_float_types);

  static Index axis(const ShapedNode& node) {
    return checked_axis(node.attribute<Index>("axis", Flattens ? 1 : -1),
                        node.symbolic_shape(0).rank());
  }

  static void shape(ShapeContext& node) {
    axis(node);
    same_shape_as_input(node);
  }

  // Rewrites an `axis` that names the last axis as -1.
  static void normalize(GraphEditor& graph, NodeId id) {
    Node node = graph.node(id);
    const auto axis = read_attribute<Index>(node.attributes, "axis", Flattens ? 1 : -1);
    if (axis != -1 && graph.rank(node.inputs[0]).value_or(0) - 1 != axis) return;
    node.set({"axis", -1});
    graph.replace(id, std::move(node));
  }

  static bool channels_last(const ChannelsLastForm& form) {
    return !Flattens && form.move_axis("axis", -1);
  }

  static constexpr auto rules =
      graph_rules(schema, {.normalize = normalize, .channels_last = channels_last});

  template <class T>
  class Kernel {
   public:
    struct Plan {
      Index length;
      bool strided;  // then the rows are gathered in scratch, and scattered again
      compute::StridedCopy gather{};
      compute::StridedCopy scatter{};
      Scratch<T> rows{};
    };

    explicit Kernel(const KernelInfo& info)
        : softmax_{compute::resolve<compute::SoftmaxRows<Logarithm>, T>(info.cpu())} {
      info.report_variant(compute::vector_name<T>(info.cpu()));
    }

    static Plan plan(PlanContext& node) {
      const Shape& x = node.shape(0);
      const Index first = axis(node);
      const Index last = Flattens ? x.rank() : first + 1;
      const Index outer = x.count(0, first);
      const Index length = x.count(first, last);
      const Index inner = x.count(last, x.rank());
      if (inner == 1) return {length, false};
      constexpr std::array<Index, 3> swap{0, 2, 1};
      return {length, true,
              compute::StridedCopy::transposing(type_of<T>, {outer, length, inner}, swap),
              compute::StridedCopy::transposing(type_of<T>, {outer, inner, length}, swap),
              node.scratch<T>(x.count())};
    }

    static std::optional<Reach> reach(const BandContext& node) {
      return node.axis < axis(node) ? std::optional{Reach{.inputs = {0}}} : std::nullopt;
    }

    void run(RunContext& context, const Plan& plan, In<T> x, Out<T> y) const {
      T* to = plan.strided ? context.scratch(plan.rows) : y.data();
      const T* from = plan.strided ? to : x.data();
      const Index length = plan.length;
      if (plan.strided) plan.gather(context.threads(), x.data(), to);
      context.threads().for_ranges(x.size() / length, 4 * length, [&](Index begin, Index end) {
        softmax_(from + begin * length, to + begin * length, end - begin, length);
      });
      if (plan.strided) plan.scatter(context.threads(), to, y.data());
    }

   private:
    compute::RoutinePointer<compute::SoftmaxRows<Logarithm>, T> softmax_;
  };
};

}  // namespace detail

struct Softmax1 : detail::SoftmaxOperator<false, true> {};
struct Softmax13 : detail::SoftmaxOperator<false, false> {};
using Softmax = OperatorList<Softmax1, Softmax13>;

struct LogSoftmax1 : detail::SoftmaxOperator<true, true> {};
struct LogSoftmax13 : detail::SoftmaxOperator<true, false> {};
using LogSoftmax = OperatorList<LogSoftmax1, LogSoftmax13>;

}  // namespace tenon::ops::inline TENON_ABI
