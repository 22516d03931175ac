// An input or an output of a compiled model.
#pragma once

#include <array>
#include <span>
#include <tenon/core/tensor.hpp>

namespace tenon {

// Borrows the elements of a dense tensor whose shape is part of its type. An array of the wrong
// length does not compile, and a vector or a span of the wrong length is refused.
template <ValueType T, Index... Dims>
class FixedView {
  using Plain = Stored<std::remove_const_t<T>>;

 public:
  using Element = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;
  static constexpr std::array<Index, sizeof...(Dims)> shape{Dims...};
  // The number of elements, or of bytes for an element type that C++ does not have.
  static constexpr Index length = divide_up((type_of<T>.bits() * ... * Dims), 8 * sizeof(Plain));
  // An array of the right length to hold the tensor.
  using Array = std::array<Plain, length>;

  template <class Values, class Span = decltype(std::span{std::declval<Values&>()})>
    requires std::ranges::borrowed_range<Values> && std::convertible_to<Span, std::span<Element>> &&
             (Span::extent == std::dynamic_extent || Span::extent == length)
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a view of a view is its copy
  FixedView(Values&& values) : data_{std::data(values)} {
    if (std::ssize(values) != length)
      fail("shape ", Ints{shape}, " needs ", length, " values, found ", std::ssize(values));
  }

  // Views `length` elements at `data`. The caller must make sure that they exist.
  static FixedView at(Element* data) { return std::span<Element>{data, length}; }

  Element* data() const { return data_; }
  Element* begin() const { return data_; }
  Element* end() const { return data_ + length; }
  Element& operator[](Index position) const { return data_[position]; }

 private:
  Element* data_;
};

}  // namespace tenon

// A `FixedView` does not own its elements, so another view may be made from a temporary one.
template <class T, tenon::Index... Dims>
inline constexpr bool std::ranges::enable_borrowed_range<tenon::FixedView<T, Dims...>> = true;
