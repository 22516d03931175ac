// Operators that combine any number of broadcast inputs.
#pragma once

#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto variadic_schema(std::string_view name, TypeSet types, const Parts&... parts) {
  return schema(name, opsets(6, newest_opset), input("data", "T", Arg::variadic),
                output("result", "T"), constraint("T", types), Trait::elementwise, parts...);
}

struct FoldPlanner {
  // One walk for each input after the first, which combines it with the result so far.
  static std::vector<compute::StridedWalk> plan(PlanContext& node) {
    const Shape& output = node.output_shape(0);
    std::vector<compute::StridedWalk> walks;
    for (Index i = 1; i < node.input_count(); ++i) {
      walks.push_back(compute::StridedWalk::broadcasting(output, i == 1 ? node.shape(0) : output,
                                                         node.shape(i)));
    }
    return walks;
  }
};

template <class T, class Function>
class FoldKernel : public FoldPlanner {
 public:
  explicit FoldKernel(const KernelInfo& info)
      : row_{compute::resolve<compute::ZipRow<Function>, T>(info.cpu())} {
    info.report_variant(compute::vector_name<T>(info.cpu()));
  }

  void run(RunContext& context, const std::vector<compute::StridedWalk>& walks,
           Variadic<In<T>> data, Out<T> result) const {
    if (data.size() == 1) std::copy_n(data[0].data(), result.size(), result.data());
    for (Index i = 1; i < data.size(); ++i) {
      context.throw_if_cancelled();
      const T* so_far = i == 1 ? data[0].data() : result.data();
      compute::zip(context.threads(), walks[i - 1], row_, so_far, data[i].data(), result.data());
    }
  }

 private:
  compute::ZipPointer<T> row_;
};

}  // namespace detail

struct Sum {
  static constexpr auto schema = detail::variadic_schema("Sum", float_types, Trait::commutative);
  static constexpr auto shape = broadcast_inputs;
  static constexpr auto built_for = kernel_types(native_float_types);

  template <class T>
  using Kernel = detail::FoldKernel<T, compute::Plus>;
};

struct Mean {
  static constexpr auto schema = detail::variadic_schema("Mean", float_types);

  static void expand(FunctionBuilder& f) {
    const auto sum = f.node("Sum", f.inputs(), {}, 1)[0];
    f.output(0, f("Div", {sum, f.number(static_cast<double>(f.input_count()), sum)}));
  }
};

struct Max {
  static constexpr auto schema = detail::variadic_schema("Max", numeric_types);
  static constexpr auto shape = broadcast_inputs;
  static constexpr auto built_for = kernel_types(native_numeric_types);

  template <class T>
  using Kernel = detail::FoldKernel<T, compute::Maximum>;
};

struct Min {
  static constexpr auto schema = detail::variadic_schema("Min", numeric_types);
  static constexpr auto shape = broadcast_inputs;
  static constexpr auto built_for = kernel_types(native_numeric_types);

  template <class T>
  using Kernel = detail::FoldKernel<T, compute::Minimum>;
};

}  // namespace tenon::ops::inline TENON_ABI
