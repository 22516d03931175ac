// A product of byte matrices, by MatMul's rule, and its weights.
#pragma once

#include <tenon/compute/quantized/integer_gemm.hpp>
#include <tenon/ops/linear/matmul_shapes.hpp>
#include <tenon/ops/quantized/quantization.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Checks scales or zero points that are one for all, one for each of A's rows or B's columns, or
// one for each of those in every matrix.
template <class Op>
void expect_by_line(const ShapedNode& node, std::initializer_list<Index> inputs, Index matrix_input,
                    Index depth_axis) {
  const Shape& matrix = node.shape(matrix_input);
  Shape lines = matrix;
  const Index depth = std::max<Index>(matrix.rank() + depth_axis, 0);
  lines[depth] = 1;
  for (const Index i : inputs) {
    if (node.has_input(i) && node.shape(i) != lines)
      expect_one_or<Op>(node, {i}, lines.count(std::max<Index>(lines.rank() - 2, 0), lines.rank()));
  }
}

class IntegerProduct {
 public:
  struct Plan {
    MatMulShapes shapes;
    Index a_rows;  // of one matrix in A's own shape
    bool transposes_a;
    bool copies_a;  // to transpose it, make it unsigned, or allow reads past its end
    Scratch<std::uint8_t> a;
    Index lane_bytes;
    Scratch<std::byte> packed;
  };

  // A matrix with its scales and zero points.
  struct Factor {
    In<Any> values;
    OptionalIn<float> scale;
    OptionalIn<Any> zero;
  };

  IntegerProduct(const KernelInfo& info, Index b_input) : gemm_{info.cpu()}, b_input_{b_input} {
    const std::optional<Shape> shape = info.fixed_shape(b_input);
    if (const OptionalIn<Any> b = info.constant<Any>(b_input); b && shape && shape->rank() == 2) {
      const auto matrix =
          as_matrix(bytes_in(*b), *shape, info.lenient().attribute("transB", false));
      packed_ = Buffer{compute::IntegerGemm::packed_bytes(1, matrix.rows, matrix.columns)};
      gemm_.pack(matrix, b->type() == type_of<std::int8_t>, matrix.rows, packed_.data());
      info.release(b_input);
    }
    info.report_variant(
        text(info.cpu().isa, " ", gemm_.name(), packed_.size() > 0 ? " packed" : ""));
  }

  Plan plan(PlanContext& node) const {
    const bool transposes_a = node.lenient().attribute("transA", false);
    const MatMulShapes shapes = linear_shapes(node, b_input_, transposes_a);
    const Shape& a = node.shape(0);
    node.report_depth(shapes.depth);
    const bool copies_a =
        transposes_a || node.input_type(0) == type_of<std::int8_t> || shapes.depth % 4 != 0;
    const Index lane_bytes =
        packed_.size() > 0 ? 0
                           : compute::IntegerGemm::packed_bytes(1, shapes.depth, shapes.columns);
    return {shapes,
            a.rank() == 1 ? 1 : a[a.rank() - 2],
            transposes_a,
            copies_a,
            node.scratch<std::uint8_t>(copies_a ? checked_add(a.count(), 3) : 0),
            lane_bytes,
            node.scratch<std::byte>(checked_multiply(
                lane_bytes, std::min<Index>(node.threads(), shapes.batch.count())))};
  }

  // `output` needs only its kind, data, bias, epilogue and Y's quantization. Its integer bias is
  // one row, or with `has_bias_rows` one for each row of A.
  void multiply(RunContext& context, const Plan& plan, const Factor& a, const Factor& b,
                compute::IntegerOutput output, bool has_bias_rows = false) const {
    const MatMulShapes& shapes = plan.shapes;
    output.columns = output.stride = shapes.columns;
    const std::uint8_t* left = bytes_in(a.values);
    if (plan.copies_a) {
      const unsigned flip = a.values.type() == type_of<std::int8_t> ? 0x80 : 0;
      std::uint8_t* copy = context.scratch(plan.a);
      std::fill_n(
          std::transform(left, left + a.values.size(), copy,
                         [flip](unsigned byte) { return static_cast<std::uint8_t>(byte ^ flip); }),
          3, 0);
      for (Index i = 0; plan.transposes_a && i < a.values.size(); ++i)
        copy[i] = left[i % shapes.depth * shapes.rows + i / shapes.depth] ^ flip;
      left = copy;
    }
    // Where A's matrices are merged into one product, per-row scales may restart with each.
    const bool by_row = (a.scale && a.scale->size() > 1) || (a.zero && a.zero->size() > 1);
    const Index stretch = has_bias_rows ? 1 : by_row ? plan.a_rows : shapes.rows;
    shapes.for_each_product(
        context.threads(), left, bytes_in(b.values),
        [&](const auto& product, int lane, const Threads& threads) {
          std::byte* packed = packed_.size() > 0
                                  ? packed_.data()
                                  : context.scratch(plan.packed) + lane * plan.lane_bytes;
          if (packed_.size() == 0)
            gemm_.pack(product.b, b.values.type() == type_of<std::int8_t>, shapes.depth, packed);
          for (Index row = 0; row < shapes.rows; row += stretch) {
            compute::IntegerOutput part = output.from(product.number * shapes.rows + row, 0);
            if (has_bias_rows) part.integer_bias += row * shapes.columns;
            part.a = from_line(a, product.a_number * shapes.rows + row);
            part.b = from_line(b, product.b_number * shapes.columns);
            const auto locate = [&](Index first, std::span<const std::uint8_t*> starts) {
              for (const std::uint8_t*& start : starts)
                start = product.a.data + (row + first++) * shapes.depth;
            };
            static constexpr std::array<Index, 1> one_run{0};
            gemm_.multiply(threads, {stretch, locate, one_run, shapes.depth}, packed, part);
          }
        });
  }

 private:
  static compute::Quantization from_line(const Factor& factor, Index line) {
    compute::Quantization q = quantization_of(factor.values.type(), factor.scale, factor.zero);
    if (factor.scale) q.scales += line % factor.scale->size();
    if (factor.zero) q.zeros += line % factor.zero->size();
    return q;
  }

  compute::IntegerGemm gemm_;
  Index b_input_;
  Buffer packed_;
};

inline constexpr double integer_product_operations = 2.0 * 128 * 384 * 1536;

}  // namespace tenon::ops::inline TENON_ABI::detail
