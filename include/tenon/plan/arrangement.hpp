// Finds savings in the first draft of a plan: chains of nodes to run in bands, and values to
// compute directly in the output of the Concat that joins them.
#pragma once

#include <map>
#include <tenon/plan/band_choice.hpp>
#include <vector>

namespace tenon::detail {

struct Arrangement {
  // A value's place within another.
  struct Part {
    ValueId whole;
    Index whole_bytes;
    Index skip;  // in bytes
    std::optional<Shape> strides;
  };

  std::vector<BandChain> chains;  // in order
  std::map<ValueId, Part> parts;

  bool is_empty() const { return chains.empty() && parts.empty(); }
};

class Arranger {
 public:
  explicit Arranger(const PlanDraft& draft) : draft_{draft}, plan_{draft.plan} {}

  Arrangement arrange() && {
    // Bands and joins both rely on the steps running one after another.
    if (draft_.graph.runtime->across_nodes.count() > 1) return {};
    BandChooser chooser{draft_};
    for (std::size_t number = 0; number < plan_.steps.size(); ++number) {
      throw_if_cancelled();
      const std::map<ValueId, Arrangement::Part> parts = parts_of(number);
      const bool copies = std::ssize(parts) < plan_.steps[number].input_count;
      if (const std::optional<BandChain> chain =
              copies ? chooser.chain_from(number) : std::nullopt) {
        result_.chains.push_back(*chain);
        number += chain->steps - 1;
      } else {
        result_.parts.insert(parts.begin(), parts.end());
      }
    }
    return std::move(result_);
  }

 private:
  // Below this size, the copy costs less than a second planning pass.
  static constexpr Index least_bytes = 16 << 10;

  // If the step is a join, the inputs that can be computed in their places in its output.
  std::map<ValueId, Arrangement::Part> parts_of(std::size_t number) {
    const Step& step = plan_.steps[number];
    const std::vector<ValueId>& ids = step.node->arguments.ids;
    if (!step.node->kernel.schema().is(Trait::joins)) return {};
    const ValueId whole = ids[step.input_count];
    const Slot& result = draft_.places[whole].slot;
    if (draft_.value(whole).standalone >= 0 || result.type.bits() < 8 ||
        result.type.bytes(result.size) < least_bytes)
      return {};
    if (producers_.empty()) find_producers();

    std::map<ValueId, Arrangement::Part> parts;
    const Shape strides = result.shape->strides();
    Index first = 0;
    for (const ValueId id : step.node->arguments.inputs()) {
      const Slot& input = draft_.places[id].slot;
      if (input.size == 0) continue;
      const Shape& shape = *input.shape;
      const Index axis =
          std::mismatch(shape.begin(), shape.end(), result.shape->begin()).first - shape.begin();
      if (axis == shape.rank()) return {};
      const bool has_gaps = !is_dense(shape, strides);
      // A part that is read later would keep the whole alive.
      const bool ends_here = draft_.segment.values[id].last_use == step.node->wave;
      if (ends_here && may_move(id) &&
          (!has_gaps || (axis + 1 == shape.rank() && may_have_gaps(id))))
        parts.try_emplace(
            id, Arrangement::Part{whole, result.type.bytes(result.size), result.type.bytes(first),
                                  has_gaps ? std::optional{strides} : std::nullopt});
      first += shape[axis] * strides[axis];
    }
    return parts;
  }

  void find_producers() {
    producers_.resize(draft_.places.size());
    for (const Step& step : plan_.steps) {
      for (const ValueId id : step.node->arguments.outputs()) {
        if (id != no_value) producers_[id] = step.node;
      }
    }
  }

  bool may_move(ValueId id) const {
    const KernelNode* producer = producers_[id];
    return producer != nullptr && producer->part == nullptr &&
           !producer->kernel.schema().is(Trait::joins) && draft_.value(id).standalone < 0 &&
           !result_.parts.contains(id);
  }

  bool may_have_gaps(ValueId id) const {
    const NodeArguments& arguments = producers_[id]->arguments;
    const Schema& schema = producers_[id]->kernel.schema();
    for (Index i = 0; i < arguments.input_count; ++i) {
      if (arguments.ids[i] != no_value && schema.input(i).is(Arg::reusable)) return false;
    }
    // If the value has a view, that view might stop being dense.
    return arguments.ids[arguments.input_count] == id && schema.output(0).is(Arg::strided) &&
           draft_.value(id).may_be_strided && !draft_.places[id].is_viewed;
  }

  const PlanDraft& draft_;
  const Plan& plan_;
  std::vector<const KernelNode*> producers_;  // by value; null unless it is a step
  Arrangement result_;
};

}  // namespace tenon::detail
