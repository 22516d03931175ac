// One linear layer of each expert. The weights are [experts, columns, depth], and keep their bits.
#pragma once

#include <tenon/compute/quantized/nbits_gemm.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// The input positions of one layer's tensors. Only quantised weights have scales.
struct ExpertInputs {
  std::string_view name;
  Index weights;
  Index bias;
  Index scales = -1;
  Index zeros = -1;
};

struct ExpertArguments {
  OptionalIn<Any> weights;
  OptionalIn<float> bias;
  OptionalIn<float> scales{};
  OptionalIn<std::uint8_t> zeros{};
};

struct ExpertSizes {
  // `shape_of` gives an input's shape.
  ExpertSizes(const NodeView& node, const ExpertInputs& inputs,
              FunctionRef<Shape(Index)> shape_of) {
    const auto name = [&](const char* part) { return text(inputs.name, part); };
    const Shape weights = shape_of(inputs.weights);
    if (weights.rank() != 3 || weights.count() == 0)
      fail(name("_experts_weights"), " must have rank 3 and some elements, found shape ", weights);
    experts = weights[0];
    columns = weights[1];
    depth = weights[2];
    if (inputs.scales < 0) return;
    bits = node.attribute<Index>(name("_expert_weight_bits"),
                                 node.attribute<Index>("expert_weight_bits", 4));
    if (bits != 2 && bits != 4 && bits != 8)
      fail("the experts' weights must have 2, 4 or 8 bits, found ", bits);
    depth = checked_multiply(depth, 8 / bits);
    if (!node.has_input(inputs.scales)) fail(name("_scales"), " is missing");
    const Shape scales = shape_of(inputs.scales);
    has_blocks = scales.rank() == 3;
    blocks = has_blocks ? std::max<Index>(scales[2], 1) : 1;
    const auto stated = node.attribute<Index>("block_size");
    if (has_blocks && stated > 0 && divide_up(depth, stated) != blocks)
      fail(name("_scales"), " of shape ", scales, " do not suit a block_size of ", stated);
    block = blocks == 1 ? round_up(depth, 16) : stated > 0 ? stated : depth / blocks;
    if (scales != (has_blocks ? Shape{experts, columns, blocks} : Shape{experts, columns}) ||
        block == 0 || block % 16 != 0 || divide_up(depth, block) != blocks)
      fail(name("_scales"), " of shape ", scales, " do not suit weights of shape ", weights,
           ", in blocks of a multiple of 16");
    Shape zeros = scales;
    zeros[zeros.rank() - 1] = divide_up(scales.back(), 8 / bits);
    if (node.has_input(inputs.zeros) && shape_of(inputs.zeros) != zeros)
      expect_shape(name("_zero_points"), shape_of(inputs.zeros), zeros);
  }

  ExpertSizes(const ShapedNode& node, const ExpertInputs& inputs)
      : ExpertSizes{node, inputs, [&](Index i) { return node.shape(i); }} {}

  Index experts;
  Index columns;
  Index depth;
  Index bits = 0;  // 0 for float weights
  bool has_blocks = false;
  Index blocks = 1;
  Index block = 0;  // the last one may be shorter
};

// A way to multiply by one expert's weights.
class ExpertProduct {
 public:
  ExpertProduct(const NodeView& node, const Cpu& cpu, const ExpertInputs& inputs,
                const ExpertSizes& sizes, ElementType scale_type = ElementType::float32)
      : sizes_{sizes} {
    const DataType type = node.input_type(inputs.weights);
    if (sizes.bits == 0) {
      floats_ =
          type == type_of<float> ? compute::Gemm::fp32(cpu) : compute::Gemm::widening(cpu, type);
      return;
    }
    const compute::NBitsShape shape{sizes.depth,
                                    sizes.columns,
                                    sizes.block,
                                    node.has_input(inputs.zeros),
                                    static_cast<int>(sizes.bits),
                                    scale_type};
    codes_.emplace(cpu, shape, sizes.has_blocks && node.attribute<Index>("accuracy_level") == 4);
  }

  const ExpertSizes& sizes() const { return sizes_; }
  std::string_view name() const { return codes_ ? codes_->name() : floats_.name(); }
  Index packed_bytes() const {
    return codes_ ? codes_->packed_bytes() : floats_.packed_bytes(sizes_.depth, sizes_.columns);
  }
  Index scratch_floats(Index rows, int threads) const {
    return codes_ ? codes_->scratch_floats(rows, threads) : 0;
  }

  void pack(const ExpertArguments& given, Index expert, std::byte* packed) const {
    const Index columns = sizes_.columns;
    const Index row = given.weights->shape()[2];
    const std::byte* weights = given.weights->at(expert * columns * row);
    const auto matrix = [&]<class T>(const T* data) {
      return compute::Matrix<T>{data, columns, row}.transposed();
    };
    if (given.weights->type() == type_of<float>)
      return floats_.pack({}, matrix(reinterpret_cast<const float*>(weights)), packed);
    if (!codes_)
      return floats_.pack_halves(matrix(reinterpret_cast<const std::uint16_t*>(weights)), packed);
    const auto zero = [&](Index column, Index block) {
      const Index line = given.zeros->shape().back() * (8 / sizes_.bits);
      const Index at =
          sizes_.has_blocks ? (expert * columns + column) * line + block : expert * line + column;
      return static_cast<float>(read_code(given.zeros->data(), static_cast<int>(sizes_.bits), at));
    };
    codes_->pack(reinterpret_cast<const std::uint8_t*>(weights), row,
                 given.scales->data() + expert * columns * sizes_.blocks, zero, packed);
  }

  void multiply(const Threads& threads, const float* a, Index rows, const std::byte* packed,
                const float* bias, float* y, float* scratch) const {
    if (codes_) return codes_->multiply(threads, a, rows, packed, bias, y, scratch);
    floats_.multiply(threads, compute::Matrix<float>{a, rows, sizes_.depth}, packed,
                     {y, sizes_.columns, sizes_.columns, {.bias = bias}});
  }

 private:
  ExpertSizes sizes_;
  compute::Gemm floats_;
  std::optional<compute::NBitsGemm> codes_;
};

// Constant weights are packed once. Others are packed at each use.
class ExpertLayer {
 public:
  struct Plan {
    ExpertProduct product;
    Scratch<std::byte> packed;
    Scratch<float> scratch;
  };

  ExpertLayer(const KernelInfo& info, const ExpertInputs& inputs)
      : cpu_{info.cpu()}, inputs_{inputs} {
    const ExpertArguments given{info.constant<Any>(inputs.weights),
                                {},
                                info.constant<float>(inputs.scales),
                                info.constant<std::uint8_t>(inputs.zeros)};
    if (!given.weights || (info.has_input(inputs.scales) && !given.scales) ||
        (info.has_input(inputs.zeros) && !given.zeros))
      return;
    const ExpertSizes sizes{info, inputs, [&](Index i) { return info.constant<Any>(i)->shape(); }};
    product_.emplace(info, cpu_, inputs, sizes,
                     given.scales ? compute::NBitsGemm::scale_type_for(
                                        {given.scales->begin(), given.scales->end()})
                                  : ElementType::float32);
    const Index bytes = product_->packed_bytes();
    packed_ = Buffer{checked_multiply(sizes.experts, bytes)};
    for (Index expert = 0; expert < sizes.experts; ++expert) {
      throw_if_cancelled();
      product_->pack(given, expert, packed_.data() + expert * bytes);
    }
    for (const Index input : {inputs.weights, inputs.scales, inputs.zeros}) info.release(input);
  }

  // Empty unless the weights are packed.
  std::string_view name() const { return product_ ? product_->name() : ""; }

  Plan plan(PlanContext& node, Index rows) const {
    const ExpertProduct product =
        product_ ? *product_ : ExpertProduct{node, cpu_, inputs_, {node, inputs_}};
    return {product, node.scratch<std::byte>(product_ ? 0 : product.packed_bytes()),
            node.scratch<float>(product.scratch_floats(rows, node.threads()))};
  }

  void multiply(RunContext& context, const Plan& plan, const ExpertArguments& given, Index expert,
                const float* a, Index rows, float* y) const {
    const ExpertProduct& product = plan.product;
    std::byte* packed =
        product_ ? packed_.data() + expert * product.packed_bytes() : context.scratch(plan.packed);
    if (!product_) product.pack(given, expert, packed);
    product.multiply(context.threads(), a, rows, packed,
                     given.bias ? given.bias->data() + expert * product.sizes().columns : nullptr,
                     y, context.scratch(plan.scratch));
  }

 private:
  Cpu cpu_;
  ExpertInputs inputs_;
  std::optional<ExpertProduct> product_;
  Buffer packed_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
