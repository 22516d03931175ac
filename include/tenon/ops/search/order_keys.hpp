// Unsigned keys that sort as numbers do, so that one sort serves every type.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// NaN is the greatest, and both zeros are equal.
template <class T>
std::uint64_t order_key(T value) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  if constexpr (std::integral<T>) {
    return static_cast<std::uint64_t>(+value) ^ (std::is_signed_v<T> ? sign : 0);
  } else {
    const double wide = ConvertTo<double>{}(value) + 0.0;
    const auto bits = std::bit_cast<std::uint64_t>(wide);
    return std::isnan(wide) ? UINT64_MAX : wide < 0 ? ~bits : bits | sign;
  }
}

struct Ranked {
  std::uint64_t key;
  Index position;

  friend bool operator<(const Ranked& a, const Ranked& b) {
    return a.key != b.key ? a.key < b.key : a.position < b.position;
  }
};

// Wraps a comparator so that a cancelled run stops the standard algorithm that uses it.
template <class Less = std::less<>>
auto stoppable(Index& comparisons, Less less = {}) {
  return [&comparisons, less](const auto& a, const auto& b) {
    if (++comparisons % 65536 == 0) throw_if_cancelled();
    return less(a, b);
  };
}

// Moves the `count` smallest to the front, in order if `sorts`.
[[gnu::noinline]] inline void bring_least(std::span<Ranked> all, Index count, bool sorts = true) {
  Index comparisons = 0;
  if (count < std::ssize(all))
    std::nth_element(all.begin(), all.begin() + count - 1, all.end(), stoppable(comparisons));
  if (sorts) std::sort(all.begin(), all.begin() + count, stoppable(comparisons));
}

// Reads elements that are `step` apart.
[[gnu::noinline]] inline void read_ranked(DataType type, const void* data, Index step,
                                          bool descending, std::span<Ranked> to) {
  const std::uint64_t flip = descending ? UINT64_MAX : 0;
  with_number_type(type, [&]<class T>(T) {
    for (Index i = 0; i < std::ssize(to); ++i)
      to[i] = {order_key(static_cast<const T*>(data)[i * step]) ^ flip, i};
  });
}

}  // namespace tenon::ops::inline TENON_ABI::detail
