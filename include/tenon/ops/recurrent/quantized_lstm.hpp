#pragma once

#include <tenon/compute/quantized/integer_gemm.hpp>
#include <tenon/ops/quantized/dynamic_quantize_linear.hpp>
#include <tenon/ops/recurrent/lstm.hpp>

namespace tenon::ops::inline TENON_ABI {

// An LSTM whose weights are bytes, stored transposed. The inputs are quantised once, and the state
// at every step. As in ONNX Runtime, `clip` leaves the cell state alone.
struct MsDynamicQuantizeLSTM {
  static constexpr Arg if_any = Arg::optional;
  static constexpr auto schema = tenon::schema(
      "DynamicQuantizeLSTM", opsets(1, 1), domain(detail::microsoft_domain), input<float>("X"),
      input("W", "T"), input("R", "T"), input<float>("B", if_any),
      input<std::int32_t>("sequence_lens", if_any), input<float>("initial_h", if_any),
      input<float>("initial_c", if_any), input<float>("P", if_any), input<float>("W_scale"),
      input("W_zero_point", "T"), input<float>("R_scale"), input("R_zero_point", "T"),
      output<float>("Y", if_any), output<float>("Y_h", if_any), output<float>("Y_c", if_any),
      constraint("T", detail::byte_types), attribute<Floats>("activation_alpha"),
      attribute<Floats>("activation_beta"), attribute<Strings>("activations"),
      attribute<float>("clip"), attribute<std::string_view>("direction"),
      attribute<Index>("hidden_size"), attribute<bool>("input_forget"));
  static constexpr auto built_for = kernel_types(erased(detail::byte_types));

  static void shape(ShapeContext& node) {
    LSTM::shape(node);
    const detail::RecurrentSizes sizes{node, 4};
    for (Index i = 8; i < 12; ++i) {
      if (node.shape(i).count() != sizes.directions)
        expect_shape(schema.view().inputs[i].name, node.shape(i), {sizes.directions, sizes.width});
    }
  }

  static Workload workload() {
    Workload workload = LSTM::workload();
    workload.inputs = {workload.inputs[0], Workload::weights({1, 80, 1024}),
                       Workload::weights({1, 256, 1024})};
    workload.inputs.resize(8);
    workload.inputs.resize(12, Workload::weights({1}));
    return workload;
  }

  template <class T, class Pinned>
  class Kernel : LSTM::Kernel<float, Pinned> {
    using Cells = LSTM::Kernel<float, Pinned>;
    using Product = detail::RecurrentLayer::Product;

   public:
    struct Plan {
      detail::RecurrentLayer::Plan layer;
      std::array<Scratch<std::uint8_t>, 2> bytes{};  // by lane
      std::array<Scratch<std::byte>, 2> packed{};    // W and R
    };

    explicit Kernel(const KernelInfo& info) : Cells{info}, quantizer_{info}, gemm_{info.cpu()} {
      Cells::leave_unclipped(2);
      info.report_variant(gemm_.name());
      for (const Index which : {0, 1}) {
        const OptionalIn<Any> weights = info.constant<Any>(1 + which);
        if (!weights || weights->shape().rank() != 3 || weights->size() == 0) continue;
        packed_[which] = Buffer{packed_bytes(weights->shape())};
        pack(*weights, packed_[which].data());
        info.release(1 + which);
      }
    }

    Plan plan(PlanContext& node) const {
      Plan plan{Cells::plan(node)};
      const detail::RecurrentSizes& sizes = plan.layer.sizes;
      // The product reads up to three bytes past a row.
      const Index most = std::max(node.shape(0).count(), sizes.batch * sizes.hidden) + 3;
      for (const Index i : {0, 1}) {
        plan.bytes[i] = node.scratch<std::uint8_t>(i == 0 || plan.layer.side_by_side ? most : 0);
        plan.packed[i] =
            node.scratch<std::byte>(packed_[i].size() > 0 ? 0 : packed_bytes(node.shape(1 + i)));
      }
      return plan;
    }

    void run(RunContext& context, const Plan& plan, In<float> x, In<T> w, In<T> r,
             OptionalIn<float> b, OptionalIn<std::int32_t> lengths, OptionalIn<float> initial_h,
             OptionalIn<float> initial_c, OptionalIn<float> peepholes, In<float> w_scale,
             In<T> w_zero, In<float> r_scale, In<T> r_zero, OptionalOut<float> y,
             OptionalOut<float> y_h, OptionalOut<float> y_c) const {
      const detail::RecurrentSizes& sizes = plan.layer.sizes;
      const auto ready = [&](int which, In<Any> weights, In<float> scale, In<Any> zero) {
        std::byte* packed =
            packed_[which].size() > 0 ? packed_[which].data() : context.scratch(plan.packed[which]);
        if (packed_[which].size() == 0) pack(weights, packed);
        return Weights{packed, packed_bytes(weights.shape()) / sizes.directions, scale, zero};
      };
      const std::array weights{ready(0, w, w_scale, w_zero), ready(1, r, r_scale, r_zero)};
      const auto multiply_bytes = [&](const Threads& threads, const Product& product) {
        multiply(threads, product, weights[product.step == Product::of_inputs ? 0 : 1],
                 sizes.directions, context.scratch(plan.bytes[product.lane]));
      };
      const detail::RecurrentLayer::Multiply own{multiply_bytes};
      Cells::run_cells(context, plan.layer,
                       {x.data(), nullptr, nullptr, data_or_null(b), data_or_null(lengths),
                        data_or_null(initial_h), data_or_null(y), data_or_null(y_h),
                        data_or_null(initial_c), data_or_null(y_c), &own},
                       peepholes);
    }

   private:
    struct Weights {
      const std::byte* packed;
      Index direction_bytes;
      In<float> scale;
      In<Any> zero;
    };

    static Index packed_bytes(const Shape& weights) {
      return checked_multiply(weights[0],
                              compute::IntegerGemm::packed_bytes(1, weights[1], weights[2]));
    }

    void pack(In<Any> weights, std::byte* packed) const {
      const Shape& shape = weights.shape();
      for (Index direction = 0; direction < shape[0]; ++direction) {
        gemm_.pack(
            {detail::bytes_in(weights) + direction * shape[1] * shape[2], shape[1], shape[2]},
            weights.type() == type_of<std::int8_t>, shape[1],
            packed + direction * (packed_bytes(shape) / shape[0]));
      }
    }

    void multiply(const Threads& threads, const Product& product, const Weights& weights,
                  Index directions, std::uint8_t* bytes) const {
      const compute::Matrix<float>& rows = product.rows;
      const Index count = rows.rows * rows.columns;
      float scale = 0;
      std::uint8_t zero = 0;
      quantizer_.quantize(threads, {rows.data, rows.data + count}, bytes, scale, zero);
      std::fill_n(bytes + count, 3, 0);
      const Index scales = weights.scale.size() / directions;
      const Index zeros = weights.zero.size() / directions;
      const auto locate = [&](Index first, std::span<const std::uint8_t*> starts) {
        for (const std::uint8_t*& start : starts) start = bytes + first++ * rows.columns;
      };
      static constexpr std::array<Index, 1> one_run{0};
      gemm_.multiply(threads, {rows.rows, locate, one_run, rows.columns},
                     weights.packed + product.direction * weights.direction_bytes,
                     {.kind = compute::IntegerOutput::Kind::floats,
                      .data = product.result.data,
                      .columns = product.result.columns,
                      .a = {.scales = &scale, .zeros = &zero},
                      .b = {weights.scale.data() + product.direction * scales, scales > 1 ? 1 : 0,
                            detail::bytes_in(weights.zero) + product.direction * zeros,
                            zeros > 1 ? 1 : 0, weights.zero.type() == type_of<std::int8_t>},
                      .epilogue = product.result.epilogue});
    }

    DynamicQuantizeLinear::Kernel quantizer_;
    compute::IntegerGemm gemm_;
    std::array<Buffer, 2> packed_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
