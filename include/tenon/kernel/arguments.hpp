// What a kernel's `run` receives. Arguments are dense, row-major and in host memory, and are
// valid only during the call.
#pragma once

#include <optional>
#include <tenon/core/numbers.hpp>

namespace tenon {
namespace detail {

// One argument of one node.
struct Slot {
  DataType type;                 // undefined if the argument is omitted
  const Shape* shape = nullptr;  // null while unknown
  Index size = 0;
  void* data = nullptr;            // null while unknown; for a late output, the `Tensor` to fill
  const Shape* strides = nullptr;  // null if the elements are dense

  static Slot of(const Tensor& tensor) {
    return {tensor.type(), &tensor.shape(), tensor.size(), const_cast<void*>(tensor.data())};
  }

  bool present() const { return type.defined(); }
  bool has_values() const { return shape != nullptr && (data != nullptr || size == 0); }
  bool overlaps(const Slot& other) const {
    const auto ours = reinterpret_cast<std::uintptr_t>(data);
    const auto theirs = reinterpret_cast<std::uintptr_t>(other.data);
    if (size == 0 || other.size == 0) return false;
    return ours < theirs ? ours + type.bytes(size) > theirs
                         : theirs + other.type.bytes(other.size) > ours;
  }
  Tensor borrow() const { return Tensor::adopt(type, *shape, data, nullptr); }
};

// A node's slots: inputs, outputs, then the outer values that its subgraphs use. Inputs and
// outputs are padded with omitted arguments to at least the schema's numbers.
struct Slots {
  const Slot* first = nullptr;
  int input_count = 0;
  int output_count = 0;

  std::span<const Slot> inputs() const { return {first, first + input_count}; }
  std::span<const Slot> outputs() const { return {first + input_count, captures()}; }
  const Slot* captures() const { return first + input_count + output_count; }
};

}  // namespace detail

// One input or output of a kernel's `run`, usually written as `In<T>` or `Out<T>`.
template <class T, bool Writable>
class Argument {
 public:
  using Element = std::conditional_t<Writable, Stored<T>, const Stored<T>>;

  explicit Argument(const detail::Slot& slot) : slot_{&slot} {}

  DataType type() const { return slot_->type; }
  const Shape& shape() const { return *slot_->shape; }
  // The strides in elements. This is for a kernel that has no `plan`, or that calls
  // `PlanContext::accept_any_shape`; other kernels read the strides once, in `plan`.
  Shape strides() const { return slot_->strides != nullptr ? *slot_->strides : shape().strides(); }
  // The number of elements.
  Index size() const { return slot_->size; }
  Element* data() const { return static_cast<Element*>(slot_->data); }

  Element* begin() const
    requires(!std::same_as<T, Any>)
  {
    return data();
  }
  Element* end() const { return begin() + size(); }
  Element& operator[](Index position) const { return begin()[position]; }

  // The only element of a scalar or a container. Throws unless there is exactly one.
  Element& value() const { return begin()[only_position()]; }

  // An element of any real type, as a double. This is slow, so keep it out of hot loops.
  double number(Index position) const { return read_number(type(), data(), position); }
  // An element of any real type, as an integer. This is slow too.
  Index integer(Index position) const { return read_integer(type(), data(), position); }
  // The only element, as a double.
  double number() const { return number(only_position()); }
  // The only element, as an integer.
  Index integer() const { return integer(only_position()); }
  // Converts `value` to the argument's type and stores it. Packed elements must be set in order.
  void set_number(Index position, double value) const
    requires Writable
  {
    write_number(type(), data(), position, value);
  }

  // The address of an element, for a type that is not packed.
  Element* at(Index position) const
    requires std::same_as<T, Any>
  {
    return data() + position * (type().bits() / 8);
  }

  // The same argument with the element type U. Throws unless U is its type, or `Any`.
  template <class U>
  Argument<U, Writable> as() const {
    if constexpr (!std::same_as<U, Any>) {
      if (type() != type_of<U>) fail("expected ", type_of<U>, ", found ", type());
    }
    return Argument<U, Writable>{*slot_};
  }

  // A copy that outlives the call.
  Tensor clone() const { return borrow().clone(); }
  // A read-only tensor over the same elements, valid during the call.
  Tensor borrow() const { return slot_->borrow(); }

 private:
  Index only_position() const {
    if (size() != 1) fail("expected a single value, found shape ", shape());
    return 0;
  }

  const detail::Slot* slot_;
};

// An input of a kernel's `run`.
template <class T>
using In = Argument<T, false>;

// An output of a kernel's `run`. It is already allocated, with the shape from the shape rule.
template <class T>
using Out = Argument<T, true>;

// An output marked `Arg::late`. The kernel must allocate it in every run, even if it is empty.
template <class T>
class LateOut {
 public:
  explicit LateOut(const detail::Slot& slot) : slot_{&slot} {}

  DataType type() const { return slot_->type; }

  // Gives the output its shape, and returns its elements for the kernel to fill.
  Stored<T>* allocate(const Shape& shape) const {
    tensor().reset(type(), shape);
    return static_cast<Stored<T>*>(tensor().mutable_data());
  }

  // The output itself, for a kernel that assigns a whole tensor. That tensor must have `type()`,
  // and must own its elements.
  Tensor& tensor() const { return *static_cast<Tensor*>(slot_->data); }

  // Allocates the output as a copy of `source`.
  void copy_from(const Tensor& source) const {
    if (source.type() != type()) fail("expected an output of ", type(), ", found ", source.type());
    copy_elements(type(), source.data(), allocate(source.shape()), source.size());
  }

 private:
  const detail::Slot* slot_;
};

// The arguments of a variadic parameter, each an `In`, `Out` or `LateOut`.
template <class Item>
class Variadic {
 public:
  class Iterator {
   public:
    explicit Iterator(const detail::Slot* slot) : slot_{slot} {}
    Item operator*() const { return Item{*slot_}; }
    Iterator& operator++() {
      ++slot_;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const detail::Slot* slot_;
  };

  explicit Variadic(std::span<const detail::Slot> slots) : slots_{slots} {}

  Index size() const { return std::ssize(slots_); }
  Item operator[](Index position) const { return Item{slots_[position]}; }
  Iterator begin() const { return Iterator{slots_.data()}; }
  Iterator end() const { return Iterator{slots_.data() + slots_.size()}; }

 private:
  std::span<const detail::Slot> slots_;
};

// An input marked `Arg::optional`. It is empty if the node omits it.
template <class T>
using OptionalIn = std::optional<In<T>>;

// An output marked `Arg::optional`. It is empty if the node omits it.
template <class T>
using OptionalOut = std::optional<Out<T>>;

// The elements of an optional argument, or null.
template <class T, bool Writable>
auto* data_or_null(const std::optional<Argument<T, Writable>>& argument) {
  return argument ? argument->data() : nullptr;
}

}  // namespace tenon
