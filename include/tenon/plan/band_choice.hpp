// Finds the chains of steps that are better run in bands, and how to cut them. The results are the
// same either way, so the choice may depend on the number of threads. It does not depend on the
// processor, so that a compiled model suits them all.
#pragma once

#include <bit>
#include <optional>
#include <tenon/plan/band_run.hpp>
#include <tenon/plan/draft.hpp>
#include <vector>

namespace tenon::detail {

struct BandChain {
  std::size_t first_step;
  std::size_t steps;
  BandCut cut;
};

// The stages of these steps of a plan.
inline std::vector<BandStage> band_stages(const Plan& plan, std::size_t first, std::size_t count) {
  std::vector<BandStage> stages;
  std::vector<ValueId> outputs;
  for (const Step& step : std::span{plan.steps}.subspan(first, count)) {
    const NodeArguments& arguments = step.node->arguments;
    BandStage& stage = stages.emplace_back(
        BandStage{&step.node->kernel, arguments.over(&plan.slots[step.first_slot]), {}});
    for (const ValueId id : arguments.inputs()) {
      const auto found = std::find(outputs.begin(), outputs.end(), id);
      stage.sources.push_back(found == outputs.end() ? -1
                                                     : static_cast<int>(found - outputs.begin()));
    }
    outputs.push_back(arguments.ids[arguments.input_count]);
  }
  return stages;
}

class BandChooser {
 public:
  explicit BandChooser(const PlanDraft& draft)
      : draft_{draft}, plan_{draft.plan}, threads_{draft.graph.runtime->within_node.count()} {}

  // The longest chain from this step on, if any is worth it.
  std::optional<BandChain> chain_from(std::size_t first) {
    if (!is_large(first)) return {};
    if (readers_.empty()) count_readers();
    std::optional<BandChain> best;
    std::vector<ValueId> outputs;
    Index unread = 0;
    const std::size_t end = std::min<std::size_t>(plan_.steps.size(), first + most_band_stages);
    for (std::size_t last = first; last < end && may_be_stage(plan_.steps[last]); ++last) {
      const NodeArguments& arguments = plan_.steps[last].node->arguments;
      for (const ValueId id : arguments.inputs())
        unread -= std::count(outputs.begin(), outputs.end(), id);
      if (last > first && unread == 0) {
        const std::optional<BandCut> cut = best_cut(band_stages(plan_, first, last + 1 - first));
        if (!cut) break;
        best = {first, last + 1 - first, *cut};
        if (!is_large(last)) break;
      }
      const ValueId output = outputs.emplace_back(arguments.ids[arguments.input_count]);
      if (draft_.value(output).standalone >= 0 || readers_[output] == 0) break;
      unread += readers_[output];
    }
    return best;
  }

 private:
  // What a band may touch, with room beside it in an L2 cache for the kernels' own scratch.
  static constexpr Index cache_bytes = 576 << 10;
  // The same for elementwise nodes, which have no use for more than fits in L1.
  static constexpr Index block_bytes = 48 << 10;
  // A smaller value stays in the cache anyway.
  static constexpr Index large_bytes = 384 << 10;
  // Fewer pixels would not fill a product's tiles.
  static constexpr Index least_rows = 48;

  static Index bytes_of(const Slot& slot) {
    return slot.present() ? slot.type.bytes(slot.size) : 0;
  }

  bool is_large(std::size_t number) const {
    const Step& step = plan_.steps[number];
    const Slot& output = plan_.slots[step.first_slot + step.input_count];
    return output.type.is_plain() && bytes_of(output) >= large_bytes * threads_;
  }

  void count_readers() {
    readers_.resize(draft_.places.size());
    for (const KernelNode& node : draft_.segment.nodes) {
      const NodeArguments& arguments = node.arguments;
      for (Index i = 0; i < std::ssize(arguments.ids); ++i) {
        if (arguments.ids[i] == no_value || arguments.is_output(i) || node.for_shapes_alone)
          continue;
        if (i >= arguments.input_count || !node.kernel.schema().input(i).is(Arg::shape_only))
          ++readers_[arguments.ids[i]];
      }
    }
  }

  bool may_be_stage(const Step& step) const {
    const KernelNode& node = *step.node;
    const std::vector<ValueId>& ids = node.arguments.ids;
    if (node.part != nullptr || !node.can_run_early || node.decides_shape ||
        std::ssize(ids) > most_band_arguments)
      return false;
    for (Index i = 0; i < std::ssize(ids); ++i) {
      const Slot& slot = plan_.slots[step.first_slot + i];
      if (i >= step.input_count && slot.present() != (i == step.input_count)) return false;
      if (!slot.present()) continue;
      if (!slot.type.is_plain() || slot.type.bits() < 8 || slot.size == 0) return false;
      if (i < step.input_count && node.kernel.schema().input(i).is(Arg::shape_only)) return false;
    }
    const ValueId output = ids[step.input_count];
    return draft_.value(output).extends == no_value && !draft_.places[output].evaluated;
  }

  static Index footprint(const BandWalk& walk, Index height) {
    BandBuffers buffers{walk};
    const BandStage& last = walk.stages.back();
    walk.walk({0, std::min(last.lines, 2 * height)}, height,
              [&](int s, Lines kept, Lines fresh) { buffers.note(s, kept, fresh); });
    std::array<Index, most_band_stages> offsets{};
    Index bytes = buffers.lay_out(offsets) + height * walk.line_bytes(last);
    const Index bands = last.output().shape->count(0, walk.axis) * divide_up(last.lines, height);
    for (const BandStage& stage : walk.stages) {
      for (Index i = 0; i < stage.slots.input_count; ++i) {
        if (stage.sources[i] < 0)
          bytes += bytes_of(stage.slots.inputs()[i]) / (stage.is_cut(i) ? bands : 1);
      }
    }
    return bytes;
  }

  std::optional<BandCut> best_cut(const std::vector<BandStage>& stages) const {
    const auto is_elementwise = [](const BandStage& stage) {
      return stage.kernel->schema().is(Trait::elementwise);
    };
    const bool by_blocks = std::all_of(stages.begin(), stages.end(), is_elementwise);
    const Index budget = by_blocks ? block_bytes : cache_bytes;
    Index largest = 0;
    for (const BandStage& stage : std::span{stages}.first(stages.size() - 1))
      largest = std::max(largest, bytes_of(stage.output()));

    std::optional<BandCut> spilling;
    const Shape& output = *stages.back().output().shape;
    for (Index axis = 0; axis < output.rank(); ++axis) {
      const BandWalk walk{stages, axis};
      if (walk.stages.empty()) break;
      const Index lines = walk.stages.back().lines;
      const Index rows =
          std::max<Index>(output.count(axis, output.rank()) / lines / output.back(), 1);
      Index height = by_blocks ? 1 : std::min(divide_up(least_rows, rows), lines);
      if (lines == 1) continue;
      const Index least = footprint(walk, height);
      // Bands that spill into the next cache still beat values that are far larger.
      if (least > budget && least <= std::min(3 * budget, largest / 8))
        spilling = shared_out(walk, height);
      if (least > budget) continue;
      for (auto step = static_cast<Index>(std::bit_floor<std::uint64_t>(lines)); step > 0;
           step /= 2)
        height += height + step <= lines && footprint(walk, height + step) <= budget ? step : 0;
      if (const std::optional<BandCut> cut = shared_out(walk, height)) return cut;
    }
    return spilling;
  }

  // Divides the lines among the threads. Returns nothing if their work would be uneven, or if they
  // would recompute too many of each other's lines.
  std::optional<BandCut> shared_out(const BandWalk& walk, Index height) const {
    const BandStage& last = walk.stages.back();
    const auto is_even = [&](Index count) {
      return count % threads_ == 0 || count >= 4 * threads_;
    };
    const Index strips = is_even(last.output().shape->count(0, walk.axis)) ? 1 : threads_;
    if (strips > 1 && !is_even(last.lines)) return {};
    const Index length = divide_up(last.lines, strips);
    Index own = 0;
    Index computed = 0;
    walk.walk({last.lines - length, last.lines}, length, [&](int s, Lines, Lines fresh) {
      own += divide_up(walk.stages[s].lines, strips) * walk.line_bytes(walk.stages[s]);
      computed += fresh.size() * walk.line_bytes(walk.stages[s]);
    });
    if (computed > own + own / 12) return {};
    return BandCut{walk.axis, divide_up(length, divide_up(length, height)), strips};
  }

  const PlanDraft& draft_;
  const Plan& plan_;
  Index threads_;
  std::vector<int> readers_;  // by value
};

}  // namespace tenon::detail
