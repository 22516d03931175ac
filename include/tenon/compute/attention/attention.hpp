// softmax(scale * Q K + mask) V for one head, a chunk of keys at a time, so that the scores never
// leave the cache.
#pragma once

#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/gemm/row_product.hpp>

namespace tenon::compute::inline TENON_ABI {

// The masks of one head, each [queries, keys]. An absent mask has null data.
struct AttentionMasks {
  Matrix<std::uint8_t> choice{};  // booleans: where one is `hides`, the score becomes `fill`
  bool hides = true;
  float fill = 0;
  Matrix<float> addend{};
};

// The operands of one attention head.
struct AttentionHead {
  Matrix<float> q;  // queries by depth, with a column stride of one
  Matrix<float> k;  // depth by keys
  Matrix<float> v;  // keys by values
  float* y;         // queries by values, dense
  float scale;
  AttentionMasks masks;
  bool zeroes_nan;     // a query whose softmax is NaN outputs zeros
  bool zeroes_hidden;  // so does a query whose addend is minus infinity for every key

  AttentionHead some_queries(Index first, Index count) const {
    AttentionHead part = *this;
    part.q = q.some_rows(first, count);
    part.y += first * v.columns;
    if (masks.choice.data != nullptr) part.masks.choice = masks.choice.some_rows(first, count);
    if (masks.addend.data != nullptr) part.masks.addend = masks.addend.some_rows(first, count);
    return part;
  }
};

namespace detail {

struct ScoreBlock;

}  // namespace detail

// Computes softmax(scale * Q K + mask) V for one head, on the calling thread.
class Attention {
 public:
  explicit Attention(const Cpu& cpu);

  // A multiple of the buffer alignment.
  static Index scratch_bytes(Index queries, Index depth, Index keys, Index values);

  // `packed` selects packing K and V, which does not pay for a single query. An output row does not
  // depend on how the head's queries are split between calls.
  void operator()(const AttentionHead& head, bool packed, std::byte* scratch) const;

 private:
  bool is_within(const Matrix<float>& matrix, float low, float high) const;

  Gemm gemm_;
  RoutinePointer<RowProduct> row_product_;
  void (*weigh_)(const detail::ScoreBlock*);
  void (*is_within_)(const Matrix<float>*, float, float, bool*);
};

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/attention/attention.ipp>
#endif
