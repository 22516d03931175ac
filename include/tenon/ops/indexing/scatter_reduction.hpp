#pragma once

#include <tenon/compute/math/functors.hpp>
#include <tenon/compute/plain_loop.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Combines an update with the existing element, as the attribute `reduction` says.
class ScatterReduction {
 public:
  explicit ScatterReduction(const KernelInfo& info)
      : type_{info.input_type(0)},
        kind_{static_cast<Kind>(
            info.lenient().choice("reduction", {"none", "add", "mul", "max", "min"}))} {
    if (kind_ != Kind::none && !with_number_type(type_, [&]<class T>(T) { combine_ = combine<T>; }))
      fail("a reduction needs real numbers, found ", type_);
  }

  void operator()(const void* updates, void* to, Index count) const {
    if (kind_ == Kind::none) return copy_elements(type_, updates, to, count);
    if (kind_ == Kind::add && type_ == type_of<float>) {
      return compute::for_each_independent<4>(count, [=](Index i) {
        static_cast<float*>(to)[i] += static_cast<const float*>(updates)[i];
      });
    }
    combine_(kind_, updates, to, count);
  }

 private:
  enum class Kind : std::uint8_t { none, add, mul, max, min };

  template <class T>
  static void combine(Kind kind, const void* updates, void* to, Index count) {
    using Wide = std::conditional_t<HalfFloat<T> || std::same_as<T, bool>, float, T>;
    for (Index i = 0; i < count; ++i) {
      T& element = static_cast<T*>(to)[i];
      const compute::Scalar<Wide> a = static_cast<Wide>(element);
      const compute::Scalar<Wide> b = static_cast<Wide>(static_cast<const T*>(updates)[i]);
      const auto result = kind == Kind::add   ? a + b
                          : kind == Kind::mul ? a * b
                          : kind == Kind::max ? compute::Maximum{}(a, b)
                                              : compute::Minimum{}(a, b);
      element = ConvertTo<T>{}(result.value);
    }
  }

  DataType type_;
  Kind kind_;
  void (*combine_)(Kind, const void*, void*, Index) = nullptr;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
