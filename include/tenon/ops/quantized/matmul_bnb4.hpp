#pragma once

#include <tenon/ops/common/packed_weights.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

// A product with bitsandbytes' weights: 4-bit indices into a table of levels, with a scale for each
// block. The kernel dequantizes them to floats.
struct MsMatMulBnb4 {
  static constexpr auto schema = detail::ms_schema(
      "MatMulBnb4", input("A", "T"), input<std::uint8_t>("B"), input("absmax", "T"),
      output("Y", "T"), required_attribute<Index>("K"), required_attribute<Index>("N"),
      required_attribute<Index>("block_size"), required_attribute<Index>("quant_type"),
      attribute<bool>("training_mode"), attribute<bool>("transB"));
  static constexpr auto built_for = kernel_types(types<float>);

  // FP4, and NF4, whose levels are quantiles of the normal distribution.
  static constexpr std::array<std::array<float, 16>, 2> levels{{
      {0, 1 / 192.0F, 2 / 3.0F, 1, 1 / 3.0F, 0.5F, 1 / 6.0F, 0.25F, 0, -1 / 192.0F, -2 / 3.0F, -1,
       -1 / 3.0F, -0.5F, -1 / 6.0F, -0.25F},
      {-1, -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
       0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1},
  }};

  // The weights are stored as [N, K].
  struct Format {
    explicit Format(const NodeView& node)
        : stored{node.attribute<Index>("N"), node.attribute<Index>("K")},
          block{node.attribute<Index>("block_size")},
          table{node.attribute<Index>("quant_type")},
          is_transposed{node.attribute("transB", true)} {
      if (stored.count() < 1 || block < 1)
        fail("attributes 'K', 'N' and 'block_size' must be positive");
      if (table != 0 && table != 1) fail("attribute 'quant_type' must be 0 or 1, found ", table);
    }

    void expect_sizes(const Shape& codes, const Shape& scales) const {
      const Index bytes = divide_up(stored.count(), 2);
      const Index blocks = divide_up(stored.count(), block);
      if (codes.count() != bytes || scales.count() != blocks)
        fail("B and absmax must have ", bytes, " and ", blocks, " elements, found shapes ", codes,
             " and ", scales);
    }

    Index depth() const { return stored[is_transposed ? 1 : 0]; }
    Index columns() const { return stored[is_transposed ? 0 : 1]; }

    // A byte's first code is in its high bits.
    compute::Matrix<float> unpack(In<std::uint8_t> codes, In<float> scales, float* to) const {
      for (Index i = 0; i < stored[0] * stored[1]; ++i)
        to[i] = levels[table][codes[i / 2] >> (i % 2 == 0 ? 4 : 0) & 0xf] * scales[i / block];
      const compute::Matrix<float> matrix{to, stored[0], stored[1]};
      return is_transposed ? matrix.transposed() : matrix;
    }

    Shape stored;
    Index block;
    Index table;
    bool is_transposed;
  };

  static void shape(ShapeContext& node) {
    const Format format{node};
    format.expect_sizes(node.shape(1), node.shape(2));
    Shape y = node.shape(0);
    if (y.rank() == 0 || y.back() != format.depth())
      fail("the last dimension of A must be ", format.depth(), ", found shape ", y);
    y[y.rank() - 1] = format.columns();
    node.set_output(0, y);
  }

  static Workload workload() {
    return {{Shape{128, 384}, Workload::weights({Index{768} * 384}),
             Workload::weights({Index{24} * 384})},
            {{"K", 384}, {"N", 1536}, {"block_size", 64}, {"quant_type", 1}},
            2.0 * 128 * 384 * 1536};
  }

  template <class T>
  class Kernel {
   public:
    struct Plan {
      Scratch<float> unpacked;
      Scratch<std::byte> packed;
    };

    explicit Kernel(const KernelInfo& info)
        : format_{info}, weights_{compute::Gemm::fp32(info.cpu())} {
      info.report_variant(compute::vector_name<T>(info.cpu()));
      const OptionalIn<std::uint8_t> codes = info.constant<std::uint8_t>(1);
      const OptionalIn<float> scales = info.constant<float>(2);
      if (!codes || !scales) return;
      format_.expect_sizes(codes->shape(), scales->shape());
      const Buffer unpacked{checked_multiply(format_.stored.count(), sizeof(float))};
      weights_.pack(format_.unpack(*codes, *scales, unpacked.as<float>()));
      info.report_variant("packed");
      for (const Index input : {1, 2}) info.release(input);
    }

    Plan plan(PlanContext& node) const {
      return {node.scratch<float>(weights_.is_packed() ? 0 : format_.stored.count()),
              node.scratch<std::byte>(weights_.scratch_bytes(format_.depth(), format_.columns()))};
    }

    void run(RunContext& context, const Plan& plan, In<T> a, In<std::uint8_t> codes, In<T> scales,
             Out<T> y) const {
      const auto matrix = weights_.is_packed()
                              ? compute::Matrix<float>{}
                              : format_.unpack(codes, scales, context.scratch(plan.unpacked));
      weights_.gemm().multiply(
          context.threads(),
          compute::Matrix<float>{a.data(), a.size() / format_.depth(), format_.depth()},
          weights_.get(context.threads(), 0, matrix, context.scratch(plan.packed)),
          {y.data(), format_.columns(), format_.columns()});
    }

   private:
    Format format_;
    PackedWeights weights_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
