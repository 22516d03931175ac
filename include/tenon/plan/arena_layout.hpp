// Gives buffers offsets in one arena, so that those alive at the same time never overlap.
#pragma once

#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <span>
#include <tenon/core/buffer.hpp>

namespace tenon::detail {

struct ArenaBuffer {
  Index bytes;
  int first_use;
  int last_use;
  Index offset = 0;
};

// Best fit among the gaps, which merge as buffers die. No buffer crosses a multiple of `piece`.
class ArenaSpace {
 public:
  explicit ArenaSpace(Index piece) : piece_{piece} {}

  Index size() const { return size_; }

  Index take(Index bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [length, offset] = *fit;
      remove(by_offset_.find(offset));
      if (length > bytes) add(offset + bytes, length - bytes);
      return offset;
    }
    Index offset = size_;
    if (!by_offset_.empty()) {
      if (const auto last = std::prev(by_offset_.end()); last->first + last->second == size_) {
        offset = last->first;
        remove(last);
      }
    }
    if (const Index room = piece_ - offset % piece_; bytes > room) {
      if (bytes > piece_)
        fail(ErrorCode::out_of_memory, "out of memory: a tensor needs ", bytes,
             " bytes, but the device allocates at most ", piece_, " at once");
      add(offset, room);
      offset += room;
    }
    size_ = checked_add(offset, bytes);
    return offset;
  }

  void give_back(Index offset, Index bytes) {
    if (const auto after = by_offset_.find(offset + bytes);
        after != by_offset_.end() && after->first % piece_ != 0) {
      bytes += after->second;
      remove(after);
    }
    if (const auto after = by_offset_.lower_bound(offset);
        after != by_offset_.begin() && offset % piece_ != 0) {
      if (const auto before = std::prev(after); before->first + before->second == offset) {
        offset = before->first;
        bytes += before->second;
        remove(before);
      }
    }
    add(offset, bytes);
  }

 private:
  void add(Index offset, Index bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  void remove(std::map<Index, Index>::iterator gap) {
    by_size_.erase({gap->second, gap->first});
    by_offset_.erase(gap);
  }

  Index piece_;
  Index size_ = 0;
  std::map<Index, Index> by_offset_;
  std::set<std::pair<Index, Index>> by_size_;
};

// The buffers must be in order of first use. Returns the arena's size.
inline Index lay_out_arena(std::span<ArenaBuffer> buffers, Index piece_bytes = INT64_MAX) {
  const auto dies_later = [](const ArenaBuffer* a, const ArenaBuffer* b) {
    return a->last_use > b->last_use;
  };
  std::priority_queue<const ArenaBuffer*, std::vector<const ArenaBuffer*>, decltype(dies_later)>
      alive;
  ArenaSpace space{piece_bytes};
  for (ArenaBuffer& buffer : buffers) {
    for (; !alive.empty() && alive.top()->last_use < buffer.first_use; alive.pop()) {
      space.give_back(alive.top()->offset, alive.top()->bytes);
    }
    if (buffer.bytes == 0) continue;
    buffer.bytes = round_up(buffer.bytes, buffer_alignment);
    buffer.offset = space.take(buffer.bytes);
    alive.push(&buffer);
  }
  return space.size();
}

}  // namespace tenon::detail
