#pragma once

#include <tenon/ops/control/iteration.hpp>

namespace tenon::ops::inline TENON_ABI {

// The body's condition counts even if the node omits the input `cond`. The specification says
// otherwise, but that is how onnxscript writes `break`, and ONNX Runtime obeys it.
struct Loop {
  static DataType body_input(DataTypes inputs, Index position) {
    if (position < 2) return position == 0 ? type_of<Index> : type_of<bool>;
    return position < std::ssize(inputs) ? inputs[position] : DataType{};
  }

  static constexpr Arg any_values = Arg::variadic | Arg::heterogeneous;
  static constexpr auto schema = tenon::schema(
      "Loop", opsets(1, newest_opset), input<Index>("M", Arg::optional),
      input<bool>("cond", Arg::optional), input("v_initial", "V", any_values | Arg::optional),
      output("v_final_and_scan_outputs", "V", any_values | Arg::late),
      constraint("V", all_types).from_graph("body", 1),
      required_attribute<Graph>("body").fed(body_input));
  static constexpr auto shape = no_shapes;

  static Workload workload() { return {{Tensor::scalar(100), {}, Shape{512}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : body_{&info.subgraph("body")},
          carried_{info.input_count() == 3 && !info.has_input(2) ? 0 : info.input_count() - 2} {
      if (info.output_count() < carried_)
        fail("expected at least ", carried_, " outputs, found ", info.output_count());
      detail::expect_ports(*body_, 2 + carried_, 1 + info.output_count());
      detail::expect_given(info, 2, 2 + carried_);
    }

    void run(RunContext& context, OptionalIn<Index> most, OptionalIn<bool> condition,
             Variadic<In<Any>> initial, Variadic<LateOut<Any>> outputs) const {
      Index turn = 0;
      bool goes_on = !condition || condition->value();
      const bool went_on = true;
      // The body's outputs may alias its inputs, so the carried values are double-buffered.
      std::vector<Tensor> fed{single(0, type_of<Index>, &turn), single(1, type_of<bool>, &went_on)};
      fed.resize(2 + carried_);
      std::vector<Tensor> next = fed;
      for (Index i = 0; i < carried_; ++i)
        detail::carry(initial[i].borrow(), body_->input(2 + i).type, fed[2 + i]);
      std::vector<detail::Pile> piles;
      for (Index i = carried_; i < outputs.size(); ++i) piles.emplace_back(body_->output(1 + i));

      for (; (!most || turn < most->value()) && goes_on; ++turn) {
        context.throw_if_cancelled();
        body_->run_turn(context, fed, [&](Index i, const Tensor& value, Tensor* own) {
          if (i > carried_) return piles[i - 1 - carried_].add(value);
          if (i > 0) return pass_on(value, own, body_->input(i + 1).type, next[i + 1]);
          if (value.type() != type_of<bool> || value.size() != 1)
            fail("the condition must be a single bool, found ", value);
          goes_on = *static_cast<const bool*>(value.data());
        });
        std::swap(fed, next);
      }
      for (Index i = 0; i < carried_; ++i)
        detail::carry(fed[2 + i], outputs[i].type(), outputs[i].tensor());
      for (Index i = carried_; i < outputs.size(); ++i)
        piles[i - carried_].stack(0, false, outputs[i].tensor());
    }

   private:
    // Moves or shares a value where it can: copying one that grows would take quadratic time.
    static void pass_on(const Tensor& value, Tensor* own, DataType type, Tensor& to) {
      const bool may_keep = value.type() == type && !value.borrowed();
      if (may_keep && own != nullptr) return std::swap(*own, to);
      if (!may_keep || !type.is_sequence()) return detail::carry(value, type, to);
      to = value;
    }

    // Wraps the iteration number or the condition. Some exporters declare their shapes as [1].
    Tensor single(Index input, DataType type, const void* value) const {
      const Shape declared = body_->input(input).shape;
      return Tensor::adopt(type, declared.count() == 1 ? declared : Shape{}, value, nullptr);
    }

    const Subgraph* body_;
    Index carried_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
