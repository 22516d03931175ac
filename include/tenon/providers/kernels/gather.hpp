// Operators that read at indices, which only the device can check.
#pragma once

#include <tenon/ops/tensor/gather.hpp>
#include <tenon/ops/tensor/gather_nd.hpp>
#include <tenon/providers/kernels/movement.hpp>

namespace tenon::device::detail::inline TENON_MODE {

struct Gather : Moving<ops::Gather> {
  static constexpr std::string_view source = R"(
kernel void gather(IN(T, data), IN(I, indices), OUT(T, y), FAULT, Walk elements, int count, int size,
                   int step) {
  const int item = get_global_id(0);
  if (item >= count) return;
  const int4 at = walk(elements, item);
  const long index = indices[indices_at + at.y];
  const bool is_inside = index >= -size && index < size;
  if (!is_inside) REPORT_FAULT;
  y[y_at + item] = is_inside ? data[data_at + at.x + (int)(index < 0 ? index + size : index) * step] : 0;
}
)";

  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      Commands commands{node};
      const Shape& data = node.shape(0);
      const Index picked = axis(node);
      const Index inner = data.count(picked + 1, data.rank());
      Walk walk;
      walk.add(data.count(0, picked), {data[picked] * inner})
          .add(node.shape(1).count(), {0, 1})
          .add(inner, {1});
      commands.launch(Source{"gather", {walk_source, source}}
                          .define("T", c_type_of_size(node.input_type(0)))
                          .define("I", c_type(node.input_type(1))),
                      walk.count(), plain_group, commands.input(0), commands.input(1),
                      commands.output(0), Fault{"an index is out of range"}, walk.argument(),
                      walk.count(), data[picked], inner);
      return commands;
    }
  };
};

struct GatherND : Moving<ops::GatherND> {
  static constexpr std::string_view source = R"(
kernel void gather_nd(IN(T, data), IN(long, indices), IN(long, sizes), OUT(T, y), FAULT, Walk elements, int count, int depth, int length) {
  const int item = get_global_id(0);
  if (item >= count) return;
  const int4 at = walk(elements, item);
  long slice = at.x;
  bool is_inside = true;
  for (int i = 0; i < depth; ++i) {
    const long index = indices[indices_at + at.y + i], size = sizes[sizes_at + i];
    is_inside = is_inside && index >= -size && index < size;
    if (is_inside) slice = slice * size + (index < 0 ? index + size : index);
  }
  if (!is_inside) REPORT_FAULT;
  y[y_at + item] = is_inside ? data[data_at + slice * length + at.z] : 0;
}
)";

  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      Commands commands{node};
      const Shape& data = node.shape(0);
      const Shape& indices = node.shape(1);
      const auto batch = node.attribute<Index>("batch_dims");
      const Index depth = indices.back();
      const Index length = data.count(batch + depth, data.rank());
      Walk walk;
      walk.add(data.count(0, batch), {1, indices.count(batch, indices.rank())})
          .add(indices.count(batch, indices.rank() - 1), {0, depth})
          .add(length, {0, 0, 1});
      const Weights sizes{Tensor::of(
          {depth}, std::vector<Index>(data.begin() + batch, data.begin() + batch + depth))};
      commands.launch(Source{"gather_nd", {walk_source, source}}.define(
                          "T", c_type_of_size(node.input_type(0))),
                      walk.count(), plain_group, commands.input(0), commands.input(1),
                      Commands::constant(sizes, type_of<Index>), commands.output(0),
                      Fault{"an index is out of range"}, walk.argument(), walk.count(), depth,
                      length);
      return commands;
    }
  };
};

using Gathers = OperatorList<Gather, GatherND>;

}  // namespace tenon::device::detail::inline TENON_MODE
