// Refuses a plan that would pass `memory.limit_bytes`, and names the node most to blame.
#pragma once

#include <tenon/plan/kernel_graph.hpp>

namespace tenon::detail {

class MemoryTally {
 public:
  explicit MemoryTally(Index limit) : limit_{limit} {}

  // Counts an output, and returns its size in bytes.
  Index add_output(const KernelNode& node, const Slot& slot, bool is_in_arena) {
    const Index bytes = slot.type.bytes(slot.size);
    if (!is_in_arena) outside_arena_ = checked_add(outside_arena_, bytes);
    if (bytes > largest_bytes_) {
      largest_bytes_ = bytes;
      largest_node_ = &node;
    }
    return bytes;
  }

  void check_largest() const { check(largest_bytes_); }
  void check_total(Index arena_bytes) const { check(checked_add(arena_bytes, outside_arena_)); }

 private:
  void check(Index needed) const {
    if (needed <= limit_) return;
    fail(ErrorCode::out_of_memory, "the run needs ", needed, " bytes, but ",
         options::memory_limit.key, " is ", limit_,
         largest_node_ == nullptr ? ""
                                  : text("; the largest output, ", largest_bytes_,
                                         " bytes, is from ", largest_node_->label()));
  }

  Index limit_;
  Index outside_arena_ = 0;
  Index largest_bytes_ = 0;
  const KernelNode* largest_node_ = nullptr;
};

}  // namespace tenon::detail
