#pragma once

#include <tenon/ops/sampling/blend.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

class GridSettings {
 public:
  // Opset 16 has the last two names for the modes.
  explicit GridSettings(const NodeView& node)
      : mode_{static_cast<Mode>(
            node.choice("mode", {"linear", "cubic", "nearest", "bilinear", "bicubic"}) % 3)},
        padding_{
            static_cast<Padding>(node.choice("padding_mode", {"zeros", "border", "reflection"}))},
        aligned_{node.attribute("align_corners", false)} {}

  // Adds an axis to a blend, given the grid's coordinate along it.
  template <class T>
  void extend(Blend<T>& blend, Index size, T normalized) const {
    const auto length = static_cast<T>(size);
    T x = aligned_ ? (normalized + 1) / 2 * (length - 1) : ((normalized + 1) * length - 1) / 2;
    if (std::isnan(x) || size == 0) return blend.extend(size, {});
    x = std::clamp<T>(x, -0x1p62, 0x1p62);
    const T whole = mode_ == Mode::nearest ? std::rint(x) : std::floor(x);
    const T t = x - whole;
    const auto at = [&](Index step, T weight) {
      return typename Blend<T>::Tap{inside(static_cast<Index>(whole) + step, size), weight};
    };
    if (mode_ == Mode::nearest) return blend.extend(size, std::array{at(0, 1)});
    if (mode_ == Mode::linear) return blend.extend(size, std::array{at(0, 1 - t), at(1, t)});
    constexpr T a = -0.75;
    const auto near = [&](T d) { return ((a + 2) * d - (a + 3)) * d * d + 1; };
    const auto far = [&](T d) { return a * (((d - 5) * d + 8) * d - 4); };
    blend.extend(size, std::array{at(-1, far(1 + t)), at(0, near(t)), at(1, near(1 - t)),
                                  at(2, far(2 - t))});
  }

 private:
  enum class Mode : std::uint8_t { linear, cubic, nearest };
  enum class Padding : std::uint8_t { zeros, border, reflection };

  Index inside(Index position, Index size) const {
    if (position >= 0 && position < size) return position;
    if (padding_ == Padding::zeros) return -1;
    if (padding_ == Padding::border || size == 1) return position < 0 ? 0 : size - 1;
    // The mirrors stand on the outer pixels' centres, or on their edges.
    const Index period = aligned_ ? 2 * size - 2 : 2 * size;
    const Index phase = (position % period + period) % period;
    return phase < size ? phase : period - phase - (aligned_ ? 0 : 1);
  }

  Mode mode_;
  Padding padding_;
  bool aligned_;
};

}  // namespace detail

struct GridSample {
  static constexpr auto schema = tenon::schema(
      "GridSample", opsets(16, newest_opset), input("X", "T"), input("grid", "T", Arg::converted),
      output("Y", "T"), constraint("T", numeric_types | types<bool>),
      attribute<bool>("align_corners"), attribute<std::string_view>("mode"),
      attribute<std::string_view>("padding_mode"), Trait::widens);
  static constexpr auto built_for = kernel_types(native_float_types);

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_rank_as_input(node);
    const Shape& x = node.shape(0);
    const Shape& grid = node.shape(1);
    expect_least_rank("X", x, 3);
    if (grid.rank() != x.rank() || grid[0] != x[0] || grid.back() != x.rank() - 2)
      fail("grid must have rank ", x.rank(), ", a batch of ", x[0], " and ", x.rank() - 2,
           " coordinates, found shape ", grid);
    Shape y{x[0], x[1]};
    y.append(grid.dims(1, grid.rank() - 1));
    node.set_output(0, y);
  }

  static Workload workload() { return {{Shape{1, 32, 32, 32}, Shape{1, 32, 32, 2}}}; }

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : settings_{info} {}

    void run(RunContext& context, In<T> x, In<T> grid, Out<T> y) const {
      const Index axes = grid.shape().back();
      const Index channels = x.shape()[1];
      const Index area = x.shape().count(2, 2 + axes);
      const Index points = y.shape().count(2, 2 + axes);
      context.threads().for_ranges(
          grid.size() / axes, 32 + 4 * channels, [&](Index begin, Index end) {
            // Some points go through the channels together, so that they write whole cache lines.
            constexpr Index together = 32;
            std::array<typename detail::Blend<T>::Tap, 2 * detail::Blend<T>::most_pixels> taps;
            std::array<Index, together + 1> starts{};
            for (Index point = begin, count = 0; point < end; point += std::exchange(count, 0)) {
              const Index most = std::min({together, end - point, points - point % points});
              for (; count < most && starts[count] <= detail::Blend<T>::most_pixels; ++count) {
                detail::Blend<T> blend;
                // The grid lists the innermost axis first. An empty image's others may be any size.
                for (Index axis = 0; axis < axes; ++axis)
                  settings_.extend(blend, area == 0 ? 0 : x.shape()[2 + axis],
                                   grid[(point + count + 1) * axes - 1 - axis]);
                starts[count + 1] = starts[count];
                for (const auto& tap : blend.taps()) taps[starts[count + 1]++] = tap;
              }
              const Index first = point / points * channels;
              for (Index plane = first; plane < first + channels; ++plane) {
                const T* image = x.data() + plane * area;
                T* to = &y[plane * points + point % points];
                for (Index i = 0; i < count; ++i)
                  to[i] =
                      detail::Blend<T>::sum({&taps[starts[i]], taps.data() + starts[i + 1]}, image);
              }
            }
          });
    }

   private:
    detail::GridSettings settings_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
