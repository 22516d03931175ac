// A chain of a compiled model's nodes that runs in bands. Only a header that has one includes this.
#pragma once

#include <tenon/codegen/compiled_model.hpp>
#include <tenon/plan/band_run.hpp>

namespace tenon::codegen::inline TENON_ABI {

// Runs the last `count` nodes that were added to the machine as one chain, a band at a time.
class Bands {
 public:
  [[gnu::noinline]] Bands(Machine& machine, Index count, detail::BandCut cut, ScratchSpace scratch)
      : chain_{machine.add_part<Chain>(machine.last_nodes(count), cut, scratch)} {}

  void operator()() const { chain_->run(); }

 private:
  using Nodes = std::span<const std::unique_ptr<detail::ModelNode>>;

  class Chain {
   public:
    [[gnu::cold]] Chain(const Threads& threads, detail::ModelMemory& memory, Nodes nodes,
                        detail::BandCut cut, ScratchSpace scratch)
        : threads_{threads},
          bands_{plan(nodes, cut, threads.count())},
          scratch_{bands_.scratch_bytes() <= scratch.bytes
                       ? memory.arena() + scratch.offset
                       : memory.allocate(bands_.scratch_bytes())} {
      for (const auto& node : nodes) slots_.push_back(node->slots().first);
    }

    [[gnu::noinline]] void run() const {
      bands_.run(
          threads_, [&](int stage) { return slots_[stage]; }, scratch_);
    }

   private:
    [[gnu::cold]] static detail::BandRun plan(Nodes nodes, detail::BandCut cut, int threads) {
      std::vector<detail::BandStage> stages;
      for (const auto& node : nodes) {
        const std::span<const int> sources = node->band_sources();
        stages.push_back(
            {&node->kernel(), node->slots(), {sources.begin(), sources.end()}, node->label()});
      }
      detail::BandWalk walk{stages, cut.axis};
      // A user's kernel, or one from a later release, may no longer support bands. The chain then
      // runs as a single band.
      if (walk.stages.empty()) return {detail::BandWalk{stages, -1}, {-1, 1, 1}, 1};
      return {std::move(walk), cut, threads};
    }

    Threads threads_;
    detail::BandRun bands_;
    std::byte* scratch_;
    std::vector<const detail::Slot*> slots_;
  };

  const Chain* chain_;
};

}  // namespace tenon::codegen::inline TENON_ABI
