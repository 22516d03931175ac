// Measures, scales and copies the rows of a product for `Fip`, and picks those for the fast path.
#pragma once

#include <span>
#include <tenon/compute/gemm/fip_weights.hpp>
#include <tenon/compute/gemm/gemm_block.hpp>
#include <utility>

namespace tenon::compute::inline TENON_ABI::detail {

inline constexpr Index most_fip_rows = 128;

// Rows are copied in groups, as [chunk][row][step of the chunk], so that a tile reads one stream at
// fixed offsets.
inline constexpr Index fip_group = 8;
inline constexpr Index fip_chunk = 48;
// The number of rows that are measured at once.
inline constexpr Index fip_batch = 16;

// Without `round_up`, whose check would put shared functions into an instruction set's unit.
inline Index fip_row_floats(Index length) { return divide_up(length, fip_chunk) * fip_chunk; }
// The fast rows and the plain rows may each end in a partial group.
inline Index fip_row_places(Index rows) { return (divide_up(rows, fip_group) + 1) * fip_group; }

// Some rows and panels, over one part of the depth.
struct FipBlock {
  std::span<const float* const> rows;
  std::span<const Index> run_offsets;
  Index run_length;
  Index first;  // of the depth
  Index length;
  const float* signs;
  float least_density;
  float* copies;  // room for every row's slot, then for gathering a batch of multi-run rows

  const float* weights;
  Index panel_floats;
  const float* next_weights;  // of the block after this one, for prefetching
  const float* factors;
  const float* corrections;
  GemmOutput output;
};

struct FipRow {
  Index start;  // in the output
  float factor;
  float correction;
};

// Rows for the fast path take the first slots, and plain rows the last.
class FipRows {
 public:
  template <class V>
  [[gnu::noinline, gnu::flatten]] void prepare(const FipBlock& block) {
    static_assert(V::lanes == fip_batch);
    const Index count = std::ssize(block.rows);
    row_floats_ = fip_row_floats(block.length);
    copies_ = block.copies;
    places = fip_row_places(count);
    first_plain = places;
    fast = 0;
    const Index run = block.first / block.run_length;
    const Index skipped = block.first % block.run_length;
    const V inverse_length = 1 / static_cast<float>(block.length);
    for (Index first = 0; first < count; first += fip_batch) {
      const Index taken = std::min(fip_batch, count - first);
      const float* sources[fip_batch];
      for (Index r = 0; r < taken; ++r)
        sources[r] = adjacent<V>(block, block.rows[first + r], run, skipped,
                                 copies_ + (places + r) * row_floats_);
      V sizes[fip_batch];
      V squares[fip_batch];
      V neighbours[fip_batch];
      for (Index r = 0; r < fip_batch; ++r)
        measure(sources[std::min(r, taken - 1)], block.signs, r < taken ? block.length : 0,
                sizes[r], squares[r], neighbours[r]);

      // The factor is zero for a row that is sparse, peaked or not finite, or whose squares
      // overflow or underflow.
      const V rms = sqrt(totals(squares) * inverse_length);
      const V excess = fma(totals(sizes), inverse_length, rms * -block.least_density);
      const V factor =
          select(excess > 0, select(rms > 0x1p-50F, nearest_power(rms * (1 / fip_size)), 0), 0);
      const V scale = select(factor > 0, inverse_of_power(factor), 1);
      float factors[fip_batch];
      float scales[fip_batch];
      float corrections[fip_batch];
      factor.store(factors);
      scale.store(scales);
      (totals(neighbours) * scale * scale).store(corrections);

      for (Index r = 0; r < taken; ++r) {
        const Index place = factors[r] > 0 ? fast++ : --first_plain;
        rows[place] = {(first + r) * block.output.stride, factors[r], corrections[r]};
        copy<V>(sources[r], block.length, scales[r], copy_at(place));
      }
    }
  }

  float* copy_at(Index place) const {
    const Index within = place & (fip_group - 1);
    return copies_ + (place - within) * row_floats_ + within * fip_chunk;
  }

  FipRow rows[most_fip_rows + fip_group];  // by place
  Index places;
  Index fast;
  Index first_plain;

 private:
  // The row's part of the depth, gathered in `spare` if it is not one run.
  template <class V>
  static const float* adjacent(const FipBlock& block, const float* row, Index run, Index skipped,
                               float* spare) {
    if (skipped + block.length <= block.run_length) return row + block.run_offsets[run] + skipped;
    for (Index done = 0; done < block.length; ++run, skipped = 0) {
      const Index taken = std::min(block.length - done, block.run_length - skipped);
      const float* from = row + block.run_offsets[run] + skipped;
      for_each_vector<V>(taken, [&](Index i, auto access) {
        access.store(access.load(from + i), spare + done + i);
      });
      done += taken;
    }
    return spare;
  }

  template <class V>
  static void measure(const float* row, const float* signs, Index length, V& sizes, V& squares,
                      V& neighbours) {
    V sums[3]{0, 0, 0};
    for_each_vector<V>(length, [&](Index i, auto access) {
      const V value = access.load(row + i);
      sums[0] = sums[0] + abs(value);
      sums[1] = fma(value, value, sums[1]);
      sums[2] = fma(value * V::load(signs + i),
                    pick<V>(value, value, [](int lane) { return lane ^ 1; }), sums[2]);
    });
    sizes = sums[0];
    squares = sums[1];
    neighbours = sums[2];
  }

  // Lane i of the result is lane `Source{}(i)` of the concatenation of `a` and `b`.
  template <class V, class Source>
  static V pick(V a, V b, Source /*source*/) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return V::from_bits(__builtin_shufflevector(a.bits(), b.bits(), Source{}(I)...));
    }(std::make_integer_sequence<int, V::lanes>{});
  }

  // Lane r is the sum of the lanes of vector r. Every vector is summed in the same order.
  template <class V, int Count = fip_batch>
  static V totals(const V* vectors) {
    if constexpr (Count == 1) {
      return *vectors;
    } else {
      const V a = totals<V, Count / 2>(vectors);
      const V b = totals<V, Count / 2>(vectors + Count / 2);
      return pick(a, b, [](int lane) { return (lane & Count / 2) == 0 ? lane : lane + 16; }) +
             pick(a, b, [](int lane) {
               return ((lane & Count / 2) == 0 ? lane : lane + 16) ^ Count / 2;
             });
    }
  }

  template <class V>
  static void copy(const float* row, Index length, V scale, float* to) {
    Index i = 0;
    for (; i + fip_chunk <= length; i += fip_chunk, to += fip_group * fip_chunk) {
#pragma GCC unroll 3
      for (Index k = 0; k < fip_chunk; k += V::lanes) (V::load(row + i + k) * scale).store(to + k);
    }
    for_each_vector<V>(length - i, [&](Index k, auto access) {
      (access.load(row + i + k) * scale).store(to + k);
    });
  }

  float* copies_;
  Index row_floats_;
};

}  // namespace tenon::compute::inline TENON_ABI::detail
