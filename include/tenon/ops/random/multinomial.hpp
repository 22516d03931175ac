#pragma once

#include <tenon/ops/random/random_source.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Multinomial {
  static constexpr auto schema =
      tenon::schema("Multinomial", opsets(7, newest_opset), input("input", "T1"),
                    output("output", "T2"), constraint("T1", float_types),
                    constraint("T2", index_types).from_attribute("dtype", type_of<std::int32_t>),
                    attribute<Index>("dtype"), attribute<Index>("sample_size"),
                    attribute<float>("seed"), Trait::random);

  static void shape(ShapeContext& node) {
    expect_rank("input", node.shape(0), 2);
    node.set_output(0, {node.shape(0)[0], node.attribute<Index>("sample_size", 1)});
  }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : source_{info} {}

    static Scratch<double> plan(PlanContext& node) {
      return node.scratch<double>(node.shape(0)[1]);
    }

    void run(RunContext& context, Scratch<double> scratch, In<Any> logits, Out<Any> y) const {
      const detail::RandomSource::Run numbers = source_.next_run();
      const Index classes = logits.shape()[1];
      const Index samples = y.shape()[1];
      double* sums = context.scratch(scratch);
      for (Index row = 0; row < y.shape()[0]; ++row) {
        double greatest = -HUGE_VAL;
        for (Index i = 0; i < classes; ++i)
          greatest = std::max(greatest, sums[i] = logits.number(row * classes + i));
        double total = 0;
        for (Index i = 0; i < classes; ++i) sums[i] = total += std::exp(sums[i] - greatest);
        if (!(total >= 1))
          fail("row ", row, " must have a finite log-probability, and none that is NaN or +inf");
        for (Index i = row * samples; i < (row + 1) * samples; ++i)
          y.set_number(i, static_cast<double>(std::upper_bound(sums, sums + classes - 1,
                                                               numbers.uniform(i) * total) -
                                              sums));
      }
    }

   private:
    detail::RandomSource source_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
