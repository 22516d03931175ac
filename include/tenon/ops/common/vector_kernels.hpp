// Whole kernels for an elementwise function that is written once for any vector.
#pragma once

#include <tenon/compute/map.hpp>
#include <tenon/compute/math/functors.hpp>
#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {

// A complete kernel for a vectorised elementwise function. `Function` has a `V operator()(V) const`
// for any vector V. To read attributes, it takes a `KernelInfo` in its constructor.
template <class T, class Function>
class UnaryKernel {
 public:
  explicit UnaryKernel(const KernelInfo& info) : UnaryKernel{info, make(info)} {}
  UnaryKernel(const KernelInfo& info, const Function& function) : map_{info.cpu(), function} {
    info.report_variant(compute::vector_name<T>(info.cpu()));
  }

  void run(RunContext& context, In<T> x, Out<T> y) const {
    map_(context.threads(), x.data(), y.data(), x.size());
  }

  void pointwise(const T* x, T* y, Index count) const { map_(x, y, count); }

 private:
  static Function make([[maybe_unused]] const KernelInfo& info) {
    if constexpr (std::is_constructible_v<Function, const KernelInfo&>) {
      return Function{info};
    } else {
      return Function{};
    }
  }

  compute::Map<T> map_;
};

// A complete kernel for a vectorised function of two broadcast inputs. `Function` has a `V
// operator()(V, V) const` for any vector V, and no state.
template <class T, class Function>
class BinaryKernel : public Broadcasting {
 public:
  explicit BinaryKernel(const KernelInfo& info)
      : row_{compute::resolve<compute::ZipRow<Function>, T>(info.cpu())} {
    info.report_variant(compute::vector_name<T>(info.cpu()));
  }

  void run(RunContext& context, const compute::StridedWalk& walk, In<T> a, In<T> b,
           Out<T> c) const {
    compute::zip(context.threads(), walk, row_, a.data(), b.data(), c.data());
  }

 private:
  compute::ZipPointer<T> row_;
};

}  // namespace tenon::ops::inline TENON_ABI
