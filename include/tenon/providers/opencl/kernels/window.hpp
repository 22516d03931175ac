// A sliding window over a channels-last image, for convolution and pooling.
#pragma once

#include <tenon/compute/conv/window.hpp>
#include <tenon/providers/opencl/commands.hpp>

namespace tenon::opencl::detail::inline TENON_MODE {

inline constexpr std::string_view window_source = R"(
typedef struct { int input, output, taps, stride, dilation, pad_begin, pad_end; } Axis;
typedef struct { Axis z, y, x; } Window;

#define EACH_AXIS(w, field) (int3)(w.x.field, w.y.field, w.z.field)

// Where an output pixel's first tap is, and in `w` the number of its image.
__attribute__((always_inline)) int4 corner_of(const Window w, uint pixel) {
  const uint line = pixel / w.x.output;
  const uint plane = line / w.y.output;
  const int3 place = (int3)(pixel % w.x.output, line % w.y.output, plane % w.z.output);
  return (int4)(place * EACH_AXIS(w, stride) - EACH_AXIS(w, pad_begin), plane / w.z.output);
}

// The input pixel that a tap reads, or -1 in the padding.
__attribute__((always_inline)) int pixel_at(const Window w, int4 corner, int3 tap) {
  const int3 at = corner.xyz + tap * EACH_AXIS(w, dilation);
  if ((uint)at.x >= w.x.input || (uint)at.y >= w.y.input || (uint)at.z >= w.z.input) return -1;
  return ((corner.w * w.z.input + at.z) * w.y.input + at.y) * w.x.input + at.x;
}

#define FOR_EACH_TAP(w, tap)                      \
  for (int3 tap = 0; tap.z < w.z.taps; ++tap.z)   \
    for (tap.y = 0; tap.y < w.y.taps; ++tap.y)    \
      for (tap.x = 0; tap.x < w.x.taps; ++tap.x)
)";

using WindowArgument = std::array<std::array<cl_int, 7>, compute::Window::max_axes>;

inline WindowArgument window_argument(const compute::Window& window) {
  WindowArgument result{};
  for (std::size_t i = 0; i < result.size(); ++i) {
    const compute::WindowAxis& axis = window.axes[i];
    to_int(axis.source(axis.output, axis.kernel));
    result[i] = {to_int(axis.input),  to_int(axis.output),   to_int(axis.kernel),
                 to_int(axis.stride), to_int(axis.dilation), to_int(axis.pad_begin),
                 to_int(axis.pad_end)};
  }
  return result;
}

}  // namespace tenon::opencl::detail::inline TENON_MODE
