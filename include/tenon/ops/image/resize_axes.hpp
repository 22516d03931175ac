// Resize's attributes, and what follows from them for each axis: its output size, and the input
// positions and weights of each output position.
#pragma once

#include <cmath>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

struct ResizedAxis {
  Index input = 0;
  Index output = 0;
  double scale = 1;
  double exact_output = 0;  // before rounding
  double crop_begin = 0;
  double crop_end = 1;
  bool has_rounded_scale = false;  // given as a float, which cannot hold 0.2 or 1/3 exactly
};

using ResizedAxes = std::array<ResizedAxis, max_rank>;

class ResizeSettings {
 public:
  // In opset 10 the only attribute is `mode`, and the scales are the second input.
  ResizeSettings(const NodeView& node, bool is_opset_10)
      : mode_{static_cast<Mode>(node.choice("mode", {"nearest", "linear", "cubic"}))},
        mapping_{is_opset_10 ? Mapping::asymmetric
                             : static_cast<Mapping>(node.lenient().choice(
                                   "coordinate_transformation_mode",
                                   {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                    "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                                    "tf_crop_and_resize"}))},
        rounding_{is_opset_10 ? Rounding::floor
                              : static_cast<Rounding>(node.lenient().choice(
                                    "nearest_mode",
                                    {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}))},
        scales_input_{is_opset_10 ? 1 : 2},
        cubic_a_{node.lenient().attribute("cubic_coeff_a", -0.75F)},
        antialias_{node.lenient().attribute("antialias", false)},
        excludes_outside_{node.lenient().attribute("exclude_outside", false)} {}

  ResizedAxes axes(const ShapedNode& node) const {
    const Shape& x = node.shape(0);
    Shape listed{node.lenient().attribute<Ints>("axes")};
    for (Index axis = 0; axis < x.rank() && !node.lenient().has_attribute("axes"); ++axis)
      listed.push_back(axis);
    [[maybe_unused]] const AxisSet distinct{listed.dims(), x.rank()};
    const Floats scales = floats(node, scales_input_);
    const Ints sizes = node.ints(3);
    if (scales.empty() == sizes.empty() || std::ssize(scales) + std::ssize(sizes) != listed.rank())
      fail("expected either ", listed.rank(), " scales or as many sizes, found ", scales.size(),
           " and ", sizes.size());
    const Floats crop = mapping_ == Mapping::crop ? floats(node, 1) : Floats{};
    if (!crop.empty() && std::ssize(crop) != 2 * listed.rank())
      fail("roi must be ", 2 * listed.rank(), " numbers, found ", crop.size());

    ResizedAxes all;
    for (Index axis = 0; axis < x.rank(); ++axis)
      all[axis] = {x[axis], x[axis], 1, static_cast<double>(x[axis])};
    const std::optional<double> common =
        sizes.empty() ? std::nullopt : common_scale(node, listed, sizes);
    for (Index i = 0; i < listed.rank(); ++i) {
      ResizedAxis& axis = all[checked_axis(listed[i], x.rank())];
      const auto length = static_cast<double>(axis.input);
      if (!crop.empty())
        std::tie(axis.crop_begin, axis.crop_end) = std::pair{crop[i], crop[listed.rank() + i]};
      if (sizes.empty()) {
        if (!(scales[i] > 0)) fail("scales must be positive, found ", scales[i]);
        axis.scale = scales[i];
        axis.has_rounded_scale = true;
        // In float, so that a scale such as 0.7 takes 10 to 7.
        axis.exact_output =
            static_cast<float>(length * (axis.crop_end - axis.crop_begin) * axis.scale);
      } else {
        axis.exact_output = common ? *common * length : static_cast<double>(sizes[i]);
        axis.scale = common ? *common : axis.exact_output / length;
      }
      const bool fits = axis.exact_output >= 0 && axis.exact_output <= INT32_MAX;  // not if NaN
      if (!fits || axis.input > INT32_MAX || (axis.input == 0 && axis.exact_output > 0))
        fail("cannot resize axis ", listed[i], " from ", axis.input, " to ", axis.exact_output);
      axis.output = static_cast<Index>(axis.exact_output + (common ? 0.5 : 0));
    }
    // PyTorch and ONNX Runtime copy an image whose size does not change, whatever the scales.
    const auto has_same_size = [](const ResizedAxis& axis) { return axis.input == axis.output; };
    if (crop.empty() && std::all_of(all.begin(), all.end(), has_same_size)) {
      for (ResizedAxis& axis : all)
        axis = {axis.input, axis.input, 1, static_cast<double>(axis.input)};
    }
    return all;
  }

  bool keeps(const ResizedAxis& axis) const {
    return axis.scale == 1 && axis.input == axis.output && axis.crop_begin == 0 &&
           axis.crop_end == 1 &&
           (mapping_ != Mapping::tf_half_pixel || mode_ != Mode::nearest ||
            rounding_ == Rounding::floor || rounding_ == Rounding::prefer_floor);
  }

  // An output position's coordinate in the input, or nothing where a crop leaves the image.
  std::optional<double> source(const ResizedAxis& axis, Index position) const {
    const auto x = static_cast<double>(position);
    const auto last = static_cast<double>(axis.input - 1);
    const double centred = (x + 0.5) / axis.scale - 0.5;
    const bool is_single = axis.exact_output <= 1;
    switch (mapping_) {
      case Mapping::half_pixel: return centred;
      case Mapping::symmetric:
        return centred +
               (last + 1) / 2 * (1 - static_cast<double>(axis.output) / axis.exact_output);
      case Mapping::pytorch: return axis.output == 1 ? 0 : centred;
      // The last pixels align, as in PyTorch and ONNX Runtime. ONNX's tests use `exact_output`.
      case Mapping::corners:
        return axis.output == 1 ? 0 : x * last / static_cast<double>(axis.output - 1);
      case Mapping::asymmetric: return x / axis.scale;
      case Mapping::tf_half_pixel: return centred + 0.5;
      case Mapping::crop: break;
    }
    const double found =
        last * (axis.crop_begin + (axis.crop_end - axis.crop_begin) *
                                      (is_single ? 0.5 : x / (axis.exact_output - 1)));
    const double inside = std::clamp(found, 0.0, last);
    return std::fabs(found - inside) <= slack ? std::optional{inside} : std::nullopt;
  }

  Index taps(const ResizedAxis& axis) const {
    if (mode_ == Mode::nearest) return 1;
    // So small a scale gives an empty output, unless the crop is far wider than the image.
    if (reach(axis) > 32 * static_cast<double>(axis.input))
      fail("a scale of ", axis.scale, " is too small to antialias an axis of ", axis.input);
    return static_cast<Index>(std::ceil(2 * reach(axis)));
  }

  // Gives each of `taps(axis)` an input position and a weight.
  void weigh(const ResizedAxis& axis, double source, std::span<Index> positions,
             std::span<double> weights) const {
    const auto first = static_cast<Index>(
        mode_ == Mode::nearest ? nearest(axis, source) : std::floor(source - reach(axis)) + 1);
    double total = 0;
    for (Index tap = 0; tap < std::ssize(weights); ++tap) {
      positions[tap] = std::clamp<Index>(first + tap, 0, axis.input - 1);
      const bool is_excluded =
          excludes_outside_ && mode_ != Mode::nearest && positions[tap] != first + tap;
      weights[tap] =
          is_excluded
              ? 0
              : weight(std::fabs(static_cast<double>(first + tap) - source) * narrowing(axis));
      total += weights[tap];
    }
    for (double& one : weights) one /= total;
    if (!antialias_) return;
    // Point the zero-weight taps at either end to their neighbours, so that a NaN just outside the
    // filter does not get in. The positions still ascend.
    const Index last = std::ssize(weights) - 1;
    Index low = 0;
    Index high = last;
    while (low < high && weights[low] == 0) ++low;
    while (low < high && weights[high] == 0) --high;
    for (Index tap = 0; tap <= last; ++tap) positions[tap] = positions[std::clamp(tap, low, high)];
  }

 private:
  // In the order of the attributes' choices.
  enum class Mode : std::uint8_t { nearest, linear, cubic };
  enum class Mapping : std::uint8_t {
    half_pixel,
    symmetric,
    pytorch,
    corners,
    asymmetric,
    tf_half_pixel,
    crop
  };
  enum class Rounding : std::uint8_t { prefer_floor, prefer_ceil, floor, ceil };

  // Tolerance for rounding, where a position should be whole, halfway or on the image's edge.
  static constexpr double slack = 1e-9;

  static Floats floats(const ShapedNode& node, Index input) {
    if (!node.has_input(input)) return {};
    const In<float> values = node.values(input).as<float>();
    return {values.begin(), values.end()};
  }

  static std::optional<double> common_scale(const ShapedNode& node, const Shape& listed,
                                            Ints sizes) {
    const Index policy =
        node.lenient().choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    std::optional<double> common;
    for (Index i = 0; i < listed.rank() && policy != 0; ++i) {
      const double own =
          static_cast<double>(sizes[i]) /
          static_cast<double>(node.shape(0)[checked_axis(listed[i], node.shape(0).rank())]);
      if (!common || (policy == 1 ? own < *common : own > *common)) common = own;
    }
    return common;
  }

  double narrowing(const ResizedAxis& axis) const {
    return antialias_ ? std::min(axis.scale, 1.0) : 1;
  }
  double reach(const ResizedAxis& axis) const {
    return (mode_ == Mode::cubic ? 2 : 1) / narrowing(axis);
  }

  double nearest(const ResizedAxis& axis, double source) const {
    const bool inherits_error =
        axis.has_rounded_scale && mapping_ != Mapping::corners && mapping_ != Mapping::crop;
    const double doubt = slack + (inherits_error ? (std::fabs(source) + 0.5) * 0x1p-24 : 0);
    switch (rounding_) {
      case Rounding::prefer_floor: return std::ceil(source - 0.5 - doubt);
      case Rounding::prefer_ceil: return std::floor(source + 0.5 + doubt);
      case Rounding::floor: return std::floor(source + doubt);
      case Rounding::ceil: break;
    }
    return std::ceil(source - doubt);
  }

  double weight(double d) const {
    if (mode_ != Mode::cubic) return mode_ == Mode::nearest ? 1 : std::max(1 - d, 0.0);
    const double a = cubic_a_;
    if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
  }

  Mode mode_;
  Mapping mapping_;
  Rounding rounding_;
  Index scales_input_;
  float cubic_a_;
  bool antialias_;
  bool excludes_outside_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
