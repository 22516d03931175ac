// Grouped-query attention, for decoders. A group of query heads shares each key-value head, which
// may be stored in a narrower type, and each query sees a range of the keys. The scratch size does
// not depend on the number of keys.
#pragma once

#include <tenon/compute/movement/vector_cast.hpp>
#include <tenon/compute/simd/dispatch.hpp>
#include <tenon/core/threads.hpp>

namespace tenon::compute::inline TENON_ABI {

// The rows of a [batch, heads, steps, elements] tensor, with its strides in elements.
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

// The keys in [begin, end).
struct KeyRange {
  Index begin;
  Index end;
};

// The sizes of a `GroupedAttention`. `items` is the batch size, `group` the query heads per
// key-value head, `steps` the query length, and `depth` and `values` the head sizes of K and V.
struct GroupedSizes {
  Index items;
  Index heads;  // key-value heads
  Index group;
  Index steps;
  Index depth;
  Index values;
};

// The operands and settings of one call to `GroupedAttention`.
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
  HeadRows<const float> sinks{};  // one extra softmax score per head, with no value row

  // A key padding mask per batch item: integers of `padding_bytes` bytes, zero for a masked key.
  HeadRows<const void> padding{};
  Index padding_bytes = 0;

  // Any other mask. Sets a query's addends, which start at `key`, to minus infinity where masked.
  using Hide =
      FunctionRef<void(Index item, Index head, Index step, Index key, std::span<float> addends)>;
  const Hide* hide = nullptr;

  // `penalty` is added to the score of a padded or out-of-range key, and matters only to a query
  // whose keys are all masked. If it is minus infinity, that query's outputs are `unseeing`.
  float penalty = -INFINITY;
  float unseeing = 0;
  bool zeroes_nan = false;
};

namespace detail {

struct KeyChunk;

}  // namespace detail

// Grouped-query attention with an online softmax, which reads K and V without packing them.
class GroupedAttention {
 public:
  // `stored` is the type of K and V: a 32- or 16-bit float, int8, or uint4 with an offset of 8.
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
