// Resamples one axis of a tensor: each output position is a weighted sum of a few input positions.
#pragma once

#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI {

// The taps that resample the middle axis of an [outer, positions, inner] tensor.
template <class T>
struct Resampling {
  Index inputs;
  Index outputs;
  Index inner;
  Index taps;
  const std::uint32_t* sources;  // [tap][output]
  const T* weights;              // the same
  bool ascends;                  // whether the sources ascend with both tap and output
};

// Computes the output positions in [begin, end), which are numbered across `outer`.
struct ResamplePositions {
  template <class V>
  static void run(const Resampling<Lane<V>>* given, const Lane<V>* x, Lane<V>* y, Index begin,
                  Index end) {
    const Resampling<Lane<V>> work = *given;
    for (Index outer = begin / work.outputs; outer * work.outputs < end; ++outer) {
      const Index first = std::max<Index>(begin - outer * work.outputs, 0);
      const Index last = std::min(end - outer * work.outputs, work.outputs);
      const Lane<V>* from = x + outer * work.inputs * work.inner;
      Lane<V>* to = y + outer * work.outputs * work.inner;
      if (work.inner == 1) {
        for_each_vector<V>(last - first,
                           [&](Index i, auto access) { along(work, from, to, first + i, access); });
      } else {
        for (Index i = first; i < last; ++i) across<V>(work, from, to + i * work.inner, i);
      }
    }
  }

 private:
  template <class V, class T>
  static void across(const Resampling<T>& work, const T* x, T* y, Index position) {
    const auto source = [&](Index tap) {
      return x + work.sources[tap * work.outputs + position] * work.inner;
    };
    const auto weight_of = [&](Index tap) -> V {
      return work.weights[tap * work.outputs + position];
    };
    Index tap = 0;
    if (work.taps >= 2) {  // linear interpolation then writes each output once
      const std::array from{source(0), source(1)};
      const std::array weights{weight_of(0), weight_of(1)};
      for_each_vector<V>(work.inner, [&](Index i, auto access) {
        access.store(access.load(from[1] + i) * weights[1] + access.load(from[0] + i) * weights[0],
                     y + i);
      });
      tap = 2;
    }
    for (; tap < work.taps; ++tap) {
      const T* from = source(tap);
      const V weight = weight_of(tap);
      for_each_vector<V>(work.inner, [&](Index i, auto access) {
        const V term = access.load(from + i) * weight;
        access.store(tap == 0 ? term : term + access.load(y + i), y + i);
      });
    }
  }

  // Neighbouring outputs usually draw on inputs that one vector can hold.
  template <class T, class V, bool Whole>
  static void along(const Resampling<T>& work, const T* x, T* y, Index first,
                    detail::Access<V, Whole> access) {
    const std::uint32_t* sources = work.sources + first;
    const T* weights = work.weights + first;
    if constexpr (!OneLane<V>) {
      const std::uint32_t low = sources[0];
      if (work.ascends &&
          sources[(work.taps - 1) * work.outputs + access.count - 1] - low < V::lanes) {
        const V values = low + V::lanes <= work.inputs ? V::load(x + low)
                                                       : V::load_first(x + low, work.inputs - low);
        V sum = 0;
        for (Index at = 0; at < work.taps * work.outputs; at += work.outputs) {
          const auto lanes = access.load(reinterpret_cast<const T*>(sources + at)).bits() - low;
          const V term = values.permuted(lanes) * access.load(weights + at);
          sum = at == 0 ? term : term + sum;
        }
        return access.store(sum, y + first);
      }
    }
    for (Index i = 0; i < access.count; ++i) {
      T sum = x[sources[i]] * weights[i];
      for (Index at = i + work.outputs; at < work.taps * work.outputs; at += work.outputs)
        sum += x[sources[at]] * weights[at];
      y[first + i] = sum;
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI
