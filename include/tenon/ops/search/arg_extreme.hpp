#pragma once

#include <functional>
#include <tenon/compute/plain_loop.hpp>
#include <tenon/ops/common/axis_layout.hpp>
#include <tenon/ops/search/first_extreme.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// As in NumPy, a NaN beats every number.
template <bool Greatest>
struct ArgExtreme {
  static constexpr auto schema = tenon::schema(
      Greatest ? "ArgMax" : "ArgMin", opsets(1, newest_opset), input("data", "T"),
      output<Index>("reduced"), constraint("T", numeric_types), attribute<Index>("axis"),
      attribute<bool>("keepdims"), attribute<bool>("select_last_index"), Trait::widens);
  static constexpr auto built_for =
      kernel_types(native_float_types | index_types | types<std::uint64_t>);

  static void shape(ShapeContext& node) {
    const Shape& x = node.shape(0);
    const AxisLayout layout{x, node.attribute<Index>("axis")};
    if (layout.length == 0 && layout.lines() > 0)
      fail("axis ", layout.axis, " of shape ", x, " has no element to choose");
    Shape y{x.dims(0, layout.axis)};
    if (node.attribute("keepdims", true)) y.push_back(1);
    y.append(x.dims(layout.axis + 1, x.rank()));
    node.set_output(0, y);
  }

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : last_{info.attribute("select_last_index", false)} {}

    static AxisLayout plan(PlanContext& node) {
      return {node.shape(0), node.attribute<Index>("axis")};
    }

    void run(RunContext& context, const AxisLayout& layout, In<T> x, Out<Index> y) const {
      const Index skipped = last_ ? layout.length - 1 : 0;
      context.threads().for_ranges(y.size(), layout.length, [&](Index begin, Index end) {
        if constexpr (std::same_as<T, float>) {
          if (layout.inner >= 16 && layout.length <= INT32_MAX)
            return by_columns(layout, x.data(), begin, end, y.data());
        }
        for (Index line = begin; line < end; ++line) {
          const Index found =
              first_best(x.data() + layout.line_start(line) + skipped * layout.inner,
                         last_ ? -layout.inner : layout.inner, layout.length);
          y[line] = last_ ? skipped - found : found;
        }
      });
    }

   private:
    // Scans adjacent lines together, a row at a time, so that the loop vectorises.
    void by_columns(const AxisLayout& layout, const T* x, Index begin, Index end, Index* y) const {
      constexpr Index widest = 256;
      std::array<T, widest> best;
      std::array<std::int32_t, widest> found;
      for (Index count = 0; begin < end; begin += count) {
        count = std::min({widest, end - begin, layout.inner - begin % layout.inner});
        for (Index done = 0; done < layout.length; ++done) {
          const auto position = static_cast<std::int32_t>(last_ ? layout.length - 1 - done : done);
          const T* row = x + layout.line_start(begin) + position * layout.inner;
          if (done == 0) {
            std::copy_n(row, count, best.begin());
            found.fill(position);
          }
          compute::for_each_independent(count, [&, row, position](Index i) {
            const T value = row[i];
            const T old = best[i];
            // NOLINTNEXTLINE(misc-redundant-expression): true for NaN
            const bool stays = (int{Greatest ? value <= old : value >= old} | int{old != old}) != 0;
            best[i] = stays ? old : value;
            found[i] = stays ? found[i] : position;
          });
        }
        std::copy_n(found.begin(), count, y + begin);
      }
    }

    static Index first_best(const T* x, Index step, Index length) {
      if constexpr (std::same_as<T, float>) {
        const std::optional<Index> quick =
            step == 1 ? first_extreme<Greatest>(x, length) : std::nullopt;
        if (quick) return *quick;
      }
      Index found = 0;
      T best = x[0];
      for (Index i = 0; i < length; ++i) {
        const T value = x[i * step];
        if (Greatest ? value <= best : value >= best) continue;
        if (std::isnan(value)) return i;
        best = value;
        found = i;
      }
      return found;
    }

    bool last_;
  };
};

}  // namespace detail

struct ArgMax : detail::ArgExtreme<true> {};
struct ArgMin : detail::ArgExtreme<false> {};

}  // namespace tenon::ops::inline TENON_ABI
