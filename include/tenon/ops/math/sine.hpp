#pragma once

#include <tenon/compute/math/sine.hpp>
#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <bool Cosine>
struct SineOperator : FloatFunction {
  static constexpr auto schema =
      unary_schema(Cosine ? "Cos" : "Sin", opsets(7, newest_opset), float_types);

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : row_{compute::resolve<compute::SineRow<Cosine>, T>(info.cpu())} {
      info.report_variant(compute::vector_name<T>(info.cpu()));
    }

    void run(RunContext& context, In<T> x, Out<T> y) const {
      context.threads().for_ranges(x.size(), 2, [&](Index begin, Index end) {
        row_(x.data() + begin, y.data() + begin, end - begin);
      });
    }

    void pointwise(const T* x, T* y, Index count) const { row_(x, y, count); }

   private:
    compute::RoutinePointer<compute::SineRow<Cosine>, T> row_;
  };
};

}  // namespace detail

struct Sin : detail::SineOperator<false> {};
struct Cos : detail::SineOperator<true> {};

}  // namespace tenon::ops::inline TENON_ABI
