// Sums and products of quantised bytes.
#pragma once

#include <tenon/compute/movement/strided_walk.hpp>
#include <tenon/ops/quantized/quantization.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// `Function` takes vectors of A and B minus their zero points, and gives C's unsigned bytes.
template <class Op, class Function>
struct QLinearBinary {
  static consteval auto schema_for(std::string_view name) {
    return schema(name, opsets(1, 1), domain(microsoft_domain), input("A", "T", Arg::reusable),
                  input<float>("A_scale"), input("A_zero_point", "T", Arg::optional),
                  input("B", "T", Arg::reusable), input<float>("B_scale"),
                  input("B_zero_point", "T", Arg::optional), input<float>("C_scale"),
                  input("C_zero_point", "T", Arg::optional), output("C", "T"),
                  constraint("T", byte_types), Trait::elementwise);
  }

  static bool accepts(const KernelInfo& info) { return are_single(info, {1, 2, 4, 5, 6, 7}); }

  static void shape(ShapeContext& node) {
    expect_one_or<Op>(node, {1, 2, 4, 5, 6, 7});
    node.set_output(0, broadcast(node.shape(0), node.shape(3)));
  }

  static Workload workload() {
    const Workload::Input one = one_number();
    return {{Workload::usual_shape(), one, one, Workload::usual_shape(), one, one, one, one}};
  }

  // A row of A or B.
  struct Term {
    const std::uint8_t* bytes;
    Index step;
    unsigned zero;
  };

  struct Row {
    template <class V>
    static void run(const Term* terms, const Function* given, unsigned flip, std::uint8_t* y,
                    Index count) {
      if constexpr (!compute::OneLane<V>) {
        const Term a = terms[0];
        const Term b = terms[1];
        const auto function = *given;
        const auto combine = [&](auto are_rows, unsigned top_bit) {
          compute::for_each_vector<V>(count, [&](Index i, auto access) {
            const auto load = [&](const Term& term) {
              const auto bytes = !are_rows && term.step == 0
                                     ? typename V::Bits{} + *term.bytes
                                     : compute::load_bytes(term.bytes + i, access);
              return V::from_integers((bytes ^ top_bit) - term.zero);
            };
            compute::store_bytes(function(load(a), load(b)) ^ top_bit, y + i, access);
          });
        };
        a.step == 1 && b.step == 1 && flip == 0 ? combine(std::true_type{}, 0)
                                                : combine(std::false_type{}, flip);
      }
    }
  };

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : row_{compute::resolve<Row>(info.cpu())} {}

    static compute::StridedWalk plan(PlanContext& node) {
      return compute::StridedWalk::broadcasting(node.output_shape(0), node.shape(0), node.shape(3));
    }

    void run(RunContext& context, const compute::StridedWalk& walk, In<Any> a, In<float> a_scale,
             OptionalIn<Any> a_zero, In<Any> b, In<float> b_scale, OptionalIn<Any> b_zero,
             In<float> c_scale, OptionalIn<Any> c_zero, Out<Any> c) const {
      const auto zero = [&](const OptionalIn<Any>& given) {
        return quantization_of(c.type(), {}, given).zero();
      };
      const Function function{a_scale[0], b_scale[0], quantization_of(c.type(), c_scale, c_zero)};
      walk.for_each_stretch(
          context.threads(), {bytes_in(a), bytes_in(b)},
          [&](const compute::StridedWalk::Stretch& row) {
            const Term terms[]{{row.input<std::uint8_t>(0), walk.step(0), zero(a_zero)},
                               {row.input<std::uint8_t>(1), walk.step(1), zero(b_zero)}};
            row_(terms, &function, zero({}), reinterpret_cast<std::uint8_t*>(c.data()) + row.output,
                 row.length);
          });
    }

   private:
    compute::RoutinePointer<Row> row_;
  };
};

struct ByteSum {
  ByteSum(float a_scale, float b_scale, const compute::Quantization& c)
      : a_factor{a_scale / c.scale()},
        b_factor{b_scale / c.scale()},
        zero{static_cast<float>(c.zero())} {}

  template <class V>
  auto operator()(V a, V b) const {
    return compute::to_bytes<V>(fma(a, a_factor, b * b_factor), zero);
  }

  float a_factor;
  float b_factor;
  float zero;
};

// ONNX Runtime adds the zero point before it rounds, which decides a tie.
struct ByteProduct {
  ByteProduct(float a_scale, float b_scale, const compute::Quantization& c)
      : factor{a_scale * b_scale / c.scale()},
        flip{static_cast<float>(c.flip())},
        zero{static_cast<float>(c.zero()) - flip} {}

  template <class V>
  auto operator()(V a, V b) const {
    return compute::to_bytes<V>(a * b * factor + zero, flip);
  }

  float factor;
  float flip;
  float zero;
};

}  // namespace detail

struct QLinearAdd : detail::QLinearBinary<QLinearAdd, detail::ByteSum> {
  static constexpr auto schema = schema_for("QLinearAdd");
  static constexpr auto fuses = patterns(schema, R"(
      a = shared DequantizeLinear(A, A_scale, A_zero_point);
      b = shared DequantizeLinear(B, B_scale, B_zero_point);
      QuantizeLinear(Add(a, b), C_scale, C_zero_point))");
};

struct QLinearMul : detail::QLinearBinary<QLinearMul, detail::ByteProduct> {
  static constexpr auto schema = schema_for("QLinearMul");

  static constexpr auto fuses = patterns(schema, R"(
      a = shared DequantizeLinear(A, A_scale, A_zero_point);
      b = shared DequantizeLinear(B, B_scale, B_zero_point);
      QuantizeLinear(Mul(a, b), C_scale, C_zero_point))");
};

}  // namespace tenon::ops::inline TENON_ABI
