// Moves square blocks of an image between its pixels and its channels.
#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

struct BlockMove {
  static Index block_size(const ShapedNode& node) {
    expect_rank("input", node.shape(0), 4);
    const auto size = node.attribute<Index>("blocksize");
    if (size < 1 || size > INT32_MAX) fail("attribute 'blocksize' must be positive, found ", size);
    return size;
  }

  static Workload workload() { return {{Shape{1, 64, 32, 32}}, {{"blocksize", 2}}}; }

  static void run(RunContext& context, const compute::StridedCopy& copy, In<Any> x, Out<Any> y) {
    copy(context.threads(), x.data(), y.data());
  }
};

}  // namespace detail

struct DepthToSpace : detail::BlockMove {
  static constexpr auto schema =
      tenon::schema("DepthToSpace", opsets(1, newest_opset), input("input", "T"),
                    output("output", "T"), constraint("T", addressable_types),
                    required_attribute<Index>("blocksize"), attribute<std::string_view>("mode"));

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_rank_as_input(node);
    const Index size = block_size(node);
    const Shape& x = node.shape(0);
    if (x[1] % (size * size) != 0)
      fail("expected a multiple of ", size * size, " channels, found shape ", x);
    node.set_output(
        0, {x[0], x[1] / size / size, checked_multiply(x[2], size), checked_multiply(x[3], size)});
  }

  struct Kernel : detail::BlockMove {
    static compute::StridedCopy plan(PlanContext& node) {
      const Index size = block_size(node);
      const Shape& x = node.shape(0);
      const Index channels = x[1] / size / size;
      if (node.choice("mode", {"DCR", "CRD"}) == 0)
        return compute::StridedCopy::transposing(node.input_type(0),
                                                 {x[0], size, size, channels, x[2], x[3]},
                                                 Shape{0, 3, 4, 1, 5, 2}.dims());
      return compute::StridedCopy::transposing(node.input_type(0),
                                               {x[0], channels, size, size, x[2], x[3]},
                                               Shape{0, 1, 4, 2, 5, 3}.dims());
    }
  };
};

struct SpaceToDepth : detail::BlockMove {
  static constexpr auto schema =
      tenon::schema("SpaceToDepth", opsets(1, newest_opset), input("input", "T"),
                    output("output", "T"), constraint("T", addressable_types),
                    required_attribute<Index>("blocksize"), attribute<std::string_view>("mode"));

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_rank_as_input(node);
    const Index size = block_size(node);
    const Shape& x = node.shape(0);
    if (x[2] % size != 0 || x[3] % size != 0)
      fail("the height and width must be multiples of ", size, ", found shape ", x);
    node.set_output(0, {x[0], checked_multiply(x[1], size * size), x[2] / size, x[3] / size});
  }

  struct Kernel : detail::BlockMove {
    static compute::StridedCopy plan(PlanContext& node) {
      const Index size = block_size(node);
      const Shape& x = node.shape(0);
      const Shape order = node.choice("mode", {"DCR", "CRD"}) == 0 ? Shape{0, 3, 5, 1, 2, 4}
                                                                   : Shape{0, 1, 3, 5, 2, 4};
      return compute::StridedCopy::transposing(
          node.input_type(0), {x[0], x[1], x[2] / size, size, x[3] / size, size}, order.dims());
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
