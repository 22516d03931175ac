// One pass for each axis that changes, with the positions and weights that the CPU would use.
#pragma once

#include <tenon/device/map.hpp>
#include <tenon/ops/image/resize.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline constexpr std::string_view resample_source = R"(
kernel void resample(IN(float, x), OUT(float, y), IN(int, sources), IN(float, weights), Walk outputs, int count, int taps, int inner) {
  const int item = get_global_id(0);
  if (item >= count) return;
  const int4 at = walk(outputs, item);
  float sum = -0.0f;
  for (int tap = at.y; tap < at.y + taps; ++tap) sum += weights[weights_at + tap] * x[x_at + at.x + sources[sources_at + tap] * inner];
  y[y_at + item] = sum;
}
)";

template <class Op, bool IsOpset10>
struct Resize : Like<Op> {
  // The CPU fills in what lies outside a crop.
  static bool accepts(const KernelInfo& info) {
    return info.lenient().attribute<std::string_view>("coordinate_transformation_mode") !=
           "tf_crop_and_resize";
  }

  class Kernel : public device::Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : settings_{info, IsOpset10} {}

    Commands plan(PlanContext& node) const {
      Commands commands{node};
      const ops::detail::ResizedAxes axes = settings_.axes(node);
      Shape shape = node.shape(0);
      std::vector<Index> changed;
      for (Index axis = 0; axis < shape.rank(); ++axis) {
        if (!settings_.keeps(axes[axis])) changed.push_back(axis);
      }
      if (changed.empty())
        copy(commands, {shape.count()}, {commands.input(0), {1}}, {commands.output(0), {1}});
      Memory from = commands.input(0);
      for (const Index axis : changed) {
        shape[axis] = axes[axis].output;
        const Memory to =
            axis == changed.back() ? commands.output(0) : commands.scratch(shape.count());
        resample(commands, axes[axis], shape.count(0, axis), shape.count(axis + 1, shape.rank()),
                 std::exchange(from, to), to);
      }
      return commands;
    }

   private:
    void resample(Commands& commands, const ops::detail::ResizedAxis& axis, Index outer,
                  Index inner, const Memory& from, const Memory& to) const {
      const Index taps = settings_.taps(axis);
      Tensor sources{type_of<std::int32_t>, {axis.output, taps}};
      Tensor weights{type_of<float>, sources.shape()};
      std::vector<Index> positions(taps);
      std::vector<double> shares(taps);
      for (Index i = 0; i < axis.output; ++i) {
        settings_.weigh(axis, settings_.source(axis, i).value_or(0), positions, shares);
        std::transform(positions.begin(), positions.end(),
                       &sources.mutable_view<std::int32_t>()[i * taps], to_int);
        std::copy(shares.begin(), shares.end(), &weights.mutable_view<float>()[i * taps]);
      }
      Walk outputs;
      outputs.add(outer, {axis.input * inner}).add(axis.output, {0, taps}).add(inner, {1});
      commands.launch({"resample", {walk_source, resample_source}}, outputs.count(), plain_group,
                      from, to,
                      Commands::constant(Weights{std::move(sources)}, type_of<std::int32_t>),
                      Commands::constant(Weights{std::move(weights)}), outputs.argument(),
                      outputs.count(), taps, inner);
    }

    ops::detail::ResizeSettings settings_;
  };
};

using Resizes = OperatorList<Resize<ops::Resize10, true>, Resize<ops::Resize11, false>>;

}  // namespace tenon::device::detail::inline TENON_MODE
