#pragma once

#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

// The distance from each row of A to each row of B. skl2onnx writes it for nearest neighbours.
struct MsCDist {
  static constexpr auto schema =
      detail::ms_schema("CDist", input("A", "T"), input("B", "T"), output("C", "T"),
                        attribute<std::string_view>("metric"));
  static constexpr auto built_for = kernel_types(native_float_types);

  static void shape(ShapeContext& node) {
    expect_rank("A", node.shape(0), 2);
    expect_rank("B", node.shape(1), 2);
    expect_shape("B", node.shape(1), {node.shape(1)[0], node.shape(0)[1]});
    node.set_output(0, {node.shape(0)[0], node.shape(1)[0]});
  }

  // Sums the squared differences directly. A matrix product would be faster, but cancellation would
  // lose the digits of the nearest pairs, which matter most.
  template <class T>
  struct Kernel {
    static bool plan(PlanContext& node) {
      return node.choice("metric", {"sqeuclidean", "euclidean"}) == 1;
    }

    static void run(RunContext& context, bool takes_root, In<T> a, In<T> b, Out<T> c) {
      const Index depth = a.shape()[1];
      const Index columns = b.shape()[0];
      context.threads().for_ranges(c.size(), depth + 1, [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i) {
          const T* left = a.data() + i / columns * depth;
          const T* right = b.data() + i % columns * depth;
          double sum = 0;
          for (Index k = 0; k < depth; ++k) sum += (left[k] - right[k]) * (left[k] - right[k]);
          c[i] = static_cast<T>(takes_root ? std::sqrt(sum) : sum);
        }
      });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
