// The attention of decoders. A group of query heads shares each head of keys, which may be stored
// in fewer bits, and each query sees a range of them. Its memory does not depend on the number of
// keys.
#pragma once

#include <tenon/compute/movement/vector_cast.hpp>
#include <tenon/compute/simd/dispatch.hpp>
#include <tenon/core/threads.hpp>

namespace tenon::compute::inline TENON_ABI {

// The rows of a tensor of [items, heads, steps, elements], with its strides in elements.
template <class T>
struct HeadRows {
  T* data = nullptr;
  std::array<Index, 4> strides{};

  HeadRows() = default;
  HeadRows(T* data, const Shape& steps)
      : data{data}, strides{steps[0], steps[1], steps[2], steps[3]} {}

  Index offset(Index item, Index head, Index step) const {
    return item * strides[0] + head * strides[1] + step * strides[2];
  }
  T* row(Index item, Index head, Index step) const { return data + offset(item, head, step); }
};

struct KeyRange {
  Index begin;
  Index end;
};

struct GroupedSizes {
  Index items;
  Index heads;  // of the keys
  Index group;
  Index steps;
  Index depth;
  Index values;
};

struct GroupedWork {
  GroupedSizes sizes;
  Index keys;
  FunctionRef<KeyRange(Index item, Index step)> range;
  HeadRows<const float> q;
  HeadRows<const void> k;
  HeadRows<const void> v;
  HeadRows<float> y;  // with dense rows
  float scale;
  float softcap = 0;
  HeadRows<const float> mask{};   // added to the scores, with an element for each key
  HeadRows<const float> sinks{};  // one more score for each head, which has no value

  // For each item, integers of `padding_bytes` that are zero for the keys to leave out.
  HeadRows<const void> padding{};
  Index padding_bytes = 0;

  // For any other rule: sets a query's addends, from `key` on, to minus infinity where it hides.
  using Hide =
      FunctionRef<void(Index item, Index head, Index step, Index key, std::span<float> addends)>;
  const Hide* hide = nullptr;

  // What is added to the score of a key that is left out, or out of range. It matters only to a
  // query that sees no other, and which gives `unseeing` if it is minus infinity.
  float penalty = -INFINITY;
  float unseeing = 0;
  bool zeroes_nan = false;
};

namespace detail {

struct KeyChunk;

}  // namespace detail

class GroupedAttention {
 public:
  // Keys and values are floats of 32 or 16 bits, int8, or uint4 with 8 added.
  GroupedAttention(const Cpu& cpu, DataType stored);

  // A multiple of the buffer alignment, and the same on every instruction set.
  static Index scratch_floats(const GroupedSizes& sizes, int threads);

  // The result does not depend on the number of threads.
  void operator()(const Threads& threads, const GroupedWork& work, float* scratch) const;

 private:
  class Block;

  DataType stored_;
  CastRow widen_ = nullptr;
  void (*across_rows_)(const detail::KeyChunk*);
  void (*along_rows_)(const detail::KeyChunk*);
  void (*along_halves_)(const detail::KeyChunk*) = nullptr;
};

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/attention/grouped_attention.ipp>
#endif
