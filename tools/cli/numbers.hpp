// Reading a tensor of any numeric type.
#pragma once

#include <tenon/core/tensor.hpp>
#include <tenon/ops/common/convert.hpp>

namespace tenon::cli {

// Calls `visit` with a value of the type, if that is a float, an integer or bool.
template <class Visit>
bool with_number_type(DataType type, const Visit& visit) {
  const auto offer = [&](auto... values) {
    return ((type == type_of<decltype(values)> && (visit(values), true)) || ...);
  };
  return offer(float{}, double{}, Float16{}, BFloat16{}, bool{}, std::int8_t{}, std::int16_t{},
               std::int32_t{}, std::int64_t{}, std::uint8_t{}, std::uint16_t{}, std::uint32_t{},
               std::uint64_t{});
}

// Empty if the elements are not such numbers.
inline std::vector<double> as_doubles(const Tensor& tensor) {
  std::vector<double> values;
  with_number_type(tensor.type(), [&]<class T>(T) {
    for (const T value : tensor.view<T>()) values.push_back(ops::ConvertTo<double>{}(value));
  });
  return values;
}

}  // namespace tenon::cli
