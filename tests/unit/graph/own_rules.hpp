// A user's operators and pass, which take part in the pipeline through public names alone.
#pragma once

#include <cmath>
#include <tenon/graph/rules.hpp>
#include <tenon/ops/common/elementwise.hpp>
#include <tenon/ops/common/fused_epilogue.hpp>
#include <tenon/ops/common/packed_weights.hpp>

namespace user {

using namespace tenon;

struct Wave {
  static constexpr auto schema = ops::unary_schema("Wave", opsets(1, 1), types<float>,
                                                   domain("user"), attribute<float>("rate"));
  static constexpr auto shape = same_shape_as_input;

  template <class T>
  struct Kernel {
    explicit Kernel(const KernelInfo& info) : rate{info.attribute("rate", 1.0F)} {}
    void pointwise(const float* x, float* y, Index count) const {
      for (Index i = 0; i < count; ++i) y[i] = x[i] + std::sin(rate * x[i]);
    }
    void run(RunContext& /*context*/, In<float> x, Out<float> y) const {
      pointwise(x.data(), y.data(), x.size());
    }
    float rate;
  };
};

// Reverses one axis.
struct Flip {
  static constexpr auto schema =
      tenon::schema("Flip", opsets(1, 1), domain("user"), input<float>("X"), output<float>("Y"),
                    attribute<Index>("axis"));
  static constexpr auto shape = same_shape_as_input;

  static bool channels_last(const ChannelsLastForm& form) { return form.move_axis("axis", 0); }
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});

  struct Kernel {
    static Index plan(PlanContext& node) {
      return checked_axis(node.attribute<Index>("axis"), node.shape(0).rank());
    }
    static void run(RunContext& /*context*/, Index axis, In<float> x, Out<float> y) {
      const Index length = x.shape()[axis];
      const Index inner = x.shape().count(axis + 1, x.shape().rank());
      for (Index i = 0; i < x.size(); ++i)
        y[i] = x[i + (length - 1 - 2 * (i / inner % length)) * inner];
    }
  };
};

// X times its own transpose, by tenon's product, and with an epilogue.
struct Gram {
  static constexpr auto schema = ops::with_epilogue("Gram", opsets(1, 1), domain("user"),
                                                    input<float>("X"), output<float>("Y"));

  static void shape(ShapeContext& node) {
    const Index rows = node.symbolic_shape(0, 2)[0];
    ops::FusedEpilogue::set_output(node, {rows, rows}, 1);
  }

  static std::optional<EpilogueInputs> epilogue(const GraphEditor& /*graph*/, Node& /*node*/) {
    return {{.addend = 1}};
  }
  static constexpr auto rules = graph_rules(schema, {.epilogue = epilogue});

  class Kernel {
   public:
    struct Plan {
      Scratch<std::byte> packed;
      ops::FusedEpilogue::Plan epilogue;
    };

    explicit Kernel(const KernelInfo& info)
        : weights_{ops::choose_gemm<Pinned<>>(info, false)}, epilogue_{info, Pinned<>{}, 1} {}

    Plan plan(PlanContext& node) const {
      const Shape& x = node.shape(0);
      return {node.scratch<std::byte>(weights_.scratch_bytes(x[1], x[0])),
              epilogue_.plan(node, {x[0], x[0]})};
    }

    void run(RunContext& context, const Plan& plan, In<float> x, OptionalIn<float> z,
             Out<float> y) const {
      const compute::Matrix<float> left{x.data(), x.shape()[0], x.shape()[1]};
      const std::byte* right =
          weights_.get(context.threads(), 0, left.transposed(), context.scratch(plan.packed));
      epilogue_.run(context, plan.epilogue, {}, z, y,
                    [&](float* sums, const compute::Epilogue& epilogue) {
                      weights_.gemm().multiply(context.threads(), left, right,
                                               {sums, left.rows, left.rows, epilogue});
                    });
    }

   private:
    ops::PackedWeights weights_;
    ops::FusedEpilogue epilogue_;
  };
};

inline void cancel_negations(GraphEditor& graph) {
  for (const NodeId outer : graph.nodes()) {
    if (!graph.is(outer, "Neg")) continue;
    const NodeId inner = graph.producer(graph.node(outer).inputs[0]);
    const ValueId result = graph.node(outer).outputs[0];
    if (graph.is(inner, "Neg") && graph.forward(result, graph.node(inner).inputs[0]))
      graph.prune(result);
  }
}

}  // namespace user
