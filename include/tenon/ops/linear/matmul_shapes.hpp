#pragma once

#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// A dense tensor of rank 2 as a matrix, or as its transpose.
template <class T>
compute::Matrix<T> as_matrix(const T* data, const Shape& shape, bool transposed) {
  const compute::Matrix<T> stored{data, shape[0], shape[1]};
  return transposed ? stored.transposed() : stored;
}

// Where one matrix of a batch starts, given a stride for each of the batch's axes.
inline Index matrix_offset(const Shape& batch, const Shape& strides, Index number) {
  Index offset = 0;
  for (Index axis = batch.rank(); axis-- > 0; number /= batch[axis])
    offset += number % batch[axis] * strides[axis];
  return offset;
}

// NumPy's rule: the last two axes multiply, the others broadcast, and a vector is a row on the left
// and a column on the right.
struct MatMulShapes {
  MatMulShapes(const Shape& a, const Shape& b) : MatMulShapes{a, b, b.strides()} {}

  MatMulShapes(const Shape& a, const Shape& b, const Shape& strides_of_b) {
    expect_least_rank("A", a, 1);
    expect_least_rank("B", b, 1);
    const Index b_axes = std::max<Index>(b.rank() - 2, 0);
    rows = a.rank() == 1 ? 1 : a[a.rank() - 2];
    depth = a.back();
    columns = b.rank() == 1 ? 1 : b.back();
    b_row_stride = strides_of_b[b_axes];
    b_column_stride = b.rank() == 1 ? 1 : strides_of_b.back();
    if (depth != b[b_axes])
      fail("cannot multiply shapes ", a, " and ", b, ": the inner dimensions differ");
    const Shape a_batch{a.dims(0, std::max<Index>(a.rank() - 2, 0))};
    const Shape b_batch{b.dims(0, b_axes)};
    batch = broadcast(a_batch, b_batch);
    output = batch;
    if (a.rank() > 1) output.push_back(rows);
    if (b.rank() > 1) output.push_back(columns);
    if (b_batch.count() == 1) {
      // With a single B, all of A's rows make one product.
      rows = checked_multiply(rows, a_batch.count());
      batch = {};
    } else {
      a_numbers = broadcast_strides(a_batch, batch);
      b_numbers = broadcast_strides(b_batch, batch);
      b_strides = broadcast_strides(b_batch, strides_of_b, batch);
    }
  }

  // One product of the batch, with the indices of its matrices in A and B.
  template <class T>
  struct Product {
    Index number;
    Index a_number;
    Index b_number;
    compute::Matrix<T> a;
    compute::Matrix<T> b;  // with no data, if B was released
  };

  // Calls `multiply(product, lane, threads)`.
  template <class T, class Multiply>
  void for_each_product(const Threads& threads, const T* a, const T* b,
                        const Multiply& multiply) const {
    compute::for_each_product(
        threads, batch.count(), rows * depth * columns, [&](Index i, int lane, const Threads& own) {
          const Index a_number = matrix_offset(batch, a_numbers, i);
          multiply(Product<T>{i,
                              a_number,
                              matrix_offset(batch, b_numbers, i),
                              {a + a_number * rows * depth, rows, depth},
                              {b == nullptr ? b : b + matrix_offset(batch, b_strides, i), depth,
                               columns, b_row_stride, b_column_stride}},
                   lane, own);
        });
  }

  Index rows;
  Index depth;
  Index columns;
  Index b_row_stride;
  Index b_column_stride;
  Shape batch;
  Shape output;
  Shape a_numbers;
  Shape b_numbers;
  Shape b_strides;
};

// The shapes of a product whose B is one matrix, which the attribute `transB` may transpose.
inline MatMulShapes linear_shapes(const ShapedNode& node, Index b_input,
                                  bool transposes_a = false) {
  const Shape& b = node.shape(b_input);
  Shape a = node.shape(0);
  if (transposes_a) std::swap(a[0], a[1]);
  if (!node.lenient().attribute("transB", false)) return {a, b};
  expect_rank("B", b, 2);
  return {a, {b[1], b[0]}, {1, b[1]}};
}

// The shape of the product of a symbolic node's first two inputs.
inline Shape symbolic_product(const ShapedNode& node) {
  const Shape& a = node.symbolic_shape(0);
  Shape b = node.symbolic_shape(1);
  expect_least_rank("A", a, 1);
  expect_least_rank("B", b, 1);
  if (b.rank() == 2 && node.lenient().attribute("transB", false)) std::swap(b[0], b[1]);
  const auto batch = [](const Shape& x) {
    return Shape{x.dims(0, std::max<Index>(x.rank() - 2, 0))};
  };
  Shape y = symbolic_broadcast(batch(a), batch(b));
  if (a.rank() > 1) y.push_back(a[a.rank() - 2]);
  if (b.rank() > 1) y.push_back(b.back());
  return y;
}

// A product with one packed matrix can take its rows a band at a time.
inline std::optional<Reach> rows_reach(const BandContext& node, bool is_packed,
                                       std::initializer_list<Index> inputs) {
  const Index rank = node.output_shape(0).rank();
  if (!is_packed || node.shape(1).rank() != 2 || node.shape(0).rank() != rank ||
      node.axis + 1 >= rank)
    return {};
  return Reach{.inputs = inputs};
}

// The product's output columns if its second input is a constant matrix, and otherwise zero.
inline Index constant_columns(const GraphEditor& graph, const Node& product) {
  const Tensor* b = graph.constant(product.inputs[1]);
  if (b == nullptr || b->shape().rank() != 2) return 0;
  return b->shape()[read_attribute(product.attributes, "transB", false) ? 0 : 1];
}

// The `epilogue` rule of MatMul and Gemm.
inline std::optional<EpilogueInputs> become_fused_matmul(const GraphEditor& graph, Node& product) {
  const Index columns = constant_columns(graph, product);
  const Tensor* bias = graph.constant(product.input(2));
  if (columns == 0 || product.has("beta") || product.has("transA") ||
      (product.input(2) != no_value && (bias == nullptr || bias->shape() != Shape{columns})))
    return {};
  product.set_operator("tenon.FusedMatMul");
  return {{.addend = 3, .bias = 2, .columns = columns}};
}

}  // namespace tenon::ops::inline TENON_ABI::detail
