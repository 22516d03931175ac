// Which lines each node of a chain computes, band after band. A value between two of its nodes
// exists only as the few lines that are still needed.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <tenon/kernel/bound_kernel.hpp>
#include <vector>

namespace tenon::detail {

inline constexpr int most_band_stages = 32;
inline constexpr int most_band_arguments = 16;

// One node of a chain. Only the last one's output is read outside it.
struct BandStage {
  const BoundKernel* kernel;
  Slots slots;               // with the whole shapes
  std::vector<int> sources;  // by input: the stage that computes it, or -1
  std::string label{};
  Reach reach{};
  Index lines = 1;  // of the output

  const Slot& output() const { return slots.outputs()[0]; }
  Index pad_begin() const { return reach.pads.empty() ? 0 : reach.pads[0]; }
  bool is_cut(Index input) const {
    return slots.inputs()[input].present() &&
           std::find(reach.inputs.begin(), reach.inputs.end(), input) != reach.inputs.end();
  }
  bool has_window(Index input) const { return input == 0 && !reach.pads.empty(); }
};

struct Lines {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
};

class BandWalk {
 public:
  // It has no stages if one of them cannot be cut along `axis`. With an axis of -1, none is cut.
  [[gnu::cold]] BandWalk(std::vector<BandStage> chain, Index axis)
      : stages{std::move(chain)}, axis{axis} {
    for (BandStage& stage : stages) {
      if (axis < 0 || takes_bands(stage, &stage == &stages.back())) continue;
      stages.clear();
      return;
    }
  }

  // The lines of an input that these lines of the output need.
  Lines needed(const BandStage& stage, Index input, Lines output) const {
    if (!stage.has_window(input)) return output;
    const Index length = (*stage.slots.inputs()[0].shape)[axis];
    const auto start = [&](Index line) { return line * stage.reach.stride - stage.pad_begin(); };
    return {std::clamp<Index>(start(output.begin), 0, length),
            std::clamp<Index>(start(output.end - 1) + stage.reach.span, 0, length)};
  }

  // Computes a strip of the last stage's lines, `height` at a time. It calls `visit(stage, kept,
  // fresh)` for each band of each stage, with the lines that must stay and the next ones, if any.
  void walk(Lines strip, Index height, FunctionRef<void(int, Lines, Lines)> visit) const {
    const int last = static_cast<int>(stages.size()) - 1;
    std::array<Index, most_band_stages> done{};
    std::array<Lines, most_band_stages> wanted{};
    for (Index line = strip.begin; line < strip.end; line += height) {
      std::fill_n(wanted.begin(), last, Lines{INT64_MAX, 0});
      wanted[last] = {line, std::min(line + height, strip.end)};
      for (int s = last; s >= 0; --s) {
        done[s] = std::max(done[s], wanted[s].begin);
        const BandStage& stage = stages[s];
        for (Index i = 0; i < std::ssize(stage.sources); ++i) {
          if (stage.sources[i] < 0) continue;
          const Lines lines = needed(stage, i, {done[s], wanted[s].end});
          Lines& all = wanted[stage.sources[i]];
          all = {std::min(all.begin, lines.begin),
                 std::max(all.end, wanted[s].end > done[s] ? lines.end : 0)};
        }
      }
      for (int s = 0; s <= last; ++s) {
        const Lines fresh{done[s], std::max(done[s], wanted[s].end)};
        visit(s, {wanted[s].begin, done[s]}, fresh);
        done[s] = fresh.end;
      }
    }
  }

  // Of one line of a stage's output.
  Index line_bytes(const BandStage& stage) const {
    const Shape& shape = *stage.output().shape;
    return stage.output().type.bytes(shape.count(std::max<Index>(axis, 0), shape.rank()) /
                                     stage.lines);
  }

  std::vector<BandStage> stages;
  Index axis;

 private:
  [[gnu::cold]] bool takes_bands(BandStage& stage, bool is_last) const {
    const Shape& output = *stage.output().shape;
    std::optional<Reach> reach =
        axis < output.rank() ? stage.kernel->reach(stage.slots, axis,
                                                   !stage.sources.empty() && stage.sources[0] >= 0)
                             : std::nullopt;
    if (!reach || (!is_last && reach->output_axis >= 0 && reach->output_axis != axis)) return false;
    stage.reach = std::move(*reach);
    stage.lines = output[stage.reach.output_axis < 0 ? axis : stage.reach.output_axis];
    // Every window must touch the input, or a band could have none of it.
    const std::vector<Index>& pads = stage.reach.pads;
    if (!pads.empty() && std::max(pads[0], pads[pads.size() / 2]) >= stage.reach.span) return false;

    for (Index i = 0; i < stage.slots.input_count; ++i) {
      if (stage.is_cut(i) && stage.kernel->schema().input(i).is(Arg::decides_shape)) return false;
      if (stage.sources[i] < 0) continue;
      // A value within the chain cannot be broadcast across bands.
      const Shape& shape = *stage.slots.inputs()[i].shape;
      if (!stage.is_cut(i) || shape.rank() != output.rank() ||
          !std::equal(shape.begin(), shape.begin() + axis, output.begin()) ||
          (!stage.has_window(i) && shape[axis] != stage.lines))
        return false;
    }
    return true;
  }
};

}  // namespace tenon::detail
