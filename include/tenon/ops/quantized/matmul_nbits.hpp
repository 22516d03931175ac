#pragma once

#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/quantized/nbits_gemm.hpp>
#include <tenon/ops/quantized/block_weights.hpp>

namespace tenon::ops::inline TENON_ABI {

// A product with weights of 2, 4 or 8 bits. They stay quantized in memory, unless there is a
// `g_idx`. An `accuracy_level` of 4 allows A to be quantized to bytes.
struct MatMulNBits {
  static constexpr auto schema = tenon::schema(
      "MatMulNBits", opsets(1, 1), domain(detail::microsoft_domain), input("A", "T1"),
      input<std::uint8_t>("B"), input("scales", "T1"), input("zero_points", "T3", Arg::optional),
      input<std::int32_t>("g_idx", Arg::optional), input("bias", "T1", Arg::optional),
      output("Y", "T1"), constraint("T1", float_types),
      constraint("T3", float_types | types<std::uint8_t>), required_attribute<Index>("K"),
      required_attribute<Index>("N"), required_attribute<Index>("block_size"),
      attribute<Index>("bits"), attribute<Index>("accuracy_level"),
      attribute<Index>("weight_prepacked"));
  static constexpr auto built_for = kernel_types(types<float>, erased(types<float, std::uint8_t>));

  static int bits_of(const NodeView& node) {
    const auto bits = node.attribute<Index>("bits", 4);
    if (bits != 2 && bits != 4 && bits != 8)
      fail("attribute 'bits' must be 2, 4 or 8, found ", bits);
    return static_cast<int>(bits);
  }

  static compute::NBitsShape weights_shape(const NodeView& node) {
    detail::refuse_attribute(node, "weight_prepacked");
    const compute::NBitsShape shape{node.attribute<Index>("K"), node.attribute<Index>("N"),
                                    node.attribute<Index>("block_size"), node.has_input(3),
                                    bits_of(node)};
    if (shape.block < 16 || shape.block > 65536 || (shape.block & (shape.block - 1)) != 0)
      fail("attribute 'block_size' must be a power of two from 16 to 65536, found ", shape.block);
    if (shape.depth < 1 || shape.columns < 1)
      fail("attributes 'K' and 'N' must be positive, found ", shape.depth, " and ", shape.columns);
    return shape;
  }

  // Checks only the element count of B, scales, zero_points or g_idx, since their shapes vary.
  static void expect_size(const NodeView& node, Index input, const Shape& found) {
    const compute::NBitsShape shape = weights_shape(node);
    const Index per_byte = node.input_type(input) == type_of<std::uint8_t> ? 8 / bits_of(node) : 1;
    const Index each =
        divide_up(checked_multiply(shape.blocks(), input == 1 ? shape.block : 1), per_byte);
    const Index expected = input == 4 ? shape.depth : checked_multiply(shape.columns, each);
    // g_idx may be padded to whole blocks.
    if (input == 4 ? found.count() < expected : found.count() != expected)
      fail(schema.view().inputs[input].name, " must have ", expected, " elements, found shape ",
           found);
  }

  static void shape(ShapeContext& node) {
    const compute::NBitsShape shape = weights_shape(node);
    Shape y = node.symbolic_shape(0);
    if (y.rank() == 0 || (y.back() != shape.depth && !is_symbol(y.back())))
      fail("the last dimension of A must be ", shape.depth, ", found shape ", y);
    for (Index input = 1; input <= 4; ++input) {
      if (node.has_input(input)) expect_size(node, input, node.shape(input));
    }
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
        : shape_{weights_shape(info)}, floats_{compute::Gemm::fp32(info.cpu())} {
      const OptionalIn<std::uint8_t> b = info.constant<std::uint8_t>(1);
      const OptionalIn<float> scales = info.constant<float>(2);
      const OptionalIn<Any> zeros = info.constant<Any>(3);
      const OptionalIn<std::int32_t> groups = info.constant<std::int32_t>(4);
      const bool are_constant =
          b && scales && (zeros || !shape_.has_zeros) && (groups || !info.has_input(4));
      if (are_constant)
        shape_.scale_type = compute::NBitsGemm::scale_type_for({scales->begin(), scales->end()});
      if (!info.has_input(4))
        codes_.emplace(info.cpu(), shape_, info.attribute<Index>("accuracy_level") == 4);
      info.report_variant(text(info.cpu().isa, " ", codes_ ? codes_->name() : floats_.name()));
      if (!are_constant) return;
      expect_size(info, 1, b->shape());
      expect_size(info, 2, scales->shape());
      if (zeros) expect_size(info, 3, zeros->shape());
      if (groups) expect_size(info, 4, groups->shape());
      packed_ = Buffer{packed_bytes()};
      std::vector<float> spare(spare_floats());
      pack({shape_.bits, shape_.columns, *b, *scales, zeros}, groups, spare.data(), packed_.data());
      info.report_variant("packed");
      for (const Index input : {1, 2, 3, 4}) info.release(input);
    }

    Plan plan(PlanContext& node) const {
      node.report_depth(shape_.depth);
      const bool packs = packed_.size() == 0;
      const Index rows = node.shape(0).count() / shape_.depth;
      return {node.scratch<float>(codes_  ? codes_->scratch_floats(rows, node.threads())
                                  : packs ? spare_floats()
                                          : 0),
              node.scratch<std::byte>(packs ? packed_bytes() : 0)};
    }

    void run(RunContext& context, const Plan& plan, In<T1> a, In<std::uint8_t> b, In<T1> scales,
             OptionalIn<T3> zeros, OptionalIn<std::int32_t> groups, OptionalIn<T1> bias,
             Out<T1> y) const {
      std::byte* packed = packed_.size() > 0 ? packed_.data() : context.scratch(plan.packed);
      float* scratch = context.scratch(plan.scratch);
      if (packed_.size() == 0)
        pack({shape_.bits, shape_.columns, b, scales, zeros}, groups, scratch, packed);
      const Index rows = a.size() / shape_.depth;
      if (codes_)
        return codes_->multiply(context.threads(), a.data(), rows, packed, data_or_null(bias),
                                y.data(), scratch);
      floats_.multiply(context.threads(), compute::Matrix<float>{a.data(), rows, shape_.depth},
                       packed,
                       {y.data(), shape_.columns, shape_.columns, {.bias = data_or_null(bias)}});
    }

   private:
    Index packed_bytes() const {
      return codes_ ? codes_->packed_bytes()
                    : compute::Gemm::most_packed_bytes(shape_.depth, shape_.columns);
    }
    Index spare_floats() const {
      return codes_ ? 0 : checked_multiply(shape_.depth, shape_.columns);
    }

    void pack(const detail::BlockWeights& weights, const OptionalIn<std::int32_t>& groups,
              float* spare, std::byte* packed) const {
      const auto zero = [&](Index column, Index block) { return weights.zero(column, block); };
      if (codes_)
        return codes_->pack(weights.codes.data(), weights.codes.size() / shape_.columns,
                            weights.scales.data(), zero, packed);
      weights.unpack(shape_.depth, groups, spare);
      floats_.pack({}, compute::Matrix<float>{spare, shape_.columns, shape_.depth}.transposed(),
                   packed);
    }

    compute::NBitsShape shape_;
    std::optional<compute::NBitsGemm> codes_;
    compute::Gemm floats_;
    Buffer packed_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
