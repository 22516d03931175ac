#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// The interpolation taps of one point: the pixels around it and their weights, built axis by axis.
template <class T>
class Blend {
 public:
  static constexpr Index most_pixels = 256;

  struct Tap {
    Index position;  // negative for a tap in the zero padding
    T weight;
  };

  Blend() { taps_[0] = {0, 1}; }

  // Adds the next axis, of this size.
  void extend(Index size, std::span<const Tap> along) {
    if (count_ * std::ssize(along) > most_pixels)
      fail("a point may be blended from at most ", most_pixels, " pixels");
    const Index count = std::exchange(count_, 0);
    const auto first = std::copy_backward(taps_.begin(), taps_.begin() + count, taps_.end());
    for (auto old = first; old != taps_.end(); ++old) {
      const Tap outer = *old;
      for (const Tap& inner : along) {
        if (inner.position >= 0)
          taps_[count_++] = {outer.position * size + inner.position, outer.weight * inner.weight};
      }
    }
  }

  // The same for the two pixels beside a coordinate, with zeros around the image.
  void extend_linearly(Index size, T coordinate) {
    if (!(coordinate > -1 && coordinate < static_cast<T>(size))) return extend(size, {});
    const auto low = static_cast<Index>(std::floor(coordinate));
    const T part = coordinate - static_cast<T>(low);
    extend(size, std::array{Tap{low, 1 - part}, Tap{low + 1 < size ? low + 1 : -1, part}});
  }

  std::span<const Tap> taps() const { return {taps_.data(), taps_.data() + count_}; }

  T operator()(const T* image) const { return sum(taps(), image); }

  static T sum(std::span<const Tap> taps, const T* image) {
    const auto term = [&](std::size_t i) { return taps[i].weight * image[taps[i].position]; };
    if (taps.size() == 4) return term(0) + term(1) + term(2) + term(3);
    T total = 0;
    for (std::size_t i = 0; i < taps.size(); ++i) total += term(i);
    return total;
  }

 private:
  std::array<Tap, most_pixels> taps_;
  Index count_ = 1;
};

// The taps of several points, which are applied to one plane after another, so that each plane is
// read while it is in the cache.
template <class T>
class Blends {
 public:
  using Tap = typename Blend<T>::Tap;
  static constexpr Index most_points = 256;

  Index size() const { return size_; }
  // Whether this many more points fit, with at most `taps` taps each.
  bool has_room(Index points, Index taps) const {
    return size_ + points <= most_points && starts_[size_] + points * taps <= std::ssize(taps_);
  }
  void clear() { size_ = 0; }

  void add(std::span<const Tap> taps) {
    Index end = starts_[size_];
    for (const Tap& tap : taps) taps_[end++] = tap;
    starts_[++size_] = end;
  }

  T operator()(Index point, const T* image) const {
    return Blend<T>::sum({taps_.data() + starts_[point], taps_.data() + starts_[point + 1]}, image);
  }

  // Interpolates every point in `Planes` planes at once, which share each tap's load.
  template <int Planes>
  void blend_planes(const T* images, Index area, T* to, Index step) const {
    for (Index point = 0; point < size_; ++point) {
      T totals[Planes]{};
      for (Index i = starts_[point]; i < starts_[point + 1]; ++i) {
        const Tap tap = taps_[i];
#pragma GCC unroll 8
        for (int p = 0; p < Planes; ++p) totals[p] += tap.weight * images[p * area + tap.position];
      }
#pragma GCC unroll 8
      for (int p = 0; p < Planes; ++p) to[p * step + point] = totals[p];
    }
  }

 private:
  std::array<Tap, 4 * most_points> taps_;
  std::array<Index, most_points + 1> starts_{};
  Index size_ = 0;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
