#pragma once

#include <tenon/compute/eigen_gemm.hpp>
#include <tenon/ops/common/packed_weights.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// NumPy's rule: the last two axes multiply, the others broadcast, and a vector is a row on the left
// and a column on the right.
struct MatMulShapes {
  explicit MatMulShapes(const ShapedNode& node) {
    const Shape& a = node.shape(0);
    const Shape& b = node.shape(1);
    expect_least_rank("A", a, 1);
    expect_least_rank("B", b, 1);
    rows = a.rank() == 1 ? 1 : a[a.rank() - 2];
    depth = a.back();
    columns = b.rank() == 1 ? 1 : b.back();
    if (depth != b[std::max<Index>(b.rank() - 2, 0)])
      fail("cannot multiply shapes ", a, " and ", b, ": the inner dimensions differ");
    const Shape a_batch{a.dims(0, std::max<Index>(a.rank() - 2, 0))};
    const Shape b_batch{b.dims(0, std::max<Index>(b.rank() - 2, 0))};
    batch = broadcast(a_batch, b_batch);
    output = batch;
    if (a.rank() > 1) output.push_back(rows);
    if (b.rank() > 1) output.push_back(columns);
    if (b_batch.count() == 1) {
      // With a single B, all of A's rows make one product.
      rows = checked_multiply(rows, a_batch.count());
      batch = {};
    } else {
      a_strides = broadcast_strides(a_batch, batch);
      b_strides = broadcast_strides(b_batch, batch);
    }
  }

  // Which of an input's matrices a product uses.
  Index matrix(const Shape& strides, Index product) const {
    Index index = 0;
    for (Index axis = batch.rank(); axis-- > 0; product /= batch[axis])
      index += product % batch[axis] * strides[axis];
    return index;
  }

  template <class T, class Multiply>
  void for_each_product(const Threads& threads, const T* a, const T* b, T* y,
                        const Multiply& multiply) const {
    compute::for_each_product(
        threads, batch.count(), rows * depth * columns, [&](Index i, int lane, const Threads& own) {
          const Index which = matrix(b_strides, i);
          multiply(own, lane,
                   compute::Matrix<T>{a + matrix(a_strides, i) * rows * depth, rows, depth}, which,
                   compute::Matrix<T>{offset_or_null(b, which * depth * columns), depth, columns},
                   y + i * rows * columns);
        });
  }

  Index rows;
  Index depth;
  Index columns;
  Shape batch;
  Shape output;
  Shape a_strides;
  Shape b_strides;
};

class FloatMatMul {
 public:
  struct Plan {
    MatMulShapes shapes;
    Index lane_bytes;
    Scratch<std::byte> packed;
  };

  FloatMatMul(const KernelInfo& info, const compute::Gemm& gemm) : weights_{gemm} {
    const OptionalIn<float> b = info.constant<float>(1);
    if (!b || b->shape().rank() == 0 || b->size() == 0) return;
    const Shape& shape = b->shape();
    const Index depth = shape[std::max<Index>(shape.rank() - 2, 0)];
    const Index columns = shape.rank() == 1 ? 1 : shape.back();
    weights_.pack({b->data(), depth, columns}, b->size() / (depth * columns), depth * columns);
    info.report_variant("packed");
    info.release(1);
  }

  Plan plan(PlanContext& node) const {
    const MatMulShapes shapes{node};
    const Index lane_bytes = weights_.scratch_bytes(shapes.depth, shapes.columns);
    const Index lanes = std::min<Index>(node.threads(), shapes.batch.count());
    return {shapes, lane_bytes, node.scratch<std::byte>(checked_multiply(lane_bytes, lanes))};
  }

  void run(RunContext& context, const Plan& plan, In<float> a, In<float> b, Out<float> y) const {
    plan.shapes.for_each_product(
        context.threads(), a.data(), b.data(), y.data(),
        [&](const Threads& threads, int lane, const auto& left, Index which, const auto& right,
            float* product) {
          std::byte* scratch = context.scratch(plan.packed) + lane * plan.lane_bytes;
          weights_.gemm().multiply(threads, left, weights_.get(threads, which, right, scratch),
                                   {product, right.columns});
        });
  }

 private:
  PackedWeights weights_;
};

}  // namespace detail

struct MatMul {
  static constexpr TypeSet wide_integers = index_types | types<std::uint32_t, std::uint64_t>;

  static constexpr auto schema =
      tenon::schema("MatMul", opsets(1, 27), input("A", "T"), input("B", "T"), output("Y", "T"),
                    constraint("T", float_types | wide_integers));
  static constexpr auto built_for = kernel_types(native_float_types | wide_integers);

  static void shape(ShapeContext& node) { node.set_output(0, detail::MatMulShapes{node}.output); }

  static Workload workload() {
    return {{Shape{128, 384}, Workload::weights({384, 1536})}, {}, 2.0 * 128 * 384 * 1536};
  }

  template <class T, class Pinned>
  struct Kernel {
    explicit Kernel(const KernelInfo& info) { report_eigen_product(info); }

    static detail::MatMulShapes plan(PlanContext& node) { return detail::MatMulShapes{node}; }

    void run(RunContext& context, const detail::MatMulShapes& shapes, In<T> a, In<T> b,
             Out<T> y) const {
      using U = typename std::conditional_t<std::integral<T>, std::make_unsigned<T>,
                                            std::type_identity<T>>::type;
      shapes.for_each_product(
          context.threads(), reinterpret_cast<const U*>(a.data()),
          reinterpret_cast<const U*>(b.data()), reinterpret_cast<U*>(y.data()),
          [](const Threads& threads, int, const auto& left, Index, const auto& right, U* product) {
            compute::eigen_multiply(threads, left, right, product);
          });
    }
  };

  template <class Pinned>
  struct Kernel<float, Pinned> : detail::FloatMatMul {
    explicit Kernel(const KernelInfo& info)
        : FloatMatMul{info, choose_gemm<Pinned>(info, info.constant<float>(1).has_value())} {}
  };
};

}  // namespace tenon::ops::inline TENON_ABI
