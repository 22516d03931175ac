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

template <class T, bool Writable>
class Argument {
 public:
  using Element = std::conditional_t<Writable, Stored<T>, const Stored<T>>;

  explicit Argument(const detail::Slot& slot) : slot_{&slot} {}

  DataType type() const { return slot_->type; }
  const Shape& shape() const { return *slot_->shape; }
  // For a kernel that accepts any shape. Others take strides once, in `plan`.
  Shape strides() const { return slot_->strides != nullptr ? *slot_->strides : shape().strides(); }
  Index size() const { return slot_->size; }
  Element* data() const { return static_cast<Element*>(slot_->data); }

  Element* begin() const
    requires(!std::same_as<T, Any>)
  {
    return data();
  }
  Element* end() const { return begin() + size(); }
  Element& operator[](Index position) const { return begin()[position]; }

  // The only element, as of a scalar or a container.
  Element& value() const { return begin()[only_position()]; }

  // An element of any real type, converted. These are slow, so keep them out of hot loops.
  double number(Index position) const { return read_number(type(), data(), position); }
  Index integer(Index position) const { return read_integer(type(), data(), position); }
  double number() const { return number(only_position()); }
  Index integer() const { return integer(only_position()); }
  // Packed elements must be set in order.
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

  template <class U>
  Argument<U, Writable> as() const {
    if constexpr (!std::same_as<U, Any>) {
      if (type() != type_of<U>) fail("expected ", type_of<U>, ", found ", type());
    }
    return Argument<U, Writable>{*slot_};
  }

  // A copy that outlives the call.
  Tensor clone() const { return borrow().clone(); }
  // The same elements, valid during the call.
  Tensor borrow() const { return slot_->borrow(); }

 private:
  Index only_position() const {
    if (size() != 1) fail("expected a single value, found shape ", shape());
    return 0;
  }

  const detail::Slot* slot_;
};

template <class T>
using In = Argument<T, false>;

template <class T>
using Out = Argument<T, true>;

// An output marked `Arg::late`. The kernel must allocate it in every run, even if it is empty.
template <class T>
class LateOut {
 public:
  explicit LateOut(const detail::Slot& slot) : slot_{&slot} {}

  DataType type() const { return slot_->type; }

  Stored<T>* allocate(const Shape& shape) const {
    tensor().reset(type(), shape);
    return static_cast<Stored<T>*>(tensor().mutable_data());
  }

  // For a kernel that sets the whole value itself. It must be of `type()`, and own its elements.
  Tensor& tensor() const { return *static_cast<Tensor*>(slot_->data); }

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

template <class T>
using OptionalIn = std::optional<In<T>>;

template <class T>
using OptionalOut = std::optional<Out<T>>;

// The elements of an optional argument, or null.
template <class T, bool Writable>
auto* data_or_null(const std::optional<Argument<T, Writable>>& argument) {
  return argument ? argument->data() : nullptr;
}

}  // namespace tenon
