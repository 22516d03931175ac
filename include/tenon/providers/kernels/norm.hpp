#pragma once

#include <tenon/ops/fused/layer_norm.hpp>
#include <tenon/ops/fused/rms_norm.hpp>
#include <tenon/ops/norm/batch_normalization.hpp>
#include <tenon/ops/norm/layer_normalization.hpp>
#include <tenon/ops/norm/rms_normalization.hpp>
#include <tenon/providers/kernels/rows.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline constexpr std::string_view layer_norm_source = R"(
kernel void layer_norm(int rows, int length, IN(float, x), IN(float, scale), IN(float, bias),
                       OUT(float, y), OUT(float, means), OUT(float, factors), Walk outer, Walk inner,
                       float epsilon) {
  BEGIN_ROW;
  const int4 start = walk(outer, ROW);
  x += x_at + start.x;
  float mean = 0, spread = 0, lost = 0;
#if CENTRES
  FOR_EACH_ELEMENT(i) ACCUMULATE(mean, lost, x[walk(inner, i).x]);
  ACROSS_LANES(ADD, mean);
  mean /= length;
  lost = 0;
#endif
  FOR_EACH_ELEMENT(i) {
    const float centred = x[walk(inner, i).x] - mean;
    ACCUMULATE(spread, lost, centred * centred);
  }
  ACROSS_LANES(ADD, spread);
  const float factor = 1 / sqrt(spread / length + epsilon);
  FOR_EACH_ELEMENT(i) {
    const int4 at = walk(inner, i);
    float value = (x[at.x] - mean) * factor;
    if (scale) value *= scale[scale_at + start.y + at.y];
    y[y_at + ROW * length + i] = bias ? value + bias[bias_at + start.z + at.z] : value;
  }
  if (means && LANE == 0) means[means_at + ROW] = mean;
  if (factors && LANE == 0) factors[factors_at + ROW] = factor;
}
)";

// Without `Centres`, this is RMS normalisation.
template <class Op, bool Centres = true>
struct LayerNorm : Like<Op> {
  class Kernel : public device::Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : rows_{info} {}

    Commands plan(PlanContext& node) const {
      Commands commands{node};
      const Shape& y = node.output_shape(0);
      const Index first = ops::detail::first_normalized_axis(node, y.rank());
      const auto stride = [&](Index input, Index axis) {
        return node.has_input(input) ? broadcast_strides(node.shape(input), y)[axis] : 0;
      };
      Walk outer;
      Walk inner;
      for (Index axis = 0; axis < y.rank(); ++axis)
        (axis < first ? outer : inner)
            .add(y[axis], {stride(0, axis), stride(1, axis), stride(2, axis)});
      rows_.launch(
          commands,
          RowLauncher::source("layer_norm", layer_norm_source).define("CENTRES", Centres ? 1 : 0),
          outer.count(), inner.count(), true, commands.input(0), commands.input(1),
          commands.input(2), commands.output(0), commands.output(1), commands.output(2),
          outer.argument(), inner.argument(), node.attribute("epsilon", 1e-5F));
      return commands;
    }

   private:
    RowLauncher rows_;
  };
};

// After a convolution it is folded into the weights, and this is not needed.
struct BatchNormalization : Like<ops::BatchNormalization> {
  static constexpr std::string_view source = R"(
kernel void batch_norm(IN(float, x), IN(float, scale), IN(float, bias), IN(float, mean),
                       IN(float, variance), OUT(float, y), int count, int channels, int pixels,
                       float epsilon) {
  const uint item = get_global_id(0);
  if (item >= count) return;
  const int c = item / pixels % channels;
  const float factor = scale[scale_at + c] / sqrt(variance[variance_at + c] + epsilon);
  y[y_at + item] = (x[x_at + item] - mean[mean_at + c]) * factor + bias[bias_at + c];
}
)";

  static bool accepts(const KernelInfo& info) {
    return !trains(info) && !info.has_output(3) && !info.has_output(4);
  }

  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      Commands commands{node};
      const Index count = node.shape(0).count();
      const Index width = node.shape(1).count();
      commands.launch({"batch_norm", {source}}, count, plain_group, commands.input(0),
                      commands.input(1), commands.input(2), commands.input(3), commands.input(4),
                      commands.output(0), count, width, count / node.shape(0)[0] / width,
                      node.attribute("epsilon", 1e-5F));
      return commands;
    }
  };
};

using Norms = OperatorList<LayerNorm<ops::LayerNormalization>, LayerNorm<ops::FusedLayerNorm>,
                           LayerNorm<ops::RMSNormalization, false>,
                           LayerNorm<ops::FusedRmsNorm, false>, BatchNormalization>;

}  // namespace tenon::device::detail::inline TENON_MODE
