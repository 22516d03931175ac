// Packs the right side of a product: a constant once, on the host, and anything else in each run.
#pragma once

#include <tenon/device/walk.hpp>

namespace tenon::device::detail {

// Matrices of `taps` times `depth` rows, as they lie before packing.
struct Panels {
  static constexpr Index width = 16;

  struct Axis {
    Index size = 1;
    Index step = 0;
  };

  Shape batch{};
  Shape batch_strides{};
  Axis taps{};
  Axis depth{};
  Axis columns{};

  // The floats of one packed matrix.
  Index matrix_size() const {
    return Shape{round_up(columns.size, width), taps.size, depth.size}.count();
  }

  Weights pack(const float* values) const {
    Tensor packed{type_of<float>, {batch.count(), matrix_size()}};
    float* to = packed.mutable_view<float>().data();
    for (Index number = 0; number < batch.count() && packed.size() > 0; ++number) {
      const float* matrix = values;
      for (Index axis = batch.rank(), rest = number; axis-- > 0; rest /= batch[axis])
        matrix += rest % batch[axis] * batch_strides[axis];
      for (Index first = 0; first < columns.size; first += width) {
        for (Index row = 0; row < taps.size * depth.size; ++row) {
          const float* from = matrix + row / depth.size * taps.step + row % depth.size * depth.step;
          for (Index column = first; column < first + width; ++column)
            *to++ = column < columns.size ? from[column * columns.step] : 0;
        }
      }
    }
    to_int(packed.size());
    return Weights{std::move(packed)};
  }

  Memory pack(Commands& commands, const Memory& values) const {
    constexpr std::string_view source = R"(
kernel void pack(IN(float, x), OUT(float, y), Walk elements, int count, int columns) {
  const int item = get_global_id(0);
  if (item >= count) return;
  const int4 at = walk(elements, item);
  y[y_at + item] = at.y < columns ? x[x_at + at.x] : 0;
}
)";
    Walk walk{batch, {batch_strides}};
    walk.add(divide_up(columns.size, width), {width * columns.step, width})
        .add(taps.size, {taps.step})
        .add(depth.size, {depth.step})
        .add(width, {columns.step, 1});
    Memory packed = commands.scratch(walk.count());
    commands.launch({"pack", {walk_source, source}}, walk.count(), plain_group, values, packed,
                    walk.argument(), walk.count(), columns.size);
    return packed;
  }

  // The last two axes of a strided tensor.
  static Panels of_matrices(const Shape& shape, const Shape& strides) {
    if (shape.rank() == 1) return {.depth = {shape[0], strides[0]}};
    const Index rows = shape.rank() - 2;
    return {.batch = Shape{shape.dims(0, rows)},
            .batch_strides = Shape{strides.dims(0, rows)},
            .depth = {shape[rows], strides[rows]},
            .columns = {shape.back(), strides.back()}};
  }
};

// A node's second input, packed. `Layout` gives its `Panels` from its shape and strides.
template <class Layout>
class PackedInput {
 public:
  explicit PackedInput(const KernelInfo& info) {
    const OptionalIn<float> values = info.constant<float>(1);
    if (!values || values->size() == 0 || values->shape().rank() == 0) return;
    weights_ =
        Layout::panels(info, values->shape(), values->shape().strides()).pack(values->data());
    info.report_variant("packed");
    info.release(1);
  }

  Panels panels(const PlanContext& node) const {
    return Layout::panels(node, node.shape(1), node.strides(1));
  }

  Memory memory(Commands& commands) const {
    return weights_ ? Commands::constant(weights_)
                    : panels(commands.node()).pack(commands, commands.input(1));
  }

 private:
  Weights weights_;
};

}  // namespace tenon::device::detail
