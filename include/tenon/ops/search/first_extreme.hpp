#pragma once

#include <cmath>
#include <optional>
#include <tenon/core/build.hpp>
#include <tenon/core/text.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// A branchless argmax or argmin of contiguous floats, giving the first of equals. Returns nothing
// if they are too few to gain, too many to index in a float, or may hold a NaN.
template <bool Greatest>
std::optional<Index> first_extreme(const float* x, Index length) {
  if (length < 16 || length > Index{1} << 24) return {};
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on an alias
  typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));
  const auto beats = [](auto a, auto b) { return Greatest ? a > b : a < b; };
  const Four lanes{0, 1, 2, 3};
  Four best = *reinterpret_cast<const Four*>(x);
  Four found = lanes;
  Four total = best;
  const auto take = [&](Index first, Four places) {
    const Four values = *reinterpret_cast<const Four*>(x + first);
    const Four wins = beats(values, best) ? places : Four{};
    found = wins > found ? wins : found;
    best = beats(values, best) ? values : best;
    total += values;
  };
  Four places = lanes;
  for (Index i = 4; i + 4 <= length; i += 4) take(i, places += 4);
  take(length - 4, lanes + static_cast<float>(length - 4));
  if (std::isnan(total[0] + total[1] + total[2] + total[3])) return {};

  const auto across = [](Four values, auto pick) {
    const Four pairs = pick(values, __builtin_shufflevector(values, values, 1, 0, 3, 2));
    return pick(pairs, __builtin_shufflevector(pairs, pairs, 2, 3, 0, 1));
  };
  const Four extreme = across(best, [&](Four a, Four b) { return beats(a, b) ? a : b; });
  const Four candidates = best == extreme ? found : Four{} + 0x1p25F;
  return static_cast<Index>(across(candidates, [](Four a, Four b) { return a < b ? a : b; })[0]);
}

}  // namespace tenon::ops::inline TENON_ABI::detail
