// Where the lines between the stages of a chain are kept. Stages share a buffer if they can.
#pragma once

#include <array>
#include <span>
#include <tenon/plan/band_walk.hpp>
#include <vector>

namespace tenon::detail {

class BandBuffers {
 public:
  explicit BandBuffers(const BandWalk& walk) : walk_{&walk}, needs_(walk.stages.size()) {}

  void note(int stage, Lines kept, Lines fresh) {
    needs_[stage].lines = std::max(needs_[stage].lines, kept.size() + fresh.size());
    needs_[stage].keeps |= kept.size() > 0;
  }

  // Gives each stage but the last an offset, and returns the bytes of them all.
  [[gnu::cold]] Index lay_out(std::span<Index> offsets) const {
    const std::vector<BandStage>& stages = walk_->stages;
    const int last = static_cast<int>(stages.size()) - 1;
    std::array<int, most_band_stages> last_reader{};
    for (int s = 0; s <= last; ++s) {
      for (const int source : stages[s].sources) {
        if (source >= 0) last_reader[source] = s;
      }
    }
    // A buffer is numbered as the stage that is the first to use it.
    std::array<int, most_band_stages> buffer_of{};
    std::array<int, most_band_stages> busy_until{};
    std::array<Index, most_band_stages> sizes{};
    for (int s = 0; s < last; ++s) {
      int buffer = s;
      for (int earlier = 0; earlier < s && !needs_[s].keeps; ++earlier) {
        const int other = buffer_of[earlier];
        if (busy_until[other] < s && buffer == s) buffer = other;
        if (last_reader[earlier] == s && busy_until[other] == s && may_overwrite(s, earlier))
          buffer = other;
      }
      buffer_of[s] = buffer;
      busy_until[buffer] = needs_[s].keeps ? INT32_MAX : last_reader[s];
      sizes[buffer] =
          std::max(sizes[buffer],
                   round_up(needs_[s].lines * walk_->line_bytes(stages[s]), buffer_alignment));
    }
    Index total = 0;
    for (int s = 0; s < last; ++s)
      offsets[s] =
          buffer_of[s] == s ? std::exchange(total, total + sizes[s]) : offsets[buffer_of[s]];
    return total;
  }

 private:
  struct Need {
    Index lines = 0;
    bool keeps = false;  // some lines from one band to the next
  };

  // A stage may overwrite its input only if the two have the same lines in every band, as they do
  // if nothing else reads that input.
  bool may_overwrite(int reader, int source) const {
    const std::vector<BandStage>& stages = walk_->stages;
    const BandStage& stage = stages[reader];
    const Slot& input = stages[source].output();
    for (int s = source + 1; s <= reader; ++s) {
      for (Index i = 0; i < std::ssize(stages[s].sources); ++i) {
        if (stages[s].sources[i] == source &&
            (s != reader || !stage.kernel->schema().input(i).is(Arg::reusable)))
          return false;
      }
    }
    return input.type == stage.output().type && *input.shape == *stage.output().shape;
  }

  const BandWalk* walk_;
  std::vector<Need> needs_;
};

}  // namespace tenon::detail
