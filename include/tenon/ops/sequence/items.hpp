// Sequences, item by item. Items never change, so sequences share them.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

using Items = std::vector<Tensor>;

template <class... Parts>
consteval auto sequence_schema(std::string_view name, const Parts&... parts) {
  return schema(name, opsets(11, newest_opset), constraint("T", tensor_types), parts...);
}

}  // namespace detail

struct SequenceEmpty {
  static constexpr auto schema =
      tenon::schema("SequenceEmpty", opsets(11, newest_opset), output("output", "T", Arg::sequence),
                    constraint("T", tensor_types).from_attribute("dtype", type_of<float>),
                    attribute<Index>("dtype"));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    static void run(RunContext& /*context*/, Out<Sequence<Any>> result) { result.value().clear(); }
  };
};

struct SequenceConstruct {
  static constexpr auto schema =
      detail::sequence_schema("SequenceConstruct", input("inputs", "T", Arg::variadic),
                              output("output_sequence", "T", Arg::sequence));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    static void run(RunContext& /*context*/, Variadic<In<Any>> inputs, Out<Sequence<Any>> result) {
      result.value().clear();
      for (const In<Any> input : inputs) result.value().push_back(input.clone());
    }
  };
};

struct SequenceLength {
  static constexpr auto schema = detail::sequence_schema(
      "SequenceLength", input("input_sequence", "T", Arg::sequence), output<Index>("length"));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    static void run(RunContext& /*context*/, In<Sequence<Any>> sequence, Out<Index> length) {
      length[0] = std::ssize(sequence.value());
    }
  };
};

struct SequenceAt {
  static constexpr auto schema = detail::sequence_schema(
      "SequenceAt", input("input_sequence", "T", Arg::sequence),
      input<Index>("position", Arg::converted), output("tensor", "T", Arg::late));
  static constexpr auto shape = no_shapes;

  static Workload workload() { return {{Workload::usual_shape(), Tensor::scalar(0)}}; }

  struct Kernel {
    static void run(RunContext& /*context*/, In<Sequence<Any>> sequence, In<Index> position,
                    LateOut<Any> item) {
      item.copy_from(
          sequence.value()[checked_index(position.value(), std::ssize(sequence.value()))]);
    }
  };
};

struct SequenceInsert {
  static constexpr auto schema = detail::sequence_schema(
      "SequenceInsert", input("input_sequence", "T", Arg::sequence | Arg::reusable),
      input("tensor", "T"), input<Index>("position", Arg::optional | Arg::converted),
      output("output_sequence", "T", Arg::sequence));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    static void run(RunContext& /*context*/, In<Sequence<Any>> sequence, In<Any> item,
                    OptionalIn<Index> position, Out<Sequence<Any>> result) {
      detail::Items& items = result.value() = sequence.value();
      const Index size = std::ssize(items);
      const bool is_last = !position || position->value() == size;
      items.insert(items.begin() + (is_last ? size : checked_index(position->value(), size)),
                   item.clone());
    }
  };
};

struct SequenceErase {
  static constexpr auto schema =
      detail::sequence_schema("SequenceErase", input("input_sequence", "T", Arg::sequence),
                              input<Index>("position", Arg::optional | Arg::converted),
                              output("output_sequence", "T", Arg::sequence));
  static constexpr auto shape = no_shapes;

  struct Kernel {
    static void run(RunContext& /*context*/, In<Sequence<Any>> sequence, OptionalIn<Index> position,
                    Out<Sequence<Any>> result) {
      detail::Items& items = result.value() = sequence.value();
      items.erase(items.begin() +
                  checked_index(position ? position->value() : -1, std::ssize(items)));
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
