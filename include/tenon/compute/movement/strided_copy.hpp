// Gathers a strided view into a dense array: the work of Transpose, Slice and Expand. It is
// compiled per element size, not per type.
#pragma once

#include <cstring>
#include <tenon/compute/movement/strided_walk.hpp>
#include <tenon/core/data_type.hpp>
#include <tenon/core/strides.hpp>
#include <tenon/core/strings.hpp>

namespace tenon::compute::inline TENON_ABI {

// A copy between two strided views of one shape, planned once. The target is dense by default.
class StridedCopy {
 public:
  StridedCopy() = default;

  StridedCopy(DataType type, const Shape& shape, const StridedView& source)
      : StridedCopy{type, shape, source, StridedView{shape.strides()}} {}

  StridedCopy(DataType type, const Shape& shape, const StridedView& source,
              const StridedView& target);

  // Output axis i is axis `order[i]` of a dense source.
  static StridedCopy transposing(DataType type, const Shape& source, Ints order);

  static StridedCopy broadcasting(DataType type, const Shape& source, const Shape& target) {
    return {type, target, StridedView{broadcast_strides(source, target)}};
  }

  void operator()(const Threads& threads, const void* from, void* to) const;

 private:
  DataType type_;
  Index source_first_ = 0;
  Index target_first_ = 0;
  StridedWalk walk_;
  Index piece_ = 0;  // if not zero, each step of the walk copies this many adjacent elements
};

namespace detail {

// Plain elements of one size, as one type that may alias any of them.
template <int Bytes>
struct [[gnu::may_alias]] Opaque {
  std::array<std::byte, Bytes> bytes;
};

// A string whose copies count toward the memory limit.
struct [[gnu::may_alias]] OpaqueString {
  OpaqueString() = default;
  OpaqueString(const OpaqueString&) = default;
  ~OpaqueString() = default;

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): std::string handles it
  OpaqueString& operator=(const OpaqueString& other) {
    copy_string(other.text, text);
    return *this;
  }

  std::string text;
};

}  // namespace detail

// std::fill_n in blocks of 64 bytes, for the types that `with_element_size` gives. A plain loop
// would store those one element at a time.
template <class T>
void fill_with(const T& value, T* to, Index count) {
  Index done = 0;
  if constexpr (std::is_trivially_copyable_v<T>) {
    constexpr Index block = 64 / sizeof(T);
    if (count >= 2 * block) {
      std::array<T, block> pattern;
      pattern.fill(value);
      for (; done + block <= count; done += block) std::memcpy(to + done, &pattern, sizeof pattern);
    }
  }
  std::fill_n(to + done, count - done, value);
}

// Calls `visit` with a null `T*`, where T is an opaque type that can copy elements of `type`. Types
// narrower than a byte are refused.
template <class Visit>
void with_element_size(DataType type, const Visit& visit) {
  if (!type.is_plain()) return visit(static_cast<detail::OpaqueString*>(nullptr));
  switch (type.bits()) {
    case 8: return visit(static_cast<detail::Opaque<1>*>(nullptr));
    case 16: return visit(static_cast<detail::Opaque<2>*>(nullptr));
    case 32: return visit(static_cast<detail::Opaque<4>*>(nullptr));
    case 64: return visit(static_cast<detail::Opaque<8>*>(nullptr));
    case 128: return visit(static_cast<detail::Opaque<16>*>(nullptr));
    default: fail("elements of ", type, " cannot be moved one by one");
  }
}

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/movement/strided_copy.ipp>
#endif
