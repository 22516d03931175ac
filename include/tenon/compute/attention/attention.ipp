#pragma once

#include <optional>
#include <tenon/compute/attention/attention.hpp>
#include <tenon/compute/math/softmax.hpp>
#include <tenon/compute/simd/byte_lanes.hpp>
#include <tenon/core/buffer.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

inline constexpr Index chunk_keys = 256;
inline constexpr Index block_queries = 24;

// The state of one query's online softmax: the max and the sum over the keys so far.
struct RunningSoftmax {
  float peak;
  float total;  // of e^(score - peak)
};

// Some queries' scores for a chunk of keys.
struct ScoreBlock {
  const AttentionHead* head;
  Index first_query;
  Index queries;
  Index first_key;
  Index keys;
  float* scores;  // `chunk_keys` apart
  RunningSoftmax* running;
};

// Turns scores into unnormalised weights, and rescales the accumulated outputs to the new max. A
// block with no keys marks the end, and divides the outputs by the sum of the weights.
struct WeighScores {
  template <class V>
  static void run(const ScoreBlock* given) {
    if constexpr (!OneLane<V>) {
      const ScoreBlock block = *given;
      const AttentionHead& head = *block.head;
      if (block.keys == 0) return finish<V>(block);
      // Two loops over independent rows, so that the rows' latencies overlap.
      float peaks[block_queries];
      for (Index r = 0; r < block.queries; ++r) {
        float* scores = block.scores + r * chunk_keys;
        hide<V>(head.masks, block, r, scores);
        peaks[r] = add_mask<V>(head.masks.addend, block, r, scores);
      }
      for (Index r = 0; r < block.queries; ++r) {
        float* scores = block.scores + r * chunk_keys;
        RunningSoftmax& running = block.running[block.first_query + r];
        const float peak = peaks[r] > running.peak ? peaks[r] : running.peak;
        // While every score is minus infinity, the weights are zero rather than NaN.
        const V shift = peak == least<float> ? 0 : peak;
        const float total = reduce_terms<Plus, V>(block.keys, [&](Index i, auto access) {
          const V weight = quick_exp(access.load(scores + i, least<float>) - shift);
          access.store(weight, scores + i);
          return weight;
        });
        if (peak > running.peak && block.first_key > 0) {
          const V factor = quick_exp(running.peak - shift);
          scale_output<V>(head, block.first_query + r, factor);
          (factor * running.total).store_first(&running.total, 1);
        }
        running = {peak, running.total + total};
      }
    }
  }

 private:
  static bool sees_no_key(const AttentionHead& head, Index query) {
    const Matrix<float>& mask = head.masks.addend;
    for (Index key = 0; key < head.k.columns; ++key) {
      if (mask.data == nullptr ||
          mask.data[query * mask.row_stride + key * mask.column_stride] != least<float>)
        return false;
    }
    return true;
  }

  template <class V>
  static void finish(const ScoreBlock& block) {
    const AttentionHead& head = *block.head;
    for (Index query = block.first_query; query < block.first_query + block.queries; ++query) {
      const float total = block.running[query].total;
      if (total > 0 || !(head.zeroes_nan || (head.zeroes_hidden && sees_no_key(head, query)))) {
        scale_output<V>(head, query, 1 / total);
      } else {
        float* y = head.y + query * head.v.columns;
        for_each_vector<V>(head.v.columns, [&](Index i, auto access) { access.store(0, y + i); });
      }
    }
  }

  template <class V>
  static void scale_output(const AttentionHead& head, Index query, V factor) {
    float* y = head.y + query * head.v.columns;
    for_each_vector<V>(head.v.columns, [&](Index i, auto access) {
      access.store(access.load(y + i) * factor, y + i);
    });
  }

  // A mask's elements for one row of the block, copied to `spare` if they are not adjacent.
  template <class T>
  static const T* mask_row(const Matrix<T>& mask, const ScoreBlock& block, Index r, T* spare) {
    const T* row = mask.data + (block.first_query + r) * mask.row_stride +
                   block.first_key * mask.column_stride;
    if (mask.column_stride == 1) return row;
    for (Index i = 0; i < block.keys; ++i) spare[i] = row[i * mask.column_stride];
    return spare;
  }

  template <class V>
  static void hide(const AttentionMasks& masks, const ScoreBlock& block, Index r, float* scores) {
    if (masks.choice.data == nullptr) return;
    std::uint8_t spare[chunk_keys];
    const std::uint8_t* choice = mask_row(masks.choice, block, r, spare);
    const V hides = masks.hides ? 1.0F : 0.0F;
    const V fill = masks.fill;
    for_each_vector<V>(block.keys, [&](Index i, auto access) {
      const V chosen = V::from_integers(load_bytes(choice + i, access));
      access.store(select(chosen == hides, fill, access.load(scores + i)), scores + i);
    });
  }

  // Returns the max score.
  template <class V>
  static float add_mask(const Matrix<float>& mask, const ScoreBlock& block, Index r,
                        float* scores) {
    if (mask.data == nullptr) return reduce_row<Peak, V>(scores, block.keys);
    float spare[chunk_keys];
    const float* addend = mask_row(mask, block, r, spare);
    return reduce_terms<Peak, V>(block.keys, [&](Index i, auto access) {
      const V score = access.load(scores + i, least<float>) + access.load(addend + i);
      access.store(score, scores + i);
      return score;
    });
  }
};

// Whether every element of a matrix is between two limits. NaN is not.
struct IsWithin {
  template <class V>
  static void run(const Matrix<float>* given, float low, float high, bool* is_within) {
    const Matrix<float> m = given->column_stride == 1 ? *given : given->transposed();
    *is_within = m.column_stride == 1;
    // Start at the last row, so that a causal mask with any visible key fails at once.
    for (Index r = m.rows; r-- > 0 && *is_within;) {
      *is_within = reduce_terms<Plus, V>(m.columns, [&](Index i, auto access) {
                     const V value = access.load(m.data + r * m.row_stride + i, low);
                     return select(clamp<V>(value, low, high) == value, V{0}, V{1});
                   }) == 0;
    }
  }
};

}  // namespace detail

TENON_DEFINE Attention::Attention(const Cpu& cpu)
    : gemm_{Gemm::fp32(cpu)},
      row_product_{resolve<RowProduct>(cpu)},
      weigh_{resolve<detail::WeighScores>(cpu)},
      is_within_{resolve<detail::IsWithin>(cpu)} {}

TENON_DEFINE bool Attention::is_within(const Matrix<float>& matrix, float low, float high) const {
  bool result = false;
  is_within_(&matrix, low, high, &result);
  return result;
}

TENON_DEFINE Index Attention::scratch_bytes(Index queries, Index depth, Index keys, Index values) {
  const Index chunk = std::min(keys, detail::chunk_keys);
  const Index packed =
      checked_add(Gemm::most_packed_bytes(depth, chunk), Gemm::most_packed_bytes(chunk, values));
  const Index floats = detail::block_queries * detail::chunk_keys + 2 * queries;
  return round_up(checked_add(packed, checked_multiply(floats, sizeof(float))), buffer_alignment);
}

TENON_DEFINE void Attention::operator()(const AttentionHead& head, bool packed,
                                        std::byte* scratch) const {
  const Index queries = head.q.rows;
  const Index keys = head.k.columns;
  const Index values = head.v.columns;
  if (keys == 0) {
    std::fill_n(head.y, queries * values, 0.0F);
    return;
  }
  packed = packed || !RowProduct::takes(head.k) || !RowProduct::takes(head.v);
  const Index most = std::min(keys, detail::chunk_keys);
  std::byte* packed_k = scratch;
  std::byte* packed_v = packed_k + Gemm::most_packed_bytes(head.k.rows, most);
  auto* scores = reinterpret_cast<float*>(packed_v + Gemm::most_packed_bytes(most, values));
  auto* running = reinterpret_cast<detail::RunningSoftmax*>(scores + detail::block_queries *
                                                                         detail::chunk_keys);
  std::fill_n(running, queries, detail::RunningSoftmax{least<float>, 0});

  const Index block_rows = packed ? detail::block_queries : 1;
  for (Index key = 0; key < keys; key += detail::chunk_keys) {
    if (key > 0) throw_if_cancelled();
    const Index count = std::min(detail::chunk_keys, keys - key);
    const Matrix<float> k = head.k.some_columns(key, count);
    const Matrix<float> v = head.v.some_rows(key, count);
    if (packed) {
      gemm_.pack({}, k, packed_k);
      gemm_.pack({}, v, packed_v);
    }
    std::optional<bool> is_moderate;
    for (Index query = 0; query < queries; query += block_rows) {
      const Matrix<float> q = head.q.some_rows(query, std::min(block_rows, queries - query));
      float* y = head.y + query * values;
      detail::ScoreBlock block{&head, query, q.rows, key, count, scores, running};
      // Fully masked keys can be skipped, unless a huge or non-finite input could make a NaN.
      const auto is_hidden = [&] {
        if (!packed || head.masks.addend.data == nullptr || head.masks.choice.data != nullptr ||
            !is_within(head.masks.addend.some_rows(query, q.rows).some_columns(key, count),
                       least<float>, least<float>))
          return false;
        constexpr float limit = 1e9F;
        if (!is_moderate)
          is_moderate = std::fabs(head.scale) < limit && is_within(k, -limit, limit) &&
                        is_within(v, -limit, limit);
        return *is_moderate && is_within(q, -limit, limit);
      };
      if (is_hidden()) {
        if (key == 0) std::fill_n(y, q.rows * values, 0.0F);
      } else if (packed) {
        gemm_.multiply({}, q, packed_k, {scores, count, detail::chunk_keys, {head.scale}});
        weigh_(&block);
        gemm_.multiply({}, Matrix<float>{scores, q.rows, count, detail::chunk_keys}, packed_v,
                       {y, values, values, {.residual = key == 0 ? nullptr : y}});
      } else {
        row_product_(q.data, &k, head.scale, false, scores);
        weigh_(&block);
        row_product_(scores, &v, 1, key > 0, y);
      }
      block.keys = 0;
      if (key + count == keys) weigh_(&block);
    }
  }
}

}  // namespace tenon::compute::inline TENON_ABI
