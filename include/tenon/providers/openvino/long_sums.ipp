// OpenVINO's CPU device adds a sum's terms one after another, so a long sum drifts.
#pragma once

#include <openvino/core/model.hpp>
#include <openvino/op/util/avg_pool_base.hpp>
#include <tenon/core/error.hpp>

namespace tenon::openvino::detail {

struct LongSum : Error {
  using Error::Error;
};

// Free dimensions count as 1.
inline double known_count(const ov::PartialShape& shape) {
  double count = 1;
  for (const ov::Dimension& size : shape)
    count *= size.is_static() ? static_cast<double>(size.get_length()) : 1;
  return count;
}

inline double terms_in_each_sum(const ov::Node& node) {
  if (const auto* pool = dynamic_cast<const ov::op::util::AvgPoolBase*>(&node))
    return known_count(pool->get_kernel());
  const std::string_view type = node.get_type_name();
  if (type != "MatMul" && type != "ReduceL2" && type != "ReduceMean" && type != "ReduceSum")
    return 0;
  const ov::PartialShape& x = node.get_input_partial_shape(0);
  if (x.rank().is_dynamic() || x.size() == 0) return 0;
  if (type == "MatMul") return known_count({*x.rbegin()});
  return known_count(x) / std::max(known_count(node.get_output_partial_shape(0)), 1.0);
}

inline void refuse_long_sums(const ov::Model& model) {
  constexpr int most_terms = 1 << 15;
  for (const std::shared_ptr<ov::Node>& node : model.get_ops()) {
    if (terms_in_each_sum(*node) > most_terms) {
      throw LongSum{text("OpenVINO's ", node->get_type_name(), " of more than ", most_terms,
                         " terms would drift")};
    }
  }
}

}  // namespace tenon::openvino::detail
