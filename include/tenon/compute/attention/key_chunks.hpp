// The vector routines of `GroupedAttention`. Each adds a chunk of keys to the online softmax of a
// block of rows, and reads the keys and values in place.
#pragma once

#include <tenon/compute/activations.hpp>
#include <tenon/compute/gemm/matrix.hpp>
#include <tenon/compute/math/softmax.hpp>
#include <tenon/compute/simd/across.hpp>
#include <tenon/compute/simd/half_lanes.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// The max rows of a block, and the max keys of a chunk. A row is one query of one head.
inline constexpr Index block_side = 64;

// Dense rows of the type that the routine reads.
struct StoredRows {
  const void* data;
  Index width;
  Index stride;

  Matrix<float> floats(Index count) const {
    return {static_cast<const float*>(data), count, width, stride};
  }
};

// `AlongRows` takes matrices with one row per row of the block, and `AcrossRows` their transposes.
// The scores, the addends and every transposed matrix have a row stride of `block_side`.
struct KeyChunk {
  Index rows;
  const float* q;  // scaled already
  Index keys;
  StoredRows k;
  StoredRows v;
  const float* addends;  // null if all are zero. Minus infinity hides even a NaN.
  float softcap;
  float* scores;
  float* peaks;
  float* totals;  // of e^(score - peak)
  float* sums;    // of the values, weighted likewise

  template <class V>
  V masked(V score, Index at) const {
    if (softcap > 0) score = tanh<Activations::fast>(score / softcap) * softcap;
    if (addends == nullptr) return score;
    const V addend = V::load(addends + at);
    return select(addend == least<float>, addend, score + addend);
  }
};

template <int Count, class Visit>
void unrolled(const Visit& visit) {
#pragma GCC unroll 8
  for (int i = 0; i < Count; ++i) visit(i);
}

// While every score is minus infinity, the weights are zero rather than NaN.
template <class V>
V shift_for(V peak) {
  return select(peak == least<float>, 0, peak);
}

// For many rows. Each lane is one row, so there is no packing and no horizontal reduction.
struct AcrossRows {
  template <class V>
  static void run(const KeyChunk* given) {
    if constexpr (!OneLane<V>) {
      constexpr int wide = V::lanes == 16 ? 4 : V::Set::tile.vectors;
      Index row = 0;
      for (; row + (wide - 1) * V::lanes < given->rows; row += wide * V::lanes)
        attend<V, wide>(*given, row);
      for (; row < given->rows; row += V::lanes) attend<V, 1>(*given, row);
    }
  }

 private:
  template <class V, int Vectors>
  [[gnu::noinline, gnu::flatten]] static void attend(const KeyChunk& given, Index row) {
    const KeyChunk chunk = given;
    const auto for_each = [](const auto& visit) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) visit(v, v * V::lanes);
    };
    float* scores = chunk.scores + row;
    const Index size = chunk.keys * block_side;
    multiply<V, Vectors>(chunk.k.floats(chunk.keys), chunk.q + row, nullptr, scores);
    for (Index at = 0; at < size && (chunk.softcap > 0 || chunk.addends != nullptr);
         at += block_side) {
      for (Index i = at; i < at + Vectors * V::lanes; i += V::lanes)
        chunk.masked(V::load(scores + i), row + i).store(scores + i);
    }

    V peaks[Vectors];
    V totals[Vectors];
    float factors[Vectors * V::lanes];
    for_each([&](int v, Index i) { peaks[v] = V::load(chunk.peaks + row + i); });
    for (Index at = 0; at < size; at += block_side)
      for_each([&](int v, Index i) { peaks[v] = max(peaks[v], V::load(scores + at + i)); });
    for_each([&](int v, Index i) {
      quick_exp(V::load(chunk.peaks + row + i) - shift_for(peaks[v])).store(factors + i);
      peaks[v].store(chunk.peaks + row + i);
      peaks[v] = shift_for(peaks[v]);
      totals[v] = 0;
    });
    for (Index at = 0; at < size; at += block_side) {
      for_each([&](int v, Index i) {
        const V weight = quick_exp(V::load(scores + at + i) - peaks[v]);
        weight.store(scores + at + i);
        totals[v] = totals[v] + weight;
      });
    }
    for_each([&](int v, Index i) {
      float* total = chunk.totals + row + i;
      fma(V::load(total), V::load(factors + i), totals[v]).store(total);
    });
    multiply<V, Vectors>(chunk.v.floats(chunk.keys).transposed(), scores, factors,
                         chunk.sums + row);
  }

  // c = a b, or with `factors`, one for each column, c = c * factors + a b.
  template <class V, int Vectors>
  [[gnu::noinline, gnu::flatten]] static void multiply(const Matrix<float>& a, const float* b,
                                                       const float* factors, float* c) {
    constexpr int tall = V::Set::isa == Isa::neon ? 5 : 6;
    Index line = 0;
    for (; line + tall <= a.rows; line += tall) tile<V, tall, Vectors>(a, line, b, factors, c);
    for (; line + 2 <= a.rows; line += 2) tile<V, 2, Vectors>(a, line, b, factors, c);
    if (line < a.rows) tile<V, 1, Vectors>(a, line, b, factors, c);
  }

  template <class V, int Lines, int Vectors>
  static void tile(const Matrix<float>& a, Index line, const float* b, const float* factors,
                   float* c) {
    const auto for_each_sum = [](const auto& visit) {
#pragma GCC unroll 8
      for (int r = 0; r < Lines; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) visit(r, v);
      }
    };
    V sums[Lines][Vectors];
    for_each_sum([&](int r, int v) { sums[r][v] = 0; });
    const Index stride = a.row_stride;
    const Index step = a.column_stride;
    const float* left = a.data + line * stride;
    for (const float* end = b + a.columns * block_side; b != end; b += block_side, left += step) {
      V right[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) right[v] = V::load(b + v * V::lanes);
      for_each_sum(
          [&](int r, int v) { sums[r][v] = fma(V{left[r * stride]}, right[v], sums[r][v]); });
    }
    const auto place = [&](int r, int v) { return c + (line + r) * block_side + v * V::lanes; };
    if (factors != nullptr) {
      for_each_sum([&](int r, int v) {
        sums[r][v] = fma(V::load(place(r, v)), V::load(factors + v * V::lanes), sums[r][v]);
      });
    }
    for_each_sum([&](int r, int v) { sums[r][v].store(place(r, v)); });
  }
};

template <class V>
[[gnu::noinline, gnu::flatten]] void combine(const V* products, float* scores) {
  reduce_each<Plus>(products).store(scores);
}

// Turns some rows' scores into weights, and gives the factors that rescale their accumulators.
template <class V>
[[gnu::noinline, gnu::flatten]] void weigh(const KeyChunk& chunk, Index first, Index rows,
                                           float* factors) {
  const V lanes = V::from_integers(V::lane_numbers());
  // Two loops over independent rows, so that the rows' latencies overlap.
  for (Index r = first; r < first + rows; ++r) {
    V peaks = chunk.peaks[r];
    for (Index key = 0; key < chunk.keys; key += V::lanes) {
      const Index at = r * block_side + key;
      const V scores = select(lanes < static_cast<float>(chunk.keys - key),
                              chunk.masked(V::load(chunk.scores + at), at), least<float>);
      scores.store(chunk.scores + at);
      peaks = max(peaks, scores);
    }
    factors[r - first] = std::exchange(chunk.peaks[r], peaks.reduced(Peak{}));
  }
  for (Index r = first; r < first + rows; ++r) {
    const V shift = shift_for(V{chunk.peaks[r]});
    V totals = 0;
    for (Index at = r * block_side; at < r * block_side + chunk.keys; at += V::lanes) {
      const V weights = quick_exp(V::load(chunk.scores + at) - shift);
      weights.store(chunk.scores + at);
      totals = totals + weights;
    }
    float& factor = factors[r - first];
    factor = quick_exp(factor - shift).template reduced<Peak, 0>({});
    chunk.totals[r] = chunk.totals[r] * factor + totals.reduced(Plus{});
  }
}

// For a few rows, as in generation, which is memory-bound. Vectors run along the rows, and each
// load of K or V serves several queries. Rows of 16-bit floats must be whole vectors.
template <class Stored>
struct AlongRows {
  template <class V>
  static void run(const KeyChunk* given) {
    if constexpr (!OneLane<V>) {
      const KeyChunk& chunk = *given;
      Index row = 0;
      for (; row + 4 <= chunk.rows; row += 4) attend<V, 4>(chunk, row);
      if (chunk.rows - row == 3) attend<V, 3>(chunk, row);
      if (chunk.rows - row == 2) attend<V, 2>(chunk, row);
      if (chunk.rows - row == 1) attend<V, 1>(chunk, row);
    }
  }

 private:
  // Prefetches are spread evenly among the loads, since a burst of them would be dropped.
  template <class V, bool Whole>
  static V load(const Stored* from, Access<V, Whole> access) {
    __builtin_prefetch(from + 4096 / sizeof(Stored), 0, 2);
    if constexpr (std::same_as<Stored, float>) {
      return access.load(from);
    } else if constexpr (Whole) {
      return load_halves<V>(from);
    } else {
      __builtin_unreachable();
    }
  }

  template <class V, int Rows>
  static void attend(const KeyChunk& chunk, Index row) {
    for (Index key = 0; key < chunk.keys; key += V::lanes) {
      V products[Rows][V::lanes];
      multiply_keys<V, Rows>(chunk, row, key, products);
      for (int r = 0; r < Rows; ++r)
        combine(products[r], chunk.scores + (row + r) * block_side + key);
    }
    float factors[Rows];
    weigh<V>(chunk, row, Rows, factors);
    constexpr int vectors = V::lanes == 16 ? 4 : 2;
    Index first = 0;
    for (; first + vectors * V::lanes <= chunk.v.width; first += vectors * V::lanes)
      add_values<V, Rows, vectors>(chunk, row, first, factors, Access<V, true>{V::lanes});
    for_each_vector<V>(chunk.v.width - first, [&](Index i, auto access) {
      add_values<V, Rows, 1>(chunk, row, first + i, factors, access);
    });
  }

  // Partial dot products with `V::lanes` keys. Past the chunk's end, its last key is repeated.
  template <class V, int Rows>
  static void multiply_keys(const KeyChunk& chunk, Index row, Index first,
                            V (&products)[Rows][V::lanes]) {
    constexpr int together = V::lanes == 16 ? 4 : 2;
    const StoredRows k = chunk.k;
    const Index last = chunk.keys - 1;
    const float* q = chunk.q + row * k.width;
    for (Index key = 0; key < V::lanes; key += together) {
      const Stored* keys[together];
      V sums[Rows][together];
      unrolled<together>([&](int j) {
        keys[j] = static_cast<const Stored*>(k.data) + std::min(first + key + j, last) * k.stride;
        unrolled<Rows>([&](int r) { sums[r][j] = 0; });
      });
      for_each_vector<V>(k.width, [&](Index i, auto access) {
        unrolled<together>([&](int j) {
          const V part = load(keys[j] + i, access);
          unrolled<Rows>(
              [&](int r) { sums[r][j] = fma(access.load(q + r * k.width + i), part, sums[r][j]); });
        });
      });
      unrolled<Rows>(
          [&](int r) { unrolled<together>([&](int j) { products[r][key + j] = sums[r][j]; }); });
    }
  }

  template <class V, int Rows, int Vectors>
  static void add_values(const KeyChunk& chunk, Index row, Index first, const float* factors,
                         auto access) {
    V sums[Rows][Vectors];
    unrolled<Rows>([&](int r) { unrolled<Vectors>([&](int i) { sums[r][i] = 0; }); });
    const float* weights = chunk.scores + row * block_side;
    const Stored* values = static_cast<const Stored*>(chunk.v.data) + first;
    for (Index key = 0; key < chunk.keys; ++key, values += chunk.v.stride) {
      unrolled<Vectors>([&](int i) {
        const V part = load(values + i * V::lanes, access);
        unrolled<Rows>(
            [&](int r) { sums[r][i] = fma(V{weights[r * block_side + key]}, part, sums[r][i]); });
      });
    }
    unrolled<Rows>([&](int r) {
      float* y = chunk.sums + (row + r) * chunk.v.width + first;
      unrolled<Vectors>([&](int i) {
        access.store(fma(access.load(y + i * V::lanes), factors[r], sums[r][i]), y + i * V::lanes);
      });
    });
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
