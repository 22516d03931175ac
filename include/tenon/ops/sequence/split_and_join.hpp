#pragma once

#include <tenon/ops/common/elements.hpp>

namespace tenon::ops::inline TENON_ABI {

struct SplitToSequence {
  static constexpr auto schema = tenon::schema(
      "SplitToSequence", opsets(11, newest_opset), input("input", "T"),
      input<Index>("split", Arg::optional | Arg::converted),
      output("output_sequence", "T", Arg::sequence), constraint("T", addressable_types),
      attribute<Index>("axis"), attribute<bool>("keepdims"));
  static constexpr auto shape = no_shapes;

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : axis_{info.attribute<Index>("axis")},
          keeps_axis_{info.has_input(1) || info.attribute("keepdims", true)} {}

    void run(RunContext& context, In<Any> x, OptionalIn<Index> split,
             Out<Sequence<Any>> result) const {
      const Index axis = checked_axis(axis_, x.shape().rank());
      result.value().clear();
      Index first = 0;
      for (const Index length : lengths(x.shape()[axis], split)) {
        context.throw_if_cancelled();
        detail::copy_part(x.borrow(), axis, first, length, keeps_axis_,
                          result.value().emplace_back());
        first += length;
      }
    }

   private:
    static std::vector<Index> lengths(Index whole, const OptionalIn<Index>& split) {
      std::vector<Index> parts;
      if (split && split->shape().rank() > 0) {
        check_memory(split->size(), sizeof(Tensor));
        parts.assign(split->begin(), split->end());
        Index left = whole;
        for (const Index part : parts) left = part < 0 || part > left ? -1 : left - part;
        if (left != 0) fail("the sizes ", Ints{parts}, " do not add up to ", whole);
        return parts;
      }
      const Index length = split ? split->value() : 1;
      if (length < 1) fail("split must be positive, found ", length);
      check_memory(divide_up(whole, length), sizeof(Tensor));
      for (Index left = whole; left > 0; left -= length) parts.push_back(std::min(length, left));
      return parts;
    }

    Index axis_;
    bool keeps_axis_;
  };
};

struct ConcatFromSequence {
  static constexpr auto schema = tenon::schema(
      "ConcatFromSequence", opsets(11, newest_opset), input("input_sequence", "T", Arg::sequence),
      output("concat_result", "T", Arg::late), constraint("T", addressable_types),
      required_attribute<Index>("axis"), attribute<bool>("new_axis"));
  static constexpr auto shape = no_shapes;

  static Workload workload() { return {.attributes = {{"axis", 0}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : axis_{info.attribute<Index>("axis")}, is_new_{info.attribute("new_axis", false)} {}

    void run(RunContext& /*context*/, In<Sequence<Any>> sequence, LateOut<Any> result) const {
      if (sequence.value().empty()) fail("the sequence is empty");
      detail::join_parts(sequence.value(), axis_, is_new_, result.tensor());
    }

   private:
    Index axis_;
    bool is_new_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
