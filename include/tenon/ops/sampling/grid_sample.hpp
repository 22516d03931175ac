#pragma once

#include <tenon/compute/plain_loop.hpp>
#include <tenon/ops/sampling/blend.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

class GridSettings {
 public:
  // "bilinear" and "bicubic" are opset 16's names for the first two modes.
  explicit GridSettings(const NodeView& node)
      : mode_{static_cast<Mode>(
            node.choice("mode", {"linear", "cubic", "nearest", "bilinear", "bicubic"}) % 3)},
        padding_{
            static_cast<Padding>(node.choice("padding_mode", {"zeros", "border", "reflection"}))},
        aligned_{node.attribute("align_corners", false)} {}

  // Adds an axis to a blend, given the grid's coordinate along it.
  template <class T>
  void extend(Blend<T>& blend, Index size, T normalized) const {
    T x = place(size, normalized);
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
    const auto inner = [&](T d) { return ((a + 2) * d - (a + 3)) * d * d + 1; };
    const auto outer = [&](T d) { return a * (((d - 5) * d + 8) * d - 4); };
    blend.extend(size, std::array{at(-1, outer(1 + t)), at(0, inner(t)), at(1, inner(1 - t)),
                                  at(2, outer(2 - t))});
  }

  // Whether `sample_plane` applies. It holds sizes in floats and positions in 32 bits.
  bool is_bilinear(const Shape& x) const {
    return mode_ == Mode::linear && x.rank() == 4 && x[2] > 1 && x[3] > 1 && x[2] < 1 << 15 &&
           x[3] < 1 << 15;
  }

  // Interpolates the points whose four pixels are all inside the plane. `other(i)` gives the rest.
  template <class T>
  void sample_plane(const T* image, Index height, Index width, const T* grid, T* to, Index count,
                    const auto& other) const {
    constexpr Index block = 64;
    const auto rows = static_cast<T>(height);
    const auto columns = static_cast<T>(width);
    // The same mapping as in `place`.
    const T inset = aligned_ ? 1 : 0;
    for (Index first = 0; first < count; first += block) {
      std::array<std::int32_t, block> lefts;
      std::array<std::int32_t, block> tops;
      std::array<T, block> xs;
      std::array<T, block> ys;
      const Index size = std::min(block, count - first);
      compute::for_each_independent(size, [&, points = grid + 2 * first](Index i) {
        xs[i] = ((points[2 * i] + 1) * (columns - inset) - (1 - inset)) / 2;
        ys[i] = ((points[2 * i + 1] + 1) * (rows - inset) - (1 - inset)) / 2;
      });
      compute::for_each_independent(size, [&](Index i) {
        const int is_inner =
            int{xs[i] >= 0} & int{ys[i] >= 0} & int{xs[i] < columns - 1} & int{ys[i] < rows - 1};
        xs[i] = is_inner != 0 ? xs[i] : -1;
        ys[i] = is_inner != 0 ? ys[i] : -1;
      });
      compute::for_each_independent(size, [&](Index i) {
        xs[i] -= static_cast<T>(lefts[i] = static_cast<std::int32_t>(xs[i]));
        ys[i] -= static_cast<T>(tops[i] = static_cast<std::int32_t>(ys[i]));
      });
      for (Index i = 0; i < size; ++i) {
        if (tops[i] < 0) {
          const T x = place(width, grid[2 * (first + i)]);
          const T y = place(height, grid[2 * (first + i) + 1]);
          const bool is_far = x < -1 || y < -1 || x > columns || y > rows;
          to[first + i] = is_far && padding_ == Padding::zeros ? 0 : other(first + i);
          continue;
        }
        const T* pixel = image + tops[i] * width + lefts[i];
        const T right = xs[i];
        const T down = ys[i];
        to[first + i] = (1 - down) * (1 - right) * pixel[0] + (1 - down) * right * pixel[1] +
                        down * (1 - right) * pixel[width] + down * right * pixel[width + 1];
      }
    }
  }

 private:
  template <class T>
  T place(Index size, T normalized) const {
    const auto length = static_cast<T>(size);
    return aligned_ ? (normalized + 1) / 2 * (length - 1) : ((normalized + 1) * length - 1) / 2;
  }

  enum class Mode : std::uint8_t { linear, cubic, nearest };
  enum class Padding : std::uint8_t { zeros, border, reflection };

  Index inside(Index position, Index size) const {
    if (position >= 0 && position < size) return position;
    if (padding_ == Padding::zeros) return -1;
    if (padding_ == Padding::border || size == 1) return position < 0 ? 0 : size - 1;
    // Reflection is about the outer pixels' centres with align_corners, and otherwise their edges.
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
            const auto blend_of = [&](Index point, detail::Blend<T>& blend) {
              // The grid lists the innermost axis first. An empty image counts as empty on every
              // axis, since its other sizes may be huge.
              for (Index axis = 0; axis < axes; ++axis)
                settings_.extend(blend, area == 0 ? 0 : x.shape()[2 + axis],
                                 grid[(point + 1) * axes - 1 - axis]);
            };
            // A few planes are sampled one by one, to stay in the cache. With more, recomputing the
            // coordinates for each would cost too much.
            const bool by_planes = settings_.is_bilinear(x.shape()) && channels <= 16;
            detail::Blends<T> some;
            for (Index point = begin, next = begin; point < end; point = next) {
              const Index last = std::min(end, round_up(point + 1, points));
              some.clear();
              if (by_planes) next = last;
              for (; next < last && some.has_room(1, detail::Blend<T>::most_pixels); ++next) {
                detail::Blend<T> blend;
                blend_of(next, blend);
                some.add(blend.taps());
              }
              const Index first = point / points * channels;
              constexpr int together = 4;
              Index plane = first;
              for (; !by_planes && plane + together <= first + channels; plane += together) {
                some.template blend_planes<together>(x.data() + plane * area, area,
                                                     &y[plane * points + point % points], points);
              }
              for (; plane < first + channels; ++plane) {
                const T* image = x.data() + plane * area;
                T* to = &y[plane * points + point % points];
                for (Index i = 0; i < some.size(); ++i) to[i] = some(i, image);
                if (!by_planes) continue;
                settings_.sample_plane(image, x.shape()[2], x.shape()[3], &grid[2 * point], to,
                                       next - point, [&](Index i) {
                                         detail::Blend<T> blend;
                                         blend_of(point + i, blend);
                                         return blend(image);
                                       });
              }
            }
          });
    }

   private:
    detail::GridSettings settings_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
