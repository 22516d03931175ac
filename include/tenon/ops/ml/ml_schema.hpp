// What the operators of ai.onnx.ml share.
#pragma once

#include <tenon/ops/common/lookup.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

inline constexpr TypeSet feature_types = native_float_types | index_types;
inline constexpr TypeSet label_types = types<Index, std::string>;

template <class... Parts>
consteval auto ml_schema(std::string_view name, const Parts&... parts) {
  return schema(name, opsets(1, 5), domain("ai.onnx.ml"), parts...);
}

inline Tensor class_labels(const Attributes& attributes) {
  return needed_list(attributes, {"classlabels_strings", "classlabels_int64s", "classlabels_ints"});
}

inline DataType class_label_type(DataTypes /*inputs*/, const Attributes& attributes) {
  return class_labels(attributes).type();
}

// X is one row of features, or a matrix of them.
inline Index row_count(const Shape& x) {
  if (x.rank() != 1 && x.rank() != 2) fail("X must have rank 1 or 2, found shape ", x);
  return x.rank() == 1 ? 1 : x[0];
}

}  // namespace tenon::ops::inline TENON_ABI::detail
