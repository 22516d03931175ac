// The routines of `NBitsGemm` that round A to bytes and multiply integers.
#pragma once

#include <tenon/compute/quantized/nbits_panel.hpp>
#include <tenon/compute/quantized/quantize.hpp>
#include <tenon/compute/simd/across.hpp>
#include <tenon/compute/simd/byte_products.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// A, quantized to signed bytes. A row is cut into runs, each a block or an equal part of one, and
// is stored in pieces of four words. A run is one header piece and then its bytes. The rows of a
// tile are interleaved piece by piece, so that one pointer serves them all.
struct QuantizedRows {
  // A run's header: its block's scale, the sum of its bytes, and the accumulators' initial value.
  enum Fact : std::uint8_t { scale, sum, start };

  static constexpr Index tile_rows = 6;

  Index depth;
  Index block;
  Index run;
  float middle;       // the codes' midpoint, which `start` subtracts
  Index interleaved;  // `tile_rows`, or one for a few rows
  float* words;
  Index blocks = (depth + block - 1) / block;
  Index run_pieces = 1 + run / 16;
  Index block_pieces = block / run * run_pieces;

  Index row_words() const { return blocks * block_pieces * 4; }
  Index piece_stride() const { return 4 * interleaved; }
  float* row(Index r) const {
    const Index within = interleaved == 1 ? 0 : r % tile_rows;
    return words + (r - within) * row_words() + within * 4;
  }
};

// Quantizes one row of A, `V::lanes` blocks at a time, so that their maxima and sums are vectors.
struct QuantizeBlocks {
  template <class V>
  static void run(const float* a, const QuantizedRows* rows, Index row) {
    if constexpr (!OneLane<V>) {
      // With the usual size as a constant, the loops over a block unroll.
      if (rows->block == 32 && rows->depth % 32 == 0) return quantize_row<V, 32>(a, *rows, row);
      quantize_row<V, 0>(a, *rows, row);
    }
  }

 private:
  template <class V, Index Usual>
  static void quantize_row(const float* a, const QuantizedRows rows, Index row) {
    const Index block = Usual > 0 ? Usual : rows.block;
    const Index run = Usual > 0 ? Usual : rows.run;
    const Index stride = rows.piece_stride();
    const Index block_words = rows.block_pieces * stride;
    for (Index first = 0; first < rows.blocks; first += V::lanes) {
      const Index count = std::min(V::lanes, rows.blocks - first);
      const float* x = a + row * rows.depth + first * block;
      const auto length = [left = rows.depth - first * block](Index at, Index most) {
        return Usual > 0 ? Usual : std::clamp<Index>(left - at, 0, most);
      };
      V parts[V::lanes];
      for (Index b = 0; b < V::lanes; ++b)
        parts[b] = b < count ? peaks_of<V>(x + b * block, length(b * block, block)) : 0;
      const V peaks = reduce_each<Maximum>(parts);
      float factors[V::lanes];
      float scales[V::lanes];
      select(peaks > 1e-36F, V{127} / peaks, 0).store(factors);
      (peaks / 127).store(scales);

      float* words = rows.row(row) + first * block_words;
      for (Index offset = 0; offset < block; offset += run, words += rows.run_pieces * stride) {
        for (Index b = 0; b < count; ++b) {
          const Index at = b * block + offset;
          parts[b] = quantize<V>(x + at, length(at, run), run, factors[b],
                                 words + b * block_words + stride, stride);
        }
        const V sum = reduce_each<Plus>(parts);
        float sums[V::lanes];
        float starts[V::lanes];
        sum.store(sums);
        V::from_bits(select(abs(sum) < 0x1p23F, sum * -rows.middle, 0).to_integers()).store(starts);
        for (Index b = 0; b < count; ++b) {
          float* own = words + b * block_words;
          own[QuantizedRows::scale] = scales[b];
          own[QuantizedRows::sum] = sums[b];
          std::memcpy(own + QuantizedRows::start, starts + b, sizeof(float));
        }
      }
    }
  }

  // The max magnitude in each lane, or NaN if any value is not finite.
  template <class V>
  static V peaks_of(const float* x, Index count) {
    V peak = 0;
    V spoilt = 0;
    for_each_vector<V>(count, [&](Index i, auto access) {
      const V value = access.load(x + i);
      peak = max(peak, abs(value));
      spoilt = fma(value, 0, spoilt);
    });
    return peak + spoilt;
  }

  // Returns the sums of the bytes, lane by lane.
  template <class V>
  static V quantize(const float* x, Index count, Index run, V factor, float* pieces, Index stride) {
    const auto byte_at = [&](Index i) {
      return reinterpret_cast<std::uint8_t*>(pieces + (i >> 4) * stride) + (i & 15);
    };
    for (Index i = count & -16; i < run; i += 16) std::memset(byte_at(i), 0, 16);
    V sums = 0;
    for_each_vector<V>(count, [&](Index i, auto access) {
      const V shifted = fma(access.load(x + i), factor, integer_shifter<V>);
      store_bytes(shifted.bits(), byte_at(i), access);
      sums = sums + (shifted - integer_shifter<V>);
    });
    return sums;
  }
};

template <class Products>
struct NBitsTiles {
  // Several rows share one copy of the panel in `spare`, with a byte for each code.
  template <class V>
  static void run(const NBitsPanel* given, const QuantizedRows* a, Index begin, Index end,
                  std::byte* spare) {
    if constexpr (!OneLane<V>) {
      NBitsPanel panel = *given;
      constexpr int tall = V::lanes == 16 ? 6 : 3;
      if (a->interleaved > 1) {
        with_bits(panel.shape.bits, [&](auto bits) { panel = as_bytes<V, bits()>(panel, spare); });
        for (; begin + tall <= end; begin += tall) tile<V, 8, tall>(panel, *a, begin);
        for (; begin + 2 <= end; begin += 2) tile<V, 8, 2>(panel, *a, begin);
      }
      for (; begin < end; ++begin)
        with_bits(panel.shape.bits, [&](auto bits) { tile<V, bits(), 1>(panel, *a, begin); });
    }
  }

 private:
  template <int Bits, class Word>
  static Word field(Word word, int number) {
    if constexpr (Bits == 8) {
      return word;
    } else {
      return word >> number * Bits & ((1U << Bits) - 1) * 0x01010101U;
    }
  }

  template <class V, int Bits>
  static NBitsPanel as_bytes(const NBitsPanel& panel, std::byte* spare) {
    constexpr int vectors = V::Set::tile.vectors;
    constexpr Index width = NBitsPanel::width<V>;
    const NBitsShape& shape = panel.shape;
    const Index block_bytes = shape.block_bytes() * width;
    auto* to = reinterpret_cast<float*>(spare);
    const auto put = [&](const auto& vector_at) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) vector_at(v).store(to + v * V::lanes);
      to += width;
    };
    const std::byte* block = panel.blocks;
    for (Index k = 0; k < shape.depth; k += shape.block, block += block_bytes) {
      prefetch_weights(block, block_bytes);
      put([&](int v) { return panel.scales<V>(block, v); });
      if (shape.has_zeros) put([&](int v) { return panel.offsets<V>(block, v); });
      const float* words = panel.words<V>(block);
      for (Index row = 0; row < shape.block; row += 32 / Bits, words += width) {
#pragma GCC unroll 4
        for (int f = 0; f < 8 / Bits; ++f)
          put([&](int v) {
            return V::from_bits(field<Bits>(V::load(words + v * V::lanes).bits(), f));
          });
      }
    }
    NBitsPanel result = panel;
    result.blocks = spare;
    result.shape.bits = 8;
    result.shape.scale_type = ElementType::float32;
    return result;
  }

  // Out of line, so that nothing else competes for its registers.
  template <class V, int Bits, int Rows>
  [[gnu::noinline, gnu::flatten]] static void tile(const NBitsPanel& given, const QuantizedRows& a,
                                                   Index row) {
    using Word = typename V::Bits;
    constexpr int vectors = V::Set::tile.vectors;
    constexpr Index width = NBitsPanel::width<V>;
    constexpr bool is_narrow = requires(Word word) { Products::widen(word); };
    const auto for_each_sum = [](const auto& visit) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) visit(r, v);
      }
    };
    const auto repeated = [](const float* word) { return V{*word}.bits(); };
    NBitsPanel panel = given;
    if constexpr (Rows > 1) panel.shape.scale_type = ElementType::float32;
    const Index block_bytes = panel.shape.block_bytes() * width;
    constexpr Index stride = 4;
    const Index piece_stride = Rows > 1 ? 4 * QuantizedRows::tile_rows : a.piece_stride();
    const Index run = a.run;
    const float* left = a.row(row);

    V totals[Rows][vectors];
    for_each_sum([&](int r, int v) {
      totals[r][v] = 0;
      if (Rows > 1) __builtin_prefetch(panel.y + (row + r) * panel.shape.columns + v * V::lanes, 1);
    });
    const std::byte* block = panel.blocks;
    for (Index k = 0; k < panel.shape.depth; k += panel.shape.block, block += block_bytes) {
      if constexpr (Rows == 1) prefetch_weights(block, block_bytes);
      const float* words = panel.words<V>(block);
      for (Index done = 0; done < panel.shape.block; done += run) {
        const float* header = left;
        left += piece_stride;
        const auto start = [&](int r) {
          return repeated(header + r * stride + QuantizedRows::start);
        };
        Word sums[Rows][vectors];
        for_each_sum([&](int r, int v) { sums[r][v] = is_narrow ? Word{} : start(r); });
        Index rest = run;
        do {
#pragma GCC unroll 4
          for (int step = 0; step < 4; ++step) {
            Word codes[vectors];
#pragma GCC unroll 4
            for (int v = 0; v < vectors; ++v) {
              const float* word = words + step * Bits / 8 * width + v * V::lanes;
              codes[v] = field<Bits>(V::load(word).bits(), step % (8 / Bits));
            }
            for_each_sum([&](int r, int v) {
              const Word bytes = repeated(left + r * stride + step);
              if constexpr (is_narrow) {
                sums[r][v] = Products::add_narrow(sums[r][v], codes[v], bytes);
              } else {
                sums[r][v] = Products::add(sums[r][v], codes[v], bytes);
              }
            });
          }
          left += piece_stride;
          words += Bits / 2 * width;
          rest -= 16;
        } while (rest > 0);

        V exact[Rows][vectors];
        for_each_sum([&](int r, int v) {
          if constexpr (is_narrow) sums[r][v] = Products::widen(sums[r][v]) + start(r);
          exact[r][v] = V::from_integers(sums[r][v]);
        });
        if (panel.shape.has_zeros) {
          for_each_sum([&](int r, int v) {
            exact[r][v] = fma(-panel.offsets<V>(block, v), header[r * stride + QuantizedRows::sum],
                              exact[r][v]);
          });
        }
        V scales[vectors];
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) scales[v] = panel.scales<V>(block, v);
        for_each_sum([&](int r, int v) {
          totals[r][v] =
              fma(exact[r][v] * scales[v], header[r * stride + QuantizedRows::scale], totals[r][v]);
        });
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) panel.store(totals[r], row + r);
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
