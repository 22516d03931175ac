// Runs a chain of nodes band by band. Each thread takes strips of lines through all the nodes.
#pragma once

#include <chrono>
#include <cstring>
#include <forward_list>
#include <tenon/plan/band_buffers.hpp>

namespace tenon::detail {

struct BandCut {
  Index axis;
  Index height;  // of a band, in lines of the last output
  Index strips;  // for each position of the axes before `axis`
};

class BandRun {
 public:
  // Each stage must have one output, and plain arguments of whole bytes.
  [[gnu::cold]] BandRun(BandWalk walk, const BandCut& cut, int threads)
      : walk_{std::move(walk)}, cut_{cut}, stages_(walk_.stages.size()) {
    for (std::size_t s = 0; s < stages_.size(); ++s) {
      Slots& slots = walk_.stages[s].slots;
      stages_[s].whole.assign(slots.first, slots.captures());
      slots.first = stages_[s].whole.data();
    }
    const BandStage& last = walk_.stages.back();
    outer_ = Shape{last.output().shape->dims(0, std::max<Index>(cut.axis, 0))};
    lanes_ = static_cast<int>(std::min<Index>(threads, outer_.count() * cut.strips));
    for (std::size_t s = 0; s < stages_.size(); ++s)
      describe_arguments(walk_.stages[s], stages_[s]);

    BandBuffers buffers{walk_};
    Index kernel_bytes = 0;
    for (Index strip = 0; strip < cut.strips; ++strip) {
      walk_.walk(lines_of(strip), cut.height, [&](int s, Lines kept, Lines fresh) {
        buffers.note(s, kept, fresh);
        if (fresh.size() > 0 && find_piece(s, fresh) == nullptr)
          kernel_bytes = std::max(kernel_bytes, add_piece(s, fresh).plan.scratch_bytes);
      });
    }
    kernel_offset_ = buffers.lay_out(offsets_);
    lane_bytes_ = round_up(kernel_offset_ + kernel_bytes, buffer_alignment);
  }

  const BandCut& cut() const { return cut_; }
  Index stage_count() const { return std::ssize(stages_); }
  Index scratch_bytes() const { return lanes_ * lane_bytes_; }

  // `slots_of(stage)` has the addresses of this run. `shares`, unless it is null, gets the time
  // that the caller's thread spends on each stage.
  void run(const Threads& threads, FunctionRef<const Slot*(int)> slots_of, std::byte* scratch,
           double* shares = nullptr) const {
    threads.at_most(lanes_).for_each(outer_.count() * cut_.strips, [&](Index task, int lane) {
      Strip strip{task / cut_.strips, scratch + lane * lane_bytes_};
      walk_.walk(lines_of(task % cut_.strips), cut_.height, [&](int s, Lines kept, Lines fresh) {
        if (fresh.size() == 0) return;
        using Clock = std::chrono::steady_clock;
        const bool is_timed = shares != nullptr && lane == 0;
        const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point{};
        throw_if_cancelled();
        try {
          run_piece(strip, s, slots_of(s), kept, fresh);
        } catch (...) {
          rethrow_in(walk_.stages[s].label);
        }
        if (is_timed) shares[s] += std::chrono::duration<double>{Clock::now() - start}.count();
      });
    });
  }

 private:
  // How a band's piece of an argument is found. Steps count bytes.
  struct Argument {
    Shape shape;      // of a piece, but for its number of lines
    Index axis = -1;  // along which they lie, if it is cut
    Index line_step = 0;
    Shape outer_steps{};  // none if it is the same for all
    std::optional<Shape> strides{};
  };

  // What sets a band of one stage apart from the others.
  struct Geometry {
    Index lines;
    Index input_lines;
    Index pad_begin;

    bool operator==(const Geometry&) const = default;
  };

  struct Piece {
    Geometry geometry;
    Attributes attributes{};
    std::vector<Shape> shapes{};
    std::vector<Slot> slots{};
    KernelPlan plan{};
  };

  struct Stage {
    std::vector<Slot> whole;
    std::vector<Argument> arguments;  // the inputs, and then the output
    std::forward_list<Piece> pieces;
  };

  struct Strip {
    Index position;  // among the outer axes
    std::byte* scratch;
    std::array<Index, most_band_stages> first_lines{};  // that the buffers hold
  };

  Lines lines_of(Index strip) const {
    const Index lines = walk_.stages.back().lines;
    return {lines * strip / cut_.strips, lines * (strip + 1) / cut_.strips};
  }

  [[gnu::cold]] void describe_arguments(const BandStage& stage, Stage& own) const {
    for (Index i = 0; i <= stage.slots.input_count; ++i) {
      const Slot& slot = stage.slots.first[i];
      const bool is_output = i == stage.slots.input_count;
      Argument& argument =
          own.arguments.emplace_back(Argument{slot.present() ? *slot.shape : Shape{}});
      if (slot.strides != nullptr) argument.strides = *slot.strides;
      if (cut_.axis < 0 || !(is_output || stage.is_cut(i))) continue;

      const Shape strides = argument.strides.value_or(slot.shape->strides());
      const Index missing = stage.output().shape->rank() - slot.shape->rank();
      const auto step_of = [&](Index axis) {
        return axis < 0 || argument.shape[axis] == 1 ? 0 : strides[axis] * (slot.type.bits() / 8);
      };
      for (Index axis = -missing; axis < cut_.axis - missing; ++axis) {
        argument.outer_steps.push_back(step_of(axis));
        if (axis >= 0) argument.shape[axis] = 1;
      }
      const Index moved = is_output ? stage.reach.output_axis
                          : i == 0  ? stage.reach.input_axis
                                    : -1;
      const Index axis = moved >= 0 ? moved : cut_.axis - missing;
      if (moved > cut_.axis) argument.strides = strides;
      argument.line_step = step_of(axis);
      if (axis >= 0 && argument.shape[axis] != 1) argument.axis = axis;
    }
  }

  Geometry geometry_of(const BandStage& stage, Lines fresh) const {
    return {fresh.size(), walk_.needed(stage, 0, fresh).size(),
            std::max<Index>(stage.pad_begin() - fresh.begin * stage.reach.stride, 0)};
  }

  const Piece* find_piece(int s, Lines fresh) const {
    const Geometry geometry = geometry_of(walk_.stages[s], fresh);
    for (const Piece& piece : stages_[s].pieces) {
      if (piece.geometry == geometry) return &piece;
    }
    return nullptr;
  }

  [[gnu::cold]] const Piece& add_piece(int s, Lines fresh) {
    const BandStage& stage = walk_.stages[s];
    const Slots& whole = stage.slots;
    Piece& piece = stages_[s].pieces.emplace_front(
        Piece{geometry_of(stage, fresh), stage.kernel->attributes()});
    piece.slots.assign(whole.first, whole.captures());
    piece.shapes.resize(whole.input_count + 1);
    for (Index i = 0; i <= whole.input_count; ++i) {
      const Argument& argument = stages_[s].arguments[i];
      Slot& slot = piece.slots[i];
      if (!slot.present()) continue;
      Shape& shape = piece.shapes[i] = argument.shape;
      if (argument.axis >= 0)
        shape[argument.axis] = i == 0 ? piece.geometry.input_lines : fresh.size();
      slot = {slot.type, &shape, shape.count(), slot.data,
              argument.strides ? &*argument.strides : nullptr};
    }

    if (std::vector<Index> pads = stage.reach.pads; !pads.empty()) {
      const auto [lines, input_lines, pad_begin] = piece.geometry;
      const Index overhang =
          (lines - 1) * stage.reach.stride + stage.reach.span - pad_begin - input_lines;
      pads[0] = pad_begin;
      pads[pads.size() / 2] = std::min(pads[pads.size() / 2], overhang);
      std::erase_if(piece.attributes, [](const Attribute& old) {
        return old.name == "pads" || old.name == "auto_pad";
      });
      piece.attributes.emplace_back("pads", std::move(pads));
    }
    const Slots slots{piece.slots.data(), whole.input_count, whole.output_count};
    try {
      Shape found;
      stage.kernel->infer_shapes(slots, {&found, 1}, &piece.attributes);
      if (found != piece.shapes.back())
        fail(ErrorCode::invalid_operator, "by its traits or its `reach`, a band should have shape ",
             piece.shapes.back(), ", but its shape rule gives ", found);
      piece.plan = stage.kernel->plan(slots, 1, &piece.attributes);
    } catch (...) {
      rethrow_in(stage.label);
    }
    return piece;
  }

  void run_piece(Strip& strip, int s, const Slot* whole, Lines kept, Lines fresh) const {
    const BandStage& stage = walk_.stages[s];
    const Piece& piece = *find_piece(s, fresh);
    const bool is_last = s + 1 == stage_count();
    const auto in_buffer = [&](int owner, Index line) {
      return strip.scratch + offsets_[owner] +
             (line - strip.first_lines[owner]) * stages_[owner].arguments.back().line_step;
    };
    if (!is_last) {
      if (kept.size() > 0)
        std::memmove(strip.scratch + offsets_[s], in_buffer(s, kept.begin),
                     kept.size() * walk_.line_bytes(stage));
      strip.first_lines[s] = kept.begin;
    }

    std::array<Slot, most_band_arguments> slots;
    std::copy(piece.slots.begin(), piece.slots.end(), slots.begin());
    const int inputs = stage.slots.input_count;
    for (int i = 0; i <= inputs; ++i) {
      const Argument& argument = stages_[s].arguments[i];
      const Index line = i == inputs ? fresh.begin : walk_.needed(stage, i, fresh).begin;
      if (const int owner = i < inputs ? stage.sources[i] : is_last ? -1 : s; owner >= 0) {
        slots[i].data = in_buffer(owner, line);
        continue;
      }
      Index offset = line * argument.line_step;
      for (Index axis = argument.outer_steps.rank(), rest = strip.position; rest > 0 && axis-- > 0;
           rest /= outer_[axis])
        offset += rest % outer_[axis] * argument.outer_steps[axis];
      slots[i].data =
          whole[i].data == nullptr ? nullptr : static_cast<std::byte*>(whole[i].data) + offset;
    }
    const Threads alone;
    RunContext context{
        alone, {slots.data(), inputs, stage.slots.output_count}, strip.scratch + kernel_offset_};
    stage.kernel->run_function()(stage.kernel->instance(), piece.plan.state.get(), context);
  }

  BandWalk walk_;
  BandCut cut_;
  std::vector<Stage> stages_;
  Shape outer_;
  int lanes_;
  std::array<Index, most_band_stages> offsets_{};
  Index kernel_offset_;
  Index lane_bytes_;
};

}  // namespace tenon::detail
