// The reference for every kind of convolution and pooling.
#pragma once

#include <random>

#include "support.hpp"

namespace tenon::tests {

// A window over the spatial axes, with its output size worked out by walking it.
struct Geometry {
  Position input;
  Position kernel;
  Position strides;
  Position dilations;
  Position pads;

  static Geometry random(std::mt19937& generator, Index axes) {
    const auto draw = [&](Index low, Index high) {
      return low + static_cast<Index>(generator() % (high - low + 1));
    };
    Geometry g{{}, {}, {}, {}, Position(2 * axes)};
    for (Index i = 0; i < axes; ++i) {
      g.kernel.push_back(draw(1, 3));
      g.strides.push_back(draw(1, 2));
      g.dilations.push_back(draw(1, 4) / 4 + 1);
      g.pads[i] = draw(0, g.kernel[i] - 1);
      g.pads[axes + i] = draw(0, g.kernel[i] - 1);
      g.input.push_back((g.kernel[i] - 1) * g.dilations[i] + draw(1, i + 1 == axes ? 11 : 3));
    }
    return g;
  }

  Index axes() const { return std::ssize(input); }
  Attributes attributes() const {
    return {
        {"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}};
  }

  static Shape with(Index first, Index second, const Position& rest) {
    Shape shape{first, second};
    shape.append(rest);
    return shape;
  }

  Position output() const {
    Position sizes(axes());
    for (Index i = 0; i < axes(); ++i) {
      while (sizes[i] * strides[i] + (kernel[i] - 1) * dilations[i] <
             pads[i] + input[i] + pads[axes() + i])
        ++sizes[i];
    }
    return sizes;
  }

  // Calls `visit(input position, tap)` for the taps of an output position that are not padding.
  void for_each_tap(const Position& p,
                    const std::function<void(Position, const Position&)>& visit) const {
    for_each_position(Shape{kernel}, [&](const Position& tap) {
      Position source = p;
      for (Index i = 0; i < axes(); ++i) {
        source[i + 2] = p[i + 2] * strides[i] + tap[i] * dilations[i] - pads[i];
        if (source[i + 2] < 0 || source[i + 2] >= input[i]) return;
      }
      visit(source, tap);
    });
  }
};

inline Tensor convolved(const Geometry& g, const Tensor& x, const Tensor& w, const Tensor& bias,
                        Index groups) {
  const Index filters = w.shape()[0];
  const Index channels = w.shape()[1];
  return tabulate(Geometry::with(x.shape()[0], filters, g.output()), [&](const Position& p) {
    double sum = bias.defined() ? at(bias, {p[1]}) : 0;
    g.for_each_tap(p, [&](Position source, const Position& tap) {
      Position weight{p[1], 0};
      weight.insert(weight.end(), tap.begin(), tap.end());
      for (; weight[1] < channels; ++weight[1]) {
        source[1] = p[1] / (filters / groups) * channels + weight[1];
        sum += at(x, source) * at(w, weight);
      }
    });
    return sum;
  });
}

}  // namespace tenon::tests
