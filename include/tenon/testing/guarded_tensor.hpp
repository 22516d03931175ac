// Tensors that end at an unmapped page, so that reading or writing past them faults at once.
#pragma once

#include <tenon/core/tensor.hpp>

namespace tenon::testing {

// Memory that ends at an unmapped page, so that reading or writing past it faults at once.
class GuardedBytes {
 public:
  // The bytes are filled with 0xff, which reads as NaN in floats of 16 bits or more.
  explicit GuardedBytes(Index bytes) {
    const Index usable = round_up(bytes, tenon::detail::page_bytes());
    mapping_ = tenon::detail::map_between_guards(usable);
    if (mapping_ == nullptr) fail(ErrorCode::out_of_memory, "cannot map ", usable, " bytes");
    auto* first = static_cast<std::byte*>(mapping_.get());
    std::memset(first, 0xff, usable);
    data_ = first + usable - bytes;
  }

  std::byte* data() const { return data_; }

  // A writable tensor that shares these bytes.
  Tensor tensor(DataType type, const Shape& shape) const {
    return Tensor::wrap(type, shape, data_, mapping_);
  }

 private:
  std::shared_ptr<void> mapping_;
  std::byte* data_;
};

// A tensor with the type and shape of `model`, in `GuardedBytes`. Strings and containers get
// ordinary memory.
inline Tensor guarded_like(const Tensor& model) {
  if (!model.type().is_plain()) return {model.type(), model.shape()};
  return GuardedBytes{model.bytes()}.tensor(model.type(), model.shape());
}

// A copy of `source` in memory from `guarded_like`.
inline Tensor guarded_copy(const Tensor& source) {
  Tensor copy = guarded_like(source);
  copy_elements(source.type(), source.data(), copy.mutable_data(), source.size());
  return copy;
}

}  // namespace tenon::testing
