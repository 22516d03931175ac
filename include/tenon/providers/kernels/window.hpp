// A sliding window over a channels-last image, for convolution and pooling.
#pragma once

#include <tenon/compute/conv/window.hpp>
#include <tenon/device/language.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline constexpr std::string_view window_source = R"(
typedef struct { int input, output, taps, stride, dilation, pad_begin, pad_end; } Axis;
typedef struct { Axis z, y, x; } Window;


// Where an output pixel's first tap is, and in `w` the number of its image.
__attribute__((always_inline)) int4 corner_of(const Window w, uint pixel) {
  const uint line = pixel / w.x.output;
  const uint plane = line / w.y.output;
#define FIRST_TAP(axis, place) (int)(place % axis.output) * axis.stride - axis.pad_begin
  const int4 corner = {FIRST_TAP(w.x, pixel), FIRST_TAP(w.y, line), FIRST_TAP(w.z, plane), (int)(plane / w.z.output)};
  return corner;
}

#define TAP_AT(axis) (corner.axis + tap.axis * w.axis.dilation)

// The input pixel that a tap reads, or -1 in the padding.
__attribute__((always_inline)) int pixel_at(const Window w, int4 corner, int3 tap) {
  if ((uint)TAP_AT(x) >= w.x.input || (uint)TAP_AT(y) >= w.y.input || (uint)TAP_AT(z) >= w.z.input) return -1;
  return ((corner.w * w.z.input + TAP_AT(z)) * w.y.input + TAP_AT(y)) * w.x.input + TAP_AT(x);
}

#define FOR_EACH_TAP(w, tap)                            \
  for (int3 tap = {0, 0, 0}; tap.z < w.z.taps; ++tap.z) \
    for (tap.y = 0; tap.y < w.y.taps; ++tap.y)          \
      for (tap.x = 0; tap.x < w.x.taps; ++tap.x)
)";

using WindowArgument = std::array<std::array<std::int32_t, 7>, compute::Window::max_axes>;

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

}  // namespace tenon::device::detail::inline TENON_MODE
