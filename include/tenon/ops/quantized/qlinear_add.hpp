#pragma once

#include <tenon/compute/strided_walk.hpp>
#include <tenon/ops/quantized/quantization.hpp>

namespace tenon::ops::inline TENON_ABI {

struct QLinearAdd {
  static constexpr auto schema =
      tenon::schema("QLinearAdd", opsets(1, 1), domain(detail::microsoft_domain),
                    input("A", "T", Arg::reusable), input<float>("A_scale"),
                    input("A_zero_point", "T", Arg::optional), input("B", "T", Arg::reusable),
                    input<float>("B_scale"), input("B_zero_point", "T", Arg::optional),
                    input<float>("C_scale"), input("C_zero_point", "T", Arg::optional),
                    output("C", "T"), constraint("T", detail::byte_types), Trait::elementwise);
  static constexpr auto fuses = patterns(schema, R"(
      a = shared DequantizeLinear(A, A_scale, A_zero_point);
      b = shared DequantizeLinear(B, B_scale, B_zero_point);
      QuantizeLinear(Add(a, b), C_scale, C_zero_point))");

  static bool accepts(const KernelInfo& info) {
    return detail::are_single(info, {1, 2, 4, 5, 6, 7});
  }

  static void shape(ShapeContext& node) {
    detail::expect_one_or<QLinearAdd>(node, {1, 2, 4, 5, 6, 7});
    node.set_output(0, broadcast(node.shape(0), node.shape(3)));
  }

  static Workload workload() {
    const Workload::Input one = detail::one_number();
    return {{Workload::usual_shape(), one, one, Workload::usual_shape(), one, one, one, one}};
  }

  // A row of A or B, whose scale is in units of C's.
  struct Term {
    const std::uint8_t* bytes;
    Index step;
    unsigned zero;
    float scale;
  };

  struct AddRow {
    template <class V>
    static void run(const Term* terms, unsigned zero, unsigned flip, std::uint8_t* y, Index count) {
      if constexpr (!compute::OneLane<V>) {
        const Term a = terms[0];
        const Term b = terms[1];
        compute::for_each_vector<V>(count, [&](Index i, auto access) {
          const auto load = [&](const Term& term) {
            const auto bytes = term.step == 0 ? typename V::Bits{} + *term.bytes
                                              : compute::detail::load_bytes(term.bytes + i, access);
            return V::from_integers((bytes ^ flip) - term.zero);
          };
          const V sum = fma(load(a), a.scale, load(b) * b.scale);
          compute::detail::store_bytes(
              compute::detail::to_bytes<V>(sum, static_cast<float>(zero)) ^ flip, y + i, access);
        });
      }
    }
  };

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : row_{compute::resolve<AddRow>(info.cpu())} {}

    static compute::StridedWalk plan(PlanContext& node) {
      return compute::StridedWalk::broadcasting(node.output_shape(0), node.shape(0), node.shape(3));
    }

    void run(RunContext& context, const compute::StridedWalk& walk, In<Any> a, In<float> a_scale,
             OptionalIn<Any> a_zero, In<Any> b, In<float> b_scale, OptionalIn<Any> b_zero,
             In<float> c_scale, OptionalIn<Any> c_zero, Out<Any> c) const {
      const auto zero = [&](const OptionalIn<Any>& given) {
        return detail::quantization_of(c.type(), {}, given).zero();
      };
      walk.for_each_row(context.threads(), [&](const compute::StridedWalk::Row& row) {
        const Term terms[]{{detail::bytes_in(a) + row.inputs[0], walk.step(0), zero(a_zero),
                            a_scale[0] / c_scale[0]},
                           {detail::bytes_in(b) + row.inputs[1], walk.step(1), zero(b_zero),
                            b_scale[0] / c_scale[0]}};
        row_(terms, zero(c_zero), zero({}), reinterpret_cast<std::uint8_t*>(c.data()) + row.output,
             row.length);
      });
    }

   private:
    compute::RoutinePointer<AddRow> row_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
