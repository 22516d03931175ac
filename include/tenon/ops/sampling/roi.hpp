// Pooling over regions of interest.
#pragma once

#include <tenon/ops/sampling/blend.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline Index checked_image(Index image, Index batch) {
  if (image < 0 || image >= batch)
    fail("batch index ", image, " is out of range for a batch of ", batch);
  return image;
}

template <bool IsOpset10>
struct RoiAlignOperator {
  static constexpr auto built_for = kernel_types(native_float_types);

  template <class... Parts>
  static consteval auto schema_for(OpsetRange opsets, const Parts&... parts) {
    return schema("RoiAlign", opsets, input("X", "T"), input("rois", "T"),
                  input<Index>("batch_indices"), output("Y", "T"), constraint("T", float_types),
                  attribute<std::string_view>("mode"), attribute<Index>("output_height"),
                  attribute<Index>("output_width"), attribute<Index>("sampling_ratio"),
                  attribute<float>("spatial_scale"), parts...);
  }

  static void shape(ShapeContext& node) {
    expect_rank("X", node.shape(0), 4);
    expect_rank("batch_indices", node.shape(2), 1);
    expect_shape("rois", node.shape(1), {node.shape(2)[0], 4});
    node.set_output(0,
                    {node.shape(2)[0], node.shape(0)[1], node.attribute<Index>("output_height", 1),
                     node.attribute<Index>("output_width", 1)});
  }

  static Workload workload() {
    return {{Shape{1, 64, 32, 32}, Tensor::of<float>({1, 4}, {2, 2, 28, 28}), Workload::list({0})},
            {{"output_height", 7}, {"output_width", 7}}};
  }

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : takes_max_{info.choice("mode", {"avg", "max"}) == 1},
          half_pixel_{!IsOpset10 && info.choice("coordinate_transformation_mode",
                                                {"half_pixel", "output_half_pixel"}) == 0},
          samples_{info.attribute<Index>("sampling_ratio")},
          scale_{info.attribute("spatial_scale", 1.0F)} {}

    void run(RunContext& context, In<T> x, In<T> rois, In<Index> images, Out<T> y) const {
      const Index channels = x.shape()[1];
      const Index bins = y.shape().count(2, 4);
      const Index area = x.shape().count(2, 4);
      context.threads().for_ranges(
          images.size() * bins, 16 * channels, [&](Index begin, Index end) {
            for (Index task = begin; task < end; ++task) {
              const Index roi = task / bins;
              const Span rows =
                  span(rois.data() + 4 * roi + 1, task % bins / y.shape()[3], y.shape()[2]);
              const Span columns = span(rois.data() + 4 * roi, task % y.shape()[3], y.shape()[3]);
              const T* image =
                  x.data() + checked_image(images[roi], x.shape()[0]) * channels * area;
              T* to = y.data() + roi * channels * bins + task % bins;
              const Index count = rows.samples * columns.samples;
              if (!takes_max_ && count > 0 && count <= Blends<T>::most_points) {
                const Index last =
                    std::min({end, (roi + 1) * bins, task + Blends<T>::most_points / count});
                average_bins(x, image, rois.data() + 4 * roi, y.shape(), task % bins, last - task,
                             to);
                task = last - 1;
                continue;
              }
              // A bin may have thousands of samples, whose sum would drift as a float.
              std::array<double, 256> results;
              for (Index first = 0; first < channels; first += std::ssize(results)) {
                const Index width = std::min<Index>(std::ssize(results), channels - first);
                std::fill_n(results.begin(), width, takes_max_ && count > 0 ? -HUGE_VAL : 0);
                for (Index i = 0; i < count; ++i) {
                  if (i % 64 == 0) context.throw_if_cancelled();
                  Blend<T> blend;
                  rows.extend(blend, i / columns.samples, x.shape()[2]);
                  columns.extend(blend, i % columns.samples, x.shape()[3]);
                  for (Index c = 0; c < width; ++c) {
                    const T* plane = image + (first + c) * area;
                    results[c] = takes_max_
                                     ? std::max<double>(results[c], greatest_term(blend, plane))
                                     : results[c] + blend(plane);
                  }
                }
                const auto divisor =
                    static_cast<double>(takes_max_ ? 1 : std::max<Index>(count, 1));
                for (Index c = 0; c < width; ++c)
                  to[(first + c) * bins] = static_cast<T>(results[c] / divisor);
              }
            }
          });
    }

   private:
    // One bin along one axis.
    struct Span {
      // Up to one pixel outside the image, a sample reads its edge.
      void extend(Blend<T>& blend, Index sample, Index size) const {
        const T place =
            start + (static_cast<T>(sample) + T{0.5}) * length / static_cast<T>(samples);
        if (place < -1 || place > static_cast<T>(size) || size == 0) return blend.extend(size, {});
        blend.extend_linearly(size, std::clamp<T>(place, 0, static_cast<T>(size - 1)));
      }

      T start;
      T length;
      Index samples;
    };

    Span span(const T* corners, Index bin, Index bins) const {
      const T shift = half_pixel_ ? 0.5 : 0;
      const T start = corners[0] * scale_ - shift;
      const T extent = corners[2] * scale_ - shift - start;
      const T length = (half_pixel_ ? extent : std::max<T>(extent, 1)) / static_cast<T>(bins);
      const Index samples =
          samples_ > 0 ? samples_ : std::max<Index>(ConvertTo<Index>{}(std::ceil(length)), 0);
      if (samples > INT16_MAX)
        fail("a bin may have at most ", INT16_MAX, " samples along an axis, found ", samples);
      return {start + static_cast<T>(bin) * length, length, samples};
    }

    // Averages several bins of one region, which all have the same number of samples.
    void average_bins(In<T> x, const T* image, const T* corners, const Shape& y, Index first,
                      Index bins, T* to) const {
      Blends<T> samples;
      for (Index bin = first; bin < first + bins; ++bin) {
        const Span rows = span(corners + 1, bin / y[3], y[2]);
        const Span columns = span(corners, bin % y[3], y[3]);
        for (Index i = 0; i < rows.samples * columns.samples; ++i) {
          Blend<T> blend;
          rows.extend(blend, i / columns.samples, x.shape()[2]);
          columns.extend(blend, i % columns.samples, x.shape()[3]);
          samples.add(blend.taps());
        }
      }
      const Index count = samples.size() / bins;
      const Index area = x.shape().count(2, 4);
      for (Index c = 0; c < y[1]; ++c) {
        for (Index bin = 0; bin < bins; ++bin) {
          double total = 0;
          for (Index i = bin * count; i < (bin + 1) * count; ++i)
            total += samples(i, image + c * area);
          to[c * y[2] * y[3] + bin] = static_cast<T>(total / static_cast<double>(count));
        }
      }
    }

    // ONNX takes the maximum of the weighted pixels, and not of their sum.
    static T greatest_term(const Blend<T>& blend, const T* image) {
      T greatest = blend.taps().size() < 4 ? 0 : -HUGE_VALF;
      for (const auto& tap : blend.taps())
        greatest = std::max(greatest, tap.weight * image[tap.position]);
      return greatest;
    }

    bool takes_max_;
    bool half_pixel_;
    Index samples_;
    T scale_;
  };
};

}  // namespace detail

struct RoiAlign10 : detail::RoiAlignOperator<true> {
  static constexpr auto schema = schema_for(opsets(10, 15));
};

struct RoiAlign16 : detail::RoiAlignOperator<false> {
  static constexpr auto schema = schema_for(
      opsets(16, newest_opset), attribute<std::string_view>("coordinate_transformation_mode"));
};

using RoiAlign = OperatorList<RoiAlign10, RoiAlign16>;

// A bin that lies outside the image gives zero.
struct MaxRoiPool {
  static constexpr auto schema =
      tenon::schema("MaxRoiPool", opsets(1, newest_opset), input("X", "T"), input("rois", "T"),
                    output("Y", "T"), constraint("T", float_types),
                    required_attribute<Ints>("pooled_shape"), attribute<float>("spatial_scale"));
  static constexpr auto built_for = kernel_types(native_float_types);

  static void shape(ShapeContext& node) {
    const auto pooled = node.attribute<Ints>("pooled_shape");
    if (pooled.size() != 2) fail("attribute 'pooled_shape' must be 2 numbers, found ", pooled);
    expect_rank("X", node.shape(0), 4);
    expect_rank("rois", node.shape(1), 2);
    expect_shape("rois", node.shape(1), {node.shape(1)[0], 5});
    node.set_output(0, {node.shape(1)[0], node.shape(0)[1], pooled[0], pooled[1]});
  }

  static Workload workload() {
    return {{Shape{1, 64, 32, 32}, Tensor::of<float>({1, 5}, {0, 2, 2, 28, 28})},
            {{"pooled_shape", {7, 7}}}};
  }

  template <class T>
  struct Kernel {
    static float plan(PlanContext& node) { return node.attribute("spatial_scale", 1.0F); }

    static void run(RunContext& context, float scale, In<T> x, In<T> rois, Out<T> y) {
      const Shape& in = x.shape();
      const Shape& out = y.shape();
      context.threads().for_ranges(y.size(), 64, [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i) {
          if (i % 64 == 0) context.throw_if_cancelled();
          const Index plane = i / out[3] / out[2];
          const T* roi = rois.data() + plane / in[1] * 5;
          const auto [top, bottom] = bin(roi + 2, scale, i / out[3] % out[2], out[2], in[2]);
          const auto [left, right] = bin(roi + 1, scale, i % out[3], out[3], in[3]);
          const Index image = detail::checked_image(ConvertTo<Index>{}(roi[0]), in[0]);
          y[i] = top < bottom && left < right ? -HUGE_VALF : 0;
          for (Index row = top; row < bottom && left < right; ++row) {
            const T* line = x.data() + ((image * in[1] + plane % in[1]) * in[2] + row) * in[3];
            y[i] = std::max(y[i], *std::max_element(line + left, line + right));
          }
        }
      });
    }

    static std::pair<Index, Index> bin(const T* corners, float scale, Index which, Index bins,
                                       Index size) {
      const T start = std::round(corners[0] * scale);
      const T length =
          std::max<T>(std::round(corners[2] * scale) - start + 1, 1) / static_cast<T>(bins);
      const auto inside = [&](T offset) {
        return std::clamp<Index>(ConvertTo<Index>{}(start + offset), 0, size);
      };
      return {inside(std::floor(static_cast<T>(which) * length)),
              inside(std::ceil(static_cast<T>(which + 1) * length))};
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
