// The results are always sorted, and among equals the lower index comes first.
#pragma once

#include <tenon/ops/common/axis_layout.hpp>
#include <tenon/ops/search/first_extreme.hpp>
#include <tenon/ops/search/order_keys.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

struct TopKOperator {
  static void shape(ShapeContext& node) {
    Shape y = node.shape(0);
    const AxisLayout layout{y, node.attribute<Index>("axis", -1)};
    const Index k = node.has_input(1) ? node.integer(1) : node.attribute<Index>("k");
    if (k < 0 || k > layout.length) fail("k must be from 0 to ", layout.length, ", found ", k);
    y[layout.axis] = k;
    node.set_output(0, y);
    node.set_output(1, y);
  }

  class Kernel {
   public:
    struct Plan {
      AxisLayout from;
      AxisLayout to;
      Index lanes;
      Scratch<Ranked> lines;
    };

    explicit Kernel(const KernelInfo& info) : largest_{info.lenient().attribute("largest", true)} {}

    static Plan plan(PlanContext& node) {
      const AxisLayout from{node.shape(0), node.attribute<Index>("axis", -1)};
      const Index lanes = std::clamp<Index>(node.shape(0).count() >> 13, 1,
                                            std::min<Index>(node.threads(), from.lines()));
      return {from,
              {node.output_shape(0), from.axis},
              lanes,
              node.scratch<Ranked>(from.length * lanes)};
    }

    void run(RunContext& context, const Plan& plan, In<Any> x, Out<Any> values,
             Out<Index> indices) const {
      const Index inner = plan.from.inner;
      const Index k = plan.to.length;
      context.threads()
          .at_most(static_cast<int>(plan.lanes))
          .for_each(plan.from.lines(), [&](Index line, int lane) {
            Ranked* first = context.scratch(plan.lines) + lane * plan.from.length;
            const Index start = plan.from.line_start(line);
            with_number_type(x.type(), [&]<class T>(T) {
              const T* from = x.as<T>().data() + start;
              find_best(from, inner, plan.from.length, k, first);
              for (Index i = 0, at = plan.to.line_start(line); i < k; ++i, at += inner) {
                indices[at] = first[i].position;
                values.as<T>()[at] = from[first[i].position * inner];
              }
            });
          });
    }

    void run(RunContext& context, const Plan& plan, In<Any> x, In<Index> /*k*/, Out<Any> values,
             Out<Index> indices) const {
      run(context, plan, x, values, indices);
    }

   private:
    // Puts the best k in `found`, in order. At 2k candidates it keeps only the best k, and from
    // then on skips whatever is no better than the kth. A small k uses an insertion sort instead.
    template <class T>
    void find_best(const T* x, Index step, Index length, Index k, Ranked* found) const {
      if constexpr (std::same_as<T, float>) {
        const auto scan = largest_ ? first_extreme<true> : first_extreme<false>;
        if (const auto place = k == 1 && step == 1 ? scan(x, length) : std::nullopt) {
          found->position = *place;
          return;
        }
      }
      const std::uint64_t flip = largest_ ? UINT64_MAX : 0;
      const bool are_few = k <= 24;
      const Index enough = are_few ? k : 2 * k;
      Index count = 0;
      for (Index i = 0; i < length; ++i) {
        if constexpr (std::is_arithmetic_v<T>) {
          if (i >= enough) {
            const T bound = x[found[k - 1].position * step];
            while (largest_ && i < length && x[i * step] <= bound) ++i;
            while (!largest_ && i < length && x[i * step] >= bound) ++i;
            if (i == length) break;
          }
        }
        const Ranked next{order_key(x[i * step]) ^ flip, i};
        Index place = count++;
        for (; are_few && place > 0 && next.key < found[place - 1].key; --place)
          found[place] = found[place - 1];
        found[place] = next;
        if (!are_few && count == enough) bring_least({found, found + count}, k, false);
        if (count >= enough) count = k;
      }
      if (!are_few) bring_least({found, found + count}, k);
    }

    bool largest_;
  };
};

}  // namespace detail

struct TopK1 : detail::TopKOperator {
  static constexpr auto schema = tenon::schema(
      "TopK", opsets(1, 9), input("X", "T"), output("Values", "T"), output<Index>("Indices"),
      constraint("T", numeric_types), attribute<Index>("axis"), required_attribute<Index>("k"));

  static Workload workload() { return {.attributes = {{"k", 5}}}; }
};

struct TopK10 : detail::TopKOperator {
  static constexpr auto schema = tenon::schema(
      "TopK", opsets(10, newest_opset), input("X", "T"), input<Index>("K", Arg::decides_shape),
      output("Values", "T"), output<Index>("Indices"), constraint("T", numeric_types),
      attribute<Index>("axis"), attribute<bool>("largest"), attribute<bool>("sorted"));

  static Workload workload() { return {{Workload::usual_shape(), Workload::list({5})}}; }
};

using TopK = OperatorList<TopK1, TopK10>;

}  // namespace tenon::ops::inline TENON_ABI
