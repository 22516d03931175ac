// A segment made concrete for one set of shapes. It never changes, and any number of runs share it.
#pragma once

#include <forward_list>
#include <memory>
#include <tenon/core/fork.hpp>
#include <tenon/kernel/bound_kernel.hpp>
#include <tenon/runtime/room.hpp>

namespace tenon::detail {

struct ProgramNode;

struct Step {
  void (*run)(const void* kernel, const void* plan, RunContext&);
  const void* kernel;
  Erased state;
  const ProgramNode* node;
  Index scratch_offset;
  Index scratch_bytes;
  int first_slot;
  int input_count;
  int output_count;
  int wave;  // steps of one wave may run at the same time
};

struct Plan {
  // A slot whose memory is known only to a run.
  struct Patch {
    int slot;
    Index source;
    Index skip = 0;  // bytes from the source's start
  };

  struct HeldOutput {
    int held;
    DataType type;
    const Shape* shape;  // null if the kernel allocates it
    const ProgramNode* node;
    int may_overwrite = -1;  // a held input that nothing reads afterwards, or that this extends
    Room room{};
  };

  std::vector<Step> steps;
  std::vector<Slot> slots;
  std::vector<Patch> in_arena;  // the source is an offset
  std::vector<Patch> in_held;   // the source is a held tensor, whose elements the slot takes
  std::vector<Patch> late;      // the source is a held tensor, for the kernel to fill
  std::vector<HeldOutput> held_outputs;
  std::vector<Shape> shapes;         // by segment value
  std::forward_list<Shape> strides;  // of the values that are not dense
  std::vector<Tensor> evaluated;     // results worked out while planning
  Index arena_bytes = 0;
};

// The shapes of a segment's inputs, and the values of those that decide shapes.
using PlanKey = std::vector<Index>;

// The most recently used plans of one segment.
template <class Item>
class PlanCache {
 public:
  static constexpr std::size_t capacity = 16;

  std::shared_ptr<const Item> find(const PlanKey& key) {
    const std::lock_guard lock{Forks::mutex_for(this)};
    const auto found = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const auto& entry) { return entry.first == key; });
    if (found == entries_.end()) return nullptr;
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().second;
  }

  void add(const PlanKey& key, std::shared_ptr<const Item> plan) {
    std::shared_ptr<const Item> evicted;  // destroyed after the lock
    const std::lock_guard lock{Forks::mutex_for(this)};
    if (entries_.size() == capacity) {
      evicted = std::move(entries_.back().second);
      entries_.pop_back();
    }
    entries_.emplace(entries_.begin(), key, std::move(plan));
  }

 private:
  std::vector<std::pair<PlanKey, std::shared_ptr<const Item>>> entries_;
};

}  // namespace tenon::detail
