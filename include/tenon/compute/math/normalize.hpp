#pragma once

#include <tenon/compute/math/reduce.hpp>
#include <tenon/compute/math/short_rows.hpp>

namespace tenon::compute::inline TENON_ABI {

// The mean and the population variance of a row.
template <class T>
struct Moments {
  T mean;
  T variance;
};

// The mean and variance of a row, in two passes. Both sum differences, since a large mean would
// swamp the digits that matter. The first pass subtracts the first element, as a guess at the mean.
// If that turns out to be an outlier, both passes are repeated with the mean just found.
struct RowMoments {
  template <class V>
  static void run(const Lane<V>* x, Index length, Moments<Lane<V>>* moments) {
    Lane<V> guess = length > 0 ? x[0] : 0;
#pragma GCC unroll 1
    for (int round = 0; round < 2; ++round, guess = moments->mean) {
      const Lane<V> centre = mean<V>(x, length, guess);
      *moments = {centre, spread<V>(x, length, centre)};
      if (!is_far(guess, *moments)) break;
    }
  }

  template <class T>
  static bool is_far(T guess, const Moments<T>& moments) {
    return (guess - moments.mean) * (guess - moments.mean) > 16 * moments.variance;
  }

  template <class V, class T>
  static T mean(const T* x, Index length, T guess) {
    const T excess = detail::reduce_terms<Plus, V>(
        length, [&](Index i, auto access) { return access.load(x + i, guess) - guess; });
    return guess + excess / static_cast<T>(length);
  }

  // The mean square of the distances from `centre`.
  template <class V, class T>
  static T spread(const T* x, Index length, T centre) {
    const T squares = detail::reduce_terms<Plus, V>(length, [&](Index i, auto access) {
      const V deviation = access.load(x + i, centre) - centre;
      return deviation * deviation;
    });
    return squares / static_cast<T>(length);
  }
};

// y = (x - mean) / sqrt(variance + epsilon) * scale + bias, by rows. `y` may be `x`.
template <class T>
struct Normalization {
  // A scale or a bias. A stride of zero shares one row among all, and null data means absent.
  struct Rows {
    const T* data = nullptr;
    Index stride = 0;
  };

  const T* x;
  T* y;
  Index length;
  T epsilon;
  bool centres;  // or else the mean is taken as zero
  Rows scale;
  Rows bias;
  float* means = nullptr;
  float* inverse_deviations = nullptr;
};

// Applies a `Normalization` to the rows in [begin, end).
struct NormalizeRows {
  template <class V>
  static void run(const Normalization<Lane<V>>* given, Index begin, Index end) {
    using T = Lane<V>;
    const Normalization<T> work = *given;
    const Index length = work.length;
    if constexpr (!OneLane<V>) {
      if (length > 0 && length <= longest_short_row && work.scale.stride + work.bias.stride == 0 &&
          !work.means && !work.inverse_deviations)
        return normalize_short<V>(work, begin, end);
    }
    // Each step depends on the one before, so a few rows are interleaved to hide the latency.
    constexpr Index together = 4;
    for (Index first = begin; first < end; first += together) {
      const Index count = end - first < together ? end - first : together;
      const T* x = work.x + first * length;
      T means[together]{};
      T factors[together]{};
      for (Index r = 0; r < count && work.centres && length > 0; ++r) means[r] = x[r * length];
      // Only the rows that need it are repeated, so that no row's result depends on its neighbours.
      unsigned pending = (1U << count) - 1;
#pragma GCC unroll 1
      for (int round = 0; round < 2 && pending != 0; ++round) {
        T guesses[together]{};
        for (Index r = 0; r < count && work.centres; ++r) {
          guesses[r] = means[r];
          if ((pending >> r & 1U) != 0)
            means[r] = RowMoments::mean<V>(x + r * length, length, guesses[r]);
        }
        for (Index r = 0; r < count; ++r) {
          if ((pending >> r & 1U) == 0) continue;
          const T variance = RowMoments::spread<V>(x + r * length, length, means[r]);
          factors[r] = 1 / std::sqrt(variance + work.epsilon);
          if (!RowMoments::is_far(guesses[r], {means[r], variance})) pending &= ~(1U << r);
        }
      }
      for (Index r = 0; r < count; ++r, x += length) {
        const Index row = first + r;
        const T* scale = work.scale.data + row * work.scale.stride;
        const T* bias = work.bias.data + row * work.bias.stride;
        T* y = work.y + row * length;
        const V mean = means[r];
        const V factor = factors[r];
        for_each_vector<V>(length, [&](Index i, auto access) {
          const V normal = (access.load(x + i) - mean) * factor;
          access.store(fma(normal, scale ? access.load(scale + i) : V{1},
                           bias ? access.load(bias + i) : V{0}),
                       y + i);
        });
        if (work.means) work.means[row] = static_cast<float>(means[r]);
        if (work.inverse_deviations) work.inverse_deviations[row] = static_cast<float>(factors[r]);
      }
    }
  }

 private:
  // In so short a row, the first element cannot be an outlier, so one round is enough.
  template <class V>
  static void normalize_short(const Normalization<float>& work, Index begin, Index end) {
    const Index length = work.length;
    for_short_rows<V>(
        work.x + begin * length, work.y + begin * length, end - begin, length, [&](V* columns) {
          const V count = static_cast<float>(length);
          V excess = 0;
          for (Index i = 0; i < length; ++i) excess = excess + (columns[i] - columns[0]);
          const V mean = work.centres ? columns[0] + excess / count : 0;
          V squares = 0;
          for (Index i = 0; i < length; ++i) {
            columns[i] = columns[i] - mean;
            squares = fma(columns[i], columns[i], squares);
          }
          const V factor = 1 / sqrt(squares / count + work.epsilon);
          for (Index i = 0; i < length; ++i)
            columns[i] = fma(columns[i] * factor, work.scale.data ? work.scale.data[i] : 1,
                             work.bias.data ? work.bias.data[i] : 0);
        });
  }
};

}  // namespace tenon::compute::inline TENON_ABI
