// What the sample plug-in holds: operators, a pass and a provider.
#pragma once

#include <tenon/graph/editor.hpp>
#include <tenon/kernel/operator.hpp>
#include <tenon/runtime/provider.hpp>

namespace sample {
using namespace tenon;

inline constexpr Option<double> gain{"sample.gain", 1, "What Report multiplies by"};

// Gives its option and its threads.
struct Report {
  static constexpr auto schema = tenon::schema("Report", opsets(1, 1), domain("sample"),
                                               input<float>("X"), output<float>("Y"));
  static constexpr auto options = uses(gain, options::activations);
  static void shape(ShapeContext& node) { node.set_output(0, {2}); }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : gain_{static_cast<float>(info.config()[gain])} {}

    void run(RunContext& context, In<float> x, Out<float> y) const {
      y[0] = x[0] * gain_;
      y[1] = static_cast<float>(context.threads().count());
    }

   private:
    float gain_;
  };
};

// Takes as many bytes as its input says on each thread, and with a negative input, never ends.
struct Hog {
  static constexpr auto schema =
      tenon::schema("Hog", opsets(1, 1), domain("sample"), input<float>("X"), output<float>("Y"));
  static constexpr auto shape = same_shape_as_input;

  struct Kernel {
    static void run(RunContext& context, In<float> x, Out<float> y) {
      context.threads().for_each(2, [&](Index, int) {
        while (x[0] < 0) throw_if_cancelled();
        const Buffer taken{static_cast<Index>(x[0])};
      });
      y[0] = x[0];
    }
  };
};

inline Pass floors_to_ceilings() {
  return {"floors_to_ceilings", Phase::lowered, [](GraphEditor& graph) {
            for (const NodeId id : graph.nodes()) {
              if (!graph.is(id, "Floor")) continue;
              Node node = graph.node(id);
              node.op_type = "Ceil";
              graph.replace(id, node);
            }
          }};
}

// It takes Abs, and answers with the session's threads and gain.
class Witness final : public Provider {
 public:
  explicit Witness(const ProviderContext& context)
      : seen_{Tensor::of<float>(
            {2}, {static_cast<float>(context.threads), static_cast<float>(context.config[gain])})} {
  }

  bool supports(const Graph& /*graph*/, const Node& node) const override { return node.is("Abs"); }
  std::unique_ptr<Partition> compile(Graph /*part*/) override {
    return std::make_unique<Answer>(seen_);
  }

  static ProviderKind kind() {
    return {"witness", {}, [](auto /*config*/) { return make_provider<Witness>("witness"); }};
  }

 private:
  struct Answer final : Partition {
    explicit Answer(Tensor seen) : seen{std::move(seen)} {}
    void run(std::span<const Tensor> /*inputs*/, std::span<Tensor> outputs) const override {
      outputs[0] = seen.clone();
    }

    Tensor seen;
  };

  Tensor seen_;
};

}  // namespace sample
