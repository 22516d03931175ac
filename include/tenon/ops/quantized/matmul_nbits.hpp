#pragma once

#include <tenon/compute/nibble_gemm.hpp>
#include <tenon/ops/quantized/quantization.hpp>

namespace tenon::ops::inline TENON_ABI {

// A product with 4-bit weights. An `accuracy_level` of 4 allows A to be rounded to bytes.
struct MatMulNBits {
  static constexpr auto schema = tenon::schema(
      "MatMulNBits", opsets(1, 1), domain(detail::microsoft_domain), input("A", "T1"),
      input<std::uint8_t>("B"), input("scales", "T1"), input("zero_points", "T3", Arg::optional),
      input<std::int32_t>("g_idx", Arg::optional), input("bias", "T1", Arg::optional),
      output("Y", "T1"), constraint("T1", float_types),
      constraint("T3", float_types | types<std::uint8_t>), required_attribute<Index>("K"),
      required_attribute<Index>("N"), required_attribute<Index>("block_size"),
      attribute<Index>("bits"), attribute<Index>("accuracy_level"));
  static constexpr auto built_for = kernel_types(types<float>, erased(types<float, std::uint8_t>));

  static compute::NibbleShape weights_shape(const NodeView& node) {
    const compute::NibbleShape shape{node.attribute<Index>("K"), node.attribute<Index>("N"),
                                     node.attribute<Index>("block_size"), node.has_input(3)};
    if (const auto bits = node.attribute<Index>("bits", 4); bits != 4)
      fail("attribute 'bits' must be 4, found ", bits);
    if (shape.block < 16 || shape.block > 65536 || (shape.block & (shape.block - 1)) != 0)
      fail("attribute 'block_size' must be a power of two from 16 to 65536, found ", shape.block);
    if (shape.depth < 1 || shape.columns < 1)
      fail("attributes 'K' and 'N' must be positive, found ", shape.depth, " and ", shape.columns);
    if (node.has_input(4)) fail("g_idx is not supported");
    return shape;
  }

  // For B, the scales and the zero points, which files give in several shapes.
  static void expect_size(const NodeView& node, Index input, const Shape& found) {
    const compute::NibbleShape shape = weights_shape(node);
    const bool is_paired = input == 3 && node.input_type(3) == type_of<std::uint8_t>;
    const Index expected = Shape{shape.columns, divide_up(shape.blocks(), is_paired ? 2 : 1),
                                 input == 1 ? shape.block / 2 : 1}
                               .count();
    if (found.count() != expected)
      fail(schema.view().inputs[input].name, " must have ", expected, " elements, found shape ",
           found);
  }

  static void shape(ShapeContext& node) {
    const compute::NibbleShape shape = weights_shape(node);
    Shape y = node.shape(0);
    if (y.rank() == 0 || y.back() != shape.depth)
      fail("the last dimension of A must be ", shape.depth, ", found shape ", y);
    for (Index input = 1; input < (shape.has_zeros ? 4 : 3); ++input)
      expect_size(node, input, node.shape(input));
    if (node.has_input(5)) expect_shape("bias", node.shape(5), {shape.columns});
    y[y.rank() - 1] = shape.columns;
    node.set_output(0, y);
  }

  static Workload workload() {
    return {{Shape{128, 384}, Workload::weights({1536, 12, 16}), Workload::weights({1536, 12})},
            {{"K", 384}, {"N", 1536}, {"block_size", 32}},
            2.0 * 128 * 384 * 1536};
  }

  template <class T1, class T3>
  class Kernel {
   public:
    struct Plan {
      Scratch<float> scratch;
      Scratch<std::byte> packed;
    };

    explicit Kernel(const KernelInfo& info)
        : shape_{weights_shape(info)},
          gemm_{info.cpu(), shape_, info.attribute<Index>("accuracy_level") == 4} {
      info.report_variant(text(info.cpu().isa, " ", gemm_.name()));
      const OptionalIn<std::uint8_t> b = info.constant<std::uint8_t>(1);
      const OptionalIn<float> scales = info.constant<float>(2);
      const OptionalIn<Any> zeros = info.constant<Any>(3);
      if (!b || !scales || (shape_.has_zeros && !zeros)) return;
      expect_size(info, 1, b->shape());
      expect_size(info, 2, scales->shape());
      if (zeros) expect_size(info, 3, zeros->shape());
      packed_ = Buffer{gemm_.packed_bytes()};
      pack(*b, *scales, zeros, packed_.data());
      info.report_variant("packed");
      for (const Index input : {1, 2, 3}) info.release(input);
    }

    Plan plan(PlanContext& node) const {
      return {node.scratch<float>(
                  gemm_.scratch_floats(node.shape(0).count() / shape_.depth, node.threads())),
              node.scratch<std::byte>(packed_.size() > 0 ? 0 : gemm_.packed_bytes())};
    }

    void run(RunContext& context, const Plan& plan, In<T1> a, In<std::uint8_t> b, In<T1> scales,
             OptionalIn<T3> zeros, OptionalIn<std::int32_t> /*g_idx*/, OptionalIn<T1> bias,
             Out<T1> y) const {
      std::byte* packed = packed_.size() > 0 ? packed_.data() : context.scratch(plan.packed);
      if (packed_.size() == 0) pack(b, scales, zeros, packed);
      gemm_.multiply(context.threads(), a.data(), a.size() / shape_.depth, packed,
                     data_or_null(bias), y.data(), context.scratch(plan.scratch));
    }

   private:
    void pack(In<std::uint8_t> b, In<float> scales, const OptionalIn<Any>& zeros,
              std::byte* packed) const {
      const auto zero = [&](Index column, Index block) {
        if (zeros && zeros->type() == type_of<float>)
          return zeros->as<float>()[column * shape_.blocks() + block];
        const unsigned pair =
            zeros ? detail::bytes_in(*zeros)[column * divide_up(shape_.blocks(), 2) + block / 2]
                  : 0x88;
        return static_cast<float>(pair >> (block % 2 * 4) & 0xfU);
      };
      gemm_.pack(b.data(), scales.data(), zero, packed);
    }

    compute::NibbleShape shape_;
    compute::NibbleGemm gemm_;
    Buffer packed_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
