#pragma once

#include <tenon/ops/fused/matmul.hpp>
#include <tenon/ops/linear/gemm.hpp>
#include <tenon/ops/linear/matmul.hpp>
#include <tenon/providers/kernels/product.hpp>

namespace tenon::device::detail::inline TENON_MODE {

class LinearKernel : public Kernel {
 public:
  explicit LinearKernel(const KernelInfo& info) : multiplier_{info, true}, b_{info} {
    report_epilogue(info);
  }

  static Panels panels(const NodeView& node, const Shape& shape, const Shape& strides) {
    Panels layout = Panels::of_matrices(shape, strides);
    if (node.lenient().attribute("transB", false)) std::swap(layout.depth, layout.columns);
    return layout;
  }

 protected:
  Product product(Commands& commands, const Memory& a, Index rows) const {
    const Panels layout = b_.panels(commands.node());
    return {.a = a,
            .b = b_.memory(commands),
            .y = commands.output(0),
            .rows = rows,
            .depth = layout.depth.size,
            .columns = layout.columns.size,
            .alpha = commands.node().lenient().attribute("alpha", 1.0F)};
  }

  Multiplier multiplier_;
  PackedInput<LinearKernel> b_;
};

struct MatMul : Like<ops::MatMul> {
  struct Kernel : LinearKernel {
    using LinearKernel::LinearKernel;

    Commands plan(PlanContext& node) const {
      Commands commands{node};
      const ops::detail::MatMulShapes shapes{node.shape(0), node.shape(1)};
      Product p = product(commands, commands.input(0), shapes.rows);
      const Shape y_numbers = shapes.batch.strides();
      for (Index axis = 0; axis < shapes.batch.rank(); ++axis) {
        p.batch.add(shapes.batch[axis], {shapes.a_numbers[axis] * p.rows * p.depth,
                                         shapes.b_numbers[axis] * b_.panels(node).matrix_size(),
                                         y_numbers[axis] * p.rows * p.columns});
      }
      multiplier_.launch(commands, p);
      return commands;
    }
  };
};

struct FusedMatMul : Like<ops::FusedMatMul> {
  struct Kernel : LinearKernel {
    using LinearKernel::LinearKernel;

    Commands plan(PlanContext& node) const {
      Commands commands{node};
      const ops::detail::MatMulShapes shapes = ops::detail::linear_shapes(node, 1);
      multiplier_.launch_fused(commands, product(commands, commands.input(0), shapes.rows),
                               shapes.output);
      return commands;
    }
  };
};

struct Gemm : Like<ops::Gemm> {
  struct Kernel : LinearKernel {
    using LinearKernel::LinearKernel;

    Commands plan(PlanContext& node) const {
      Commands commands{node};
      const Shape& y = node.output_shape(0);
      Memory a = commands.input(0);
      if (const Shape& stored = node.shape(0); node.attribute("transA", false)) {
        a = commands.scratch(stored.count());
        copy(commands, stored, {commands.input(0), stored.strides()}, {a, {1, stored[0]}});
      }
      Product p = product(commands, a, y[0]);
      // A beta of zero ignores C, even a NaN.
      const float beta = node.has_input(2) ? node.attribute("beta", 1.0F) : 0;
      const bool is_bias =
          beta == 1 && (node.shape(2) == Shape{y[1]} || node.shape(2) == Shape{1, y[1]});
      if (is_bias) p.bias = commands.input(2);
      multiplier_.launch(commands, p);
      if (beta == 0 || is_bias) return commands;
      const Strided result{p.y, y.strides()};
      map(commands, text("a + b * ", c_float(beta)), y,
          {result, broadcast_to(y, commands.input(2), node.shape(2))}, result);
      return commands;
    }
  };
};

using Linear = OperatorList<MatMul, FusedMatMul, Gemm>;

}  // namespace tenon::device::detail::inline TENON_MODE
