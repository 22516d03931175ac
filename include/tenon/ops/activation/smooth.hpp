// The activations that `math.activations` governs. compute/activations.hpp states their errors.
#pragma once

#include <tenon/compute/activations.hpp>
#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// `Function` is templated on the accuracy, and has no state.
template <class T, class Pinned>
class ActivationKernel {
 public:
  void run(RunContext& context, In<T> x, Out<T> y) const {
    map_(context.threads(), x.data(), y.data(), x.size());
  }

  void pointwise(const T* x, T* y, Index count) const { map_(x, y, count); }

 protected:
  template <template <Activations> class Function>
  void choose(const KernelInfo& info) {
    info.report_variant(compute::vector_name<T>(info.cpu()));
    if constexpr (std::same_as<T, float>) {
      info.report_variant(info.config().as_text(options::activations));
      Pinned::template select<options::activations>(info.config(), [&](auto mode) {
        map_ = {info.cpu(), Function<mode()>{}};
      });
    } else {
      map_ = {info.cpu(), Function<Activations::exact>{}};
    }
  }

 private:
  compute::Map<T> map_;
};

template <class T, class Pinned, template <Activations> class Function>
struct OneActivationKernel : ActivationKernel<T, Pinned> {
  explicit OneActivationKernel(const KernelInfo& info) { this->template choose<Function>(info); }
};

}  // namespace detail

struct Sigmoid : FloatFunction {
  static constexpr auto schema = unary_schema("Sigmoid", opsets(6, newest_opset), float_types);

  template <Activations Mode>
  struct Function {
    auto operator()(auto x) const { return compute::sigmoid<Mode>(x); }
  };
  template <class T, class Pinned>
  using Kernel = detail::OneActivationKernel<T, Pinned, Function>;
};

struct Tanh : FloatFunction {
  static constexpr auto schema = unary_schema("Tanh", opsets(6, newest_opset), float_types);

  template <Activations Mode>
  struct Function {
    auto operator()(auto x) const { return compute::tanh<Mode>(x); }
  };
  template <class T, class Pinned>
  using Kernel = detail::OneActivationKernel<T, Pinned, Function>;
};

struct Erf : FloatFunction {
  static constexpr auto schema =
      unary_schema("Erf", opsets(9, newest_opset), numeric_types, Trait::widens);

  template <Activations Mode>
  struct Function {
    auto operator()(auto x) const { return compute::erf<Mode>(x); }
  };
  template <class T, class Pinned>
  using Kernel = detail::OneActivationKernel<T, Pinned, Function>;
};

struct Softplus : FloatFunction {
  static constexpr auto schema = unary_schema("Softplus", opsets(1, newest_opset), float_types);

  template <Activations Mode>
  struct Function {
    auto operator()(auto x) const { return compute::softplus<Mode>(x); }
  };
  template <class T, class Pinned>
  using Kernel = detail::OneActivationKernel<T, Pinned, Function>;
};

struct Gelu : FloatFunction {
  static constexpr auto schema = unary_schema("Gelu", opsets(20, newest_opset), float_types,
                                              attribute<std::string_view>("approximate"));

  template <class T, class Pinned>
  struct Kernel : detail::ActivationKernel<T, Pinned> {
    explicit Kernel(const KernelInfo& info) {
      if (info.choice("approximate", {"none", "tanh"}) == 0) {
        this->template choose<compute::Gelu>(info);
      } else {
        this->template choose<compute::GeluTanh>(info);
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
