#pragma once

#include <tenon/ops/control/iteration.hpp>

namespace tenon::ops::inline TENON_ABI {

struct SequenceMap {
  static DataType body_input(DataTypes inputs, Index position) {
    return position < std::ssize(inputs) ? inputs[position].item() : DataType{};
  }

  static constexpr Arg any_values = Arg::variadic | Arg::heterogeneous;
  static constexpr auto schema = tenon::schema(
      "SequenceMap", opsets(17, newest_opset), input("input_sequence", "T", Arg::sequence),
      input("additional_inputs", "V", any_values | Arg::optional),
      output("out_sequence", "T", any_values | Arg::sequence | Arg::late),
      constraint("T", tensor_types).from_graph("body"),
      constraint("V", tensor_types | tensor_types.inside(Container::sequence)),
      required_attribute<Graph>("body").fed(body_input));
  static constexpr auto shape = no_shapes;

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : body_{&info.subgraph("body")} {
      detail::expect_ports(*body_,
                           info.input_count() == 2 && !info.has_input(1) ? 1 : info.input_count(),
                           info.output_count());
      detail::expect_given(info, 1, body_->input_count());
    }

    void run(RunContext& context, In<Sequence<Any>> sequence, Variadic<In<Any>> others,
             Variadic<LateOut<Any>> outputs) const {
      const std::size_t count = sequence.value().size();
      std::vector<Tensor> given{sequence.borrow()};
      for (Index i = 1; i < body_->input_count(); ++i) {
        const Tensor& other = given.emplace_back(others[i - 1].borrow());
        if (other.type().is_sequence() && other.items().size() != count)
          fail("input ", i, " must have ", count, " items like the first, found ",
               other.items().size());
      }
      std::vector<Tensor> fed = given;
      std::vector<std::vector<Tensor>> results(outputs.size());
      for (std::size_t item = 0; item < count; ++item) {
        context.throw_if_cancelled();
        for (std::size_t i = 0; i < fed.size(); ++i) {
          if (given[i].type().is_sequence()) fed[i] = given[i].items()[item];
        }
        body_->run(context, fed,
                   [&](Index i, const Tensor& value) { results[i].push_back(value.clone()); });
      }
      for (Index i = 0; i < outputs.size(); ++i)
        outputs[i].tensor() = Tensor::container(outputs[i].type(), std::move(results[i]));
    }

   private:
    const Subgraph* body_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
