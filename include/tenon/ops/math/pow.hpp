#pragma once

#include <functional>
#include <tenon/core/convert.hpp>
#include <tenon/ops/common/vector_kernels.hpp>
#include <utility>

namespace tenon::ops::inline TENON_ABI {

struct Pow {
  static constexpr auto schema =
      tenon::schema("Pow", opsets(7, newest_opset), input("X", "T", Arg::reusable),
                    input("Y", "T1"), output("Z", "T"), constraint("T", float_types | index_types),
                    constraint("T1", numeric_types), Trait::elementwise, Trait::widens);
  static constexpr auto shape = broadcast_inputs;
  static constexpr auto built_for =
      kernel_types(native_float_types | index_types,
                   native_float_types | index_types | types<std::uint32_t, std::uint64_t>);

  struct Power {
    template <class T, class Exponent>
    T operator()(T base, Exponent exponent) const {
      if constexpr (std::integral<T> && std::integral<Exponent>) {
        if (std::cmp_less(exponent, 0) && base != 1 && base != -1) return 0;
        compute::Scalar<T> result = 1;
        compute::Scalar<T> square = base;
        for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0;
             bits /= 2, square = square * square) {
          if (bits % 2 == 1) result = result * square;
        }
        return result.value;
      } else {
        return ConvertTo<T>{}(std::pow(base, exponent));
      }
    }
  };

  template <class T, class Exponent>
  class Kernel : public Broadcasting {
   public:
    explicit Kernel(const KernelInfo& info)
        : multiply_{compute::resolve<compute::ZipRow<std::multiplies<>>, T>(info.cpu())} {}

    void run(RunContext& context, const compute::StridedWalk& walk, In<T> x, In<Exponent> y,
             Out<T> z) const {
      // Exporters spell a variance with Pow(x, 2).
      if (y.size() == 1 && y[0] == 2) {
        context.threads().for_ranges(z.size(), 1, [&](Index begin, Index end) {
          multiply_(x.data() + begin, 1, x.data() + begin, 1, z.data() + begin, end - begin);
        });
      } else {
        compute::zip(context.threads(), walk, zip_scalars<Power, T, Exponent, T>, x.data(),
                     y.data(), z.data());
      }
    }

   private:
    compute::ZipPointer<T> multiply_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
