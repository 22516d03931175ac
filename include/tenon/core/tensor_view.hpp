#pragma once

#include <iterator>
#include <tenon/core/data_type.hpp>
#include <tenon/core/shape.hpp>

namespace tenon {

// A typed view of a dense, row-major tensor in memory that the view does not own.
template <class T>
class TensorView {
 public:
  using Element = T;

  TensorView(T* data, const Shape& shape) : data_{data}, shape_{shape}, size_{shape.count()} {}

  // A writable view converts to a read-only one.
  template <class Mutable>
    requires std::same_as<const Mutable, T> && (!std::is_const_v<Mutable>)
  TensorView(const TensorView<Mutable>& other) : TensorView{other.data(), other.shape()} {}

  T* data() const { return data_; }
  const Shape& shape() const { return shape_; }
  // The number of elements.
  Index size() const { return size_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  // The element at a row-major position, which is not checked.
  T& operator[](Index position) const { return data_[position]; }

 private:
  T* data_;
  Shape shape_;
  Index size_;
};

// Views an array, vector or span as a tensor of the given shape.
template <class Values>
auto view(Values& values, const Shape& shape) {
  if (std::ssize(values) != shape.count()) {
    fail("shape ", shape, " needs ", shape.count(), " values, found ", std::ssize(values));
  }
  return TensorView{std::data(values), shape};
}

// Views an array, vector or span as a tensor of rank 1.
template <class Values>
auto view(Values& values) {
  return view(values, {std::ssize(values)});
}

}  // namespace tenon
