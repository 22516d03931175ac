// What Loop and Scan share: loop-carried values, and scan outputs.
#pragma once

#include <tenon/ops/common/elements.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

inline void expect_ports(const Subgraph& body, Index inputs, Index outputs) {
  if (body.input_count() != inputs || body.output_count() != outputs)
    fail("body must have ", inputs, " inputs and ", outputs, " outputs, found ", body.input_count(),
         " and ", body.output_count());
}

// The schema lets an optional variadic input be omitted, but a body needs every one of its inputs.
inline void expect_given(const NodeView& node, Index first, Index last) {
  for (Index i = first; i < last; ++i) {
    if (!node.has_input(i)) fail("body needs a value for input ", i, ", found it omitted");
  }
}

// Copies a loop-carried value, reusing the memory of `to`. A body's input may be optional where its
// output is not, so the value is wrapped or unwrapped to match `type`.
inline void carry(const Tensor& value, DataType type, Tensor& to) {
  if (type == value.type().in_optional()) {
    to = Tensor::container(type, {value.clone()});
  } else if (value.type().is_optional() && type == value.type().item() && !value.items().empty()) {
    to = value.items()[0].clone();
  } else {
    if (value.type() != type) fail("a carried value must be ", type, ", found ", value);
    to.reset(type, value.shape());
    copy_elements(type, value.data(), to.mutable_data(), value.size());
  }
}

// Collects one scan output over the iterations, and stacks them.
class Pile {
 public:
  explicit Pile(const Subgraph::Port& port) : item_{port} {}

  void add(const Tensor& value) {
    if (!value.type().is_tensor() || value.type().bits() < 8)
      fail("a scan output must be an unpacked tensor, found ", value);
    if (count_ == 0) item_.shape = value.shape();
    if (value.shape() != item_.shape)
      fail("a scan output has shape ", item_.shape, " in the first turn and ", value.shape(),
           " in turn ", count_);
    const Index used = count_++ * value.size();
    if (value.size() == 0) return;
    if (used + value.size() > elements_.size()) {
      Tensor larger{item_.type, {checked_multiply(2 * count_, value.size())}};
      copy_elements(item_.type, elements_.data(), larger.mutable_data(), used);
      elements_ = std::move(larger);
    }
    copy_elements(item_.type, value.data(),
                  static_cast<std::byte*>(elements_.mutable_data()) + item_.type.bytes(used),
                  value.size());
  }

  // Sets the item's shape for a loop with no iterations. Without it, the declared shape is used.
  void expect_like(const Tensor& value) { item_.shape = value.shape(); }

  void stack(Index axis, bool reversed, Tensor& result) const {
    if (count_ == 0) axis = std::clamp(axis, -item_.shape.rank() - 1, item_.shape.rank());
    result.reset(item_.type, with_axis_inserted(item_.shape, axis, count_));
    if (result.size() == 0) return;
    const Index step = item_.shape.count();
    const StridedView turns{
        with_axis_inserted(item_.shape.strides(), axis, reversed ? -step : step),
        reversed ? (count_ - 1) * step : 0};
    compute::StridedCopy{item_.type, result.shape(), turns}(Threads{}, elements_.data(),
                                                            result.mutable_data());
  }

 private:
  Subgraph::Port item_;
  Index count_ = 0;
  Tensor elements_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
