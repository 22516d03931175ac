// The last axis of a signal holds a real part, and perhaps an imaginary one.
#pragma once

#include <tenon/compute/math/fourier.hpp>
#include <tenon/ops/common/axis_layout.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline void expect_signal(const Shape& x, Index least_rank) {
  if (x.rank() < least_rank || x.back() < 1 || x.back() > 2)
    fail("the signal must have rank ", least_rank,
         " or more and a last axis of 1 or 2, found shape ", x);
}

// A transform with its working memory.
class FourierPlan {
 public:
  FourierPlan(PlanContext& node, Index length)
      : fourier{length},
        lanes_{node.output_shape(0).count() < 4096 ? 1 : node.threads()},
        memory_{node.scratch<compute::Complex>(fourier.room() * lanes_)} {}

  // Calls `body(line, memory)` for each line.
  void for_each(RunContext& context, Index lines,
                FunctionRef<void(Index, compute::Complex*)> body) const {
    context.threads().at_most(lanes_).for_each(lines, [&](Index line, int lane) {
      body(line, context.scratch(memory_) + lane * fourier.room());
    });
  }

  compute::Fourier fourier;

 private:
  int lanes_;
  Scratch<compute::Complex> memory_;
};

template <class T>
compute::Complex sample_at(In<T> x, Index i) {
  return x.shape().back() == 1 ? compute::Complex{x[i], 0}
                               : compute::Complex{x[2 * i], x[2 * i + 1]};
}

// The axis is an attribute before opset 20, and an input since.
template <bool TakesAxis>
struct DftOperator {
  static constexpr auto built_for = kernel_types(native_float_types);

  template <class Axis>
  static consteval auto schema_for(OpsetRange opsets, const Axis& axis) {
    return schema("DFT", opsets, input("input", "T"),
                  input<Index>("dft_length", Arg::optional | Arg::decides_shape | Arg::converted),
                  axis, output("output", "T"), constraint("T", float_types),
                  attribute<bool>("inverse"), attribute<bool>("onesided"));
  }

  struct Settings {
    explicit Settings(const ShapedNode& node)
        : inverse{node.attribute("inverse", false)}, onesided{node.attribute("onesided", false)} {
      const Shape& x = node.shape(0);
      expect_signal(x, 2);
      axis = checked_axis(node.has_input(2)
                              ? node.integer(2)
                              : node.lenient().attribute<Index>("axis", TakesAxis ? -2 : 1),
                          x.rank());
      if (axis == x.rank() - 1) fail("the axis must not be the last of shape ", x);
      length = node.has_input(1)     ? node.integer(1)
               : inverse && onesided ? checked_multiply(2, x[axis] - 1)
                                     : x[axis];
      if (length < 1) fail("the transform's length must be positive, found ", length);
    }

    bool inverse;
    bool onesided;
    Index axis;
    Index length;
  };

  static void shape(ShapeContext& node) {
    const Settings settings{node};
    Shape y = node.shape(0);
    y[settings.axis] =
        settings.onesided && !settings.inverse ? settings.length / 2 + 1 : settings.length;
    y[y.rank() - 1] = settings.onesided && settings.inverse ? 1 : 2;
    node.set_output(0, y);
  }

  static Workload workload() { return {{Shape{64, 512, 2}}}; }

  struct Plan {
    Settings settings;
    AxisLayout from;
    AxisLayout to;
    FourierPlan transform;
  };

  template <class T>
  struct Kernel {
    static Plan plan(PlanContext& node) {
      const Settings settings{node};
      const auto samples = [&](const Shape& x) {
        return AxisLayout{Shape{x.dims(0, x.rank() - 1)}, settings.axis};
      };
      return {
          settings, samples(node.shape(0)), samples(node.output_shape(0)), {node, settings.length}};
    }

    static void run(RunContext& context, const Plan& plan, In<T> x, OptionalIn<Index> length,
                    OptionalIn<Index> /*axis*/, Out<T> y) {
      run(context, plan, x, length, y);
    }

    // The inverse is the conjugate of the transform of the conjugate.
    static void run(RunContext& context, const Plan& plan, In<T> x, OptionalIn<Index> /*length*/,
                    Out<T> y) {
      const auto [inverse, onesided, axis, n] = plan.settings;
      const double sign = inverse ? -1 : 1;
      const double scale = inverse ? 1 / static_cast<double>(n) : 1;
      const bool mirrors = inverse && onesided;
      const Index length = n;
      plan.transform.for_each(context, plan.from.lines(), [&](Index line, compute::Complex* z) {
        const Index first = plan.from.line_start(line);
        for (Index i = 0; i < length; ++i) {
          z[i] =
              i < plan.from.length ? sample_at(x, first + i * plan.from.inner) : compute::Complex{};
          z[i].imaginary *= sign;
          if (mirrors && 2 * i > length) z[i] = z[length - i].conjugate();
        }
        plan.transform.fourier(z);
        for (Index i = 0, at = plan.to.line_start(line); i < plan.to.length;
             ++i, at += plan.to.inner) {
          y[mirrors ? at : 2 * at] = static_cast<T>(z[i].real * scale);
          if (!mirrors) y[2 * at + 1] = static_cast<T>(z[i].imaginary * sign * scale);
        }
      });
    }
  };
};

}  // namespace detail

struct DFT17 : detail::DftOperator<false> {
  static constexpr auto schema = schema_for(opsets(17, 19), attribute<Index>("axis"));
};

struct DFT20 : detail::DftOperator<true> {
  static constexpr auto schema = schema_for(
      opsets(20, newest_opset), input<Index>("axis", Arg::optional | Arg::decides_shape));
};

using DFT = OperatorList<DFT17, DFT20>;

struct STFT {
  static constexpr Arg setting = Arg::decides_shape | Arg::converted;
  static constexpr auto schema = tenon::schema(
      "STFT", opsets(17, newest_opset), input("signal", "T"), input<Index>("frame_step", setting),
      input("window", "T", Arg::optional), input<Index>("frame_length", setting | Arg::optional),
      output("output", "T"), constraint("T", float_types), attribute<bool>("onesided"));
  static constexpr auto built_for = kernel_types(native_float_types);

  static Index frame_length(const ShapedNode& node) {
    return node.has_input(3)   ? node.integer(3)
           : node.has_input(2) ? node.shape(2).count()
                               : node.shape(0)[1];
  }

  // Exporters also omit the last axis of a real signal.
  static void shape(ShapeContext& node) {
    const Shape& x = node.shape(0);
    if (x.rank() != 2) {
      expect_rank("signal", x, 3);
      detail::expect_signal(x, 3);
    }
    const Index length = frame_length(node);
    if (length < 1 || length > x[1])
      fail("the frame length must be from 1 to ", x[1], ", found ", length);
    if (node.integer(1) < 1) fail("frame_step must be positive, found ", node.integer(1));
    if (node.has_input(2)) expect_shape("window", node.shape(2), {length});
    node.set_output(0, {x[0], (x[1] - length) / node.integer(1) + 1,
                        node.attribute("onesided", true) ? length / 2 + 1 : length, 2});
  }

  static Workload workload() {
    return {{Shape{1, 16000, 1}, Tensor::scalar(160), Workload::weights({400})}};
  }

  template <class T>
  struct Kernel {
    static detail::FourierPlan plan(PlanContext& node) { return {node, frame_length(node)}; }

    static void run(RunContext& context, const detail::FourierPlan& plan, In<T> x, In<Index> step,
                    OptionalIn<T> window, OptionalIn<Index> /*length*/, Out<T> y) {
      const Index frames = y.shape()[1];
      const Index bins = y.shape()[2];
      plan.for_each(context, y.shape()[0] * frames, [&](Index frame, compute::Complex* z) {
        const Index first = frame / frames * x.shape()[1] + frame % frames * step[0];
        for (Index i = 0; i < plan.fourier.length(); ++i) {
          const compute::Complex sample = x.shape().rank() == 2 ? compute::Complex{x[first + i], 0}
                                                                : detail::sample_at(x, first + i);
          z[i] = sample * compute::Complex{window ? (*window)[i] : 1, 0};
        }
        plan.fourier(z);
        for (Index i = 0; i < bins; ++i) {
          y[2 * (frame * bins + i)] = static_cast<T>(z[i].real);
          y[2 * (frame * bins + i) + 1] = static_cast<T>(z[i].imaginary);
        }
      });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
