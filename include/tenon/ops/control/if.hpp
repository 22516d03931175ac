#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct If {
  static constexpr auto schema = tenon::schema(
      "If", opsets(1, newest_opset), input<bool>("cond"),
      output("outputs", "V", Arg::variadic | Arg::heterogeneous | Arg::late),
      constraint("V", all_types).from_graph("then_branch"),
      required_attribute<Graph>("then_branch"), required_attribute<Graph>("else_branch"));
  static constexpr auto shape = no_shapes;

  static Workload workload() { return {{Shape{}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : then_{&branch(info, "then_branch")}, else_{&branch(info, "else_branch")} {}

    void run(RunContext& context, In<bool> condition, Variadic<LateOut<Any>> outputs) const {
      const Subgraph* chosen = condition.value() ? then_ : else_;
      chosen->run(context, {}, [&](Index i, const Tensor& value) { outputs[i].copy_from(value); });
    }

   private:
    static const Subgraph& branch(const KernelInfo& info, std::string_view name) {
      const Subgraph& graph = info.subgraph(name);
      if (graph.input_count() != 0 || graph.output_count() != info.output_count()) {
        fail(name, " must have 0 inputs and ", info.output_count(), " outputs, found ",
             graph.input_count(), " and ", graph.output_count());
      }
      return graph;
    }

    const Subgraph* then_;
    const Subgraph* else_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
