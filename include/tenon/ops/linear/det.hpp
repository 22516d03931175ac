#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

// By elimination with partial pivoting, in double.
struct Det {
  static constexpr auto schema = tenon::schema("Det", opsets(11, newest_opset), input("X", "T"),
                                               output("Y", "T"), constraint("T", float_types));

  static void shape(ShapeContext& node) {
    const Shape& x = node.shape(0);
    if (x.rank() < 2 || x.back() != x[x.rank() - 2])
      fail("X must be square matrices, found shape ", x);
    node.set_output(0, Shape{x.dims(0, x.rank() - 2)});
  }

  static Workload workload() { return {{Shape{64, 16, 16}}}; }

  struct Kernel {
    static Scratch<double> plan(PlanContext& node) {
      return node.scratch<double>(node.shape(0).back() * node.shape(0).back());
    }

    static void run(RunContext& context, Scratch<double> scratch, In<Any> x, Out<Any> y) {
      const Index n = x.shape().back();
      double* matrix = context.scratch(scratch);
      for (Index item = 0; item < y.size(); ++item) {
        for (Index i = 0; i < n * n; ++i) matrix[i] = x.number(item * n * n + i);
        y.set_number(item, eliminate(matrix, n));
      }
    }

    static double eliminate(double* matrix, Index n) {
      double product = 1;
      const double* end = matrix + n * n;
      for (Index k = 0; k < n; ++k) {
        if (k % 16 == 15) throw_if_cancelled();
        double* row = matrix + k * n;
        double* pivot = row;
        for (double* other = row + n; other != end; other += n)
          pivot = std::fabs(other[k]) > std::fabs(pivot[k]) ? other : pivot;
        if (pivot[k] == 0) return 0;
        if (pivot != row) std::swap_ranges(row, row + n, pivot);
        product *= pivot == row ? row[k] : -row[k];
        for (double* other = row + n; other != end; other += n) {
          const double factor = other[k] / row[k];
          for (Index i = k + 1; i < n; ++i) other[i] -= factor * row[i];
        }
      }
      return product;
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
