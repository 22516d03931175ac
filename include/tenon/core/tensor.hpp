#pragma once

#include <cstring>
#include <memory>
#include <tenon/core/buffer.hpp>
#include <tenon/core/strings.hpp>
#include <tenon/core/tensor_view.hpp>
#include <utility>
#include <vector>

namespace tenon {

class Tensor;

namespace detail {

template <class T>
struct Storage : std::type_identity<T> {};
template <class T>
struct Storage<Sequence<T>> : std::type_identity<std::vector<Tensor>> {};
template <class T>
struct Storage<Optional<T>> : std::type_identity<std::vector<Tensor>> {};
template <class Key, class T>
struct Storage<MapOf<Key, T>> : std::type_identity<std::vector<Tensor>> {};
template <ElementType Element>
struct Storage<Encoded<Element>> : std::type_identity<std::byte> {};
template <>
struct Storage<Any> : std::type_identity<std::byte> {};

}  // namespace detail

// The C++ type in memory for a value of type T: `std::byte` for `Any` and `Encoded`,
// `std::vector<Tensor>` for a container, and otherwise T itself.
template <class T>
using Stored = typename detail::Storage<T>::type;

// A tensor, sequence, optional or map whose type is known at run time. Copies share their elements;
// `clone` duplicates them.
class Tensor {
 public:
  // An undefined tensor, with no type and no elements.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor& operator=(const Tensor&) = default;
  ~Tensor() = default;

  // A tensor that has been moved from is undefined.
  Tensor(Tensor&& other) noexcept { *this = std::move(other); }
  Tensor& operator=(Tensor&& other) noexcept {
    type_ = std::exchange(other.type_, {});
    read_only_ = other.read_only_;
    shape_ = std::exchange(other.shape_, {});
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    data_ = std::exchange(other.data_, nullptr);
    owner_ = std::move(other.owner_);
    return *this;
  }

  // Allocates a tensor. Numeric elements are left uninitialised.
  Tensor(DataType type, const Shape& shape) { reset(type, shape); }

  // Borrows the view's memory, which must outlive every copy of the tensor.
  template <ValueType T>
  Tensor(const TensorView<T>& view)
      : Tensor{adopt(type_of<T>, view.shape(), view.data(), nullptr)} {
    read_only_ = std::is_const_v<T>;
  }

  // A read-only tensor over `data`, which `owner` keeps alive. With a null owner, it borrows.
  static Tensor adopt(DataType type, const Shape& shape, const void* data,
                      std::shared_ptr<const void> owner) {
    Tensor tensor;
    tensor.describe(type, shape);
    tensor.data_ = const_cast<void*>(data);
    tensor.owner_ = std::move(owner);
    tensor.read_only_ = true;
    return tensor;
  }

  // A writable tensor over `data`, which `owner` keeps alive. With a null owner, it borrows.
  static Tensor wrap(DataType type, const Shape& shape, void* data, std::shared_ptr<void> owner) {
    Tensor tensor = adopt(type, shape, data, std::move(owner));
    tensor.read_only_ = false;
    return tensor;
  }

  // Makes a sequence of the items, an optional with one item or none, or a map from two items: a
  // list of keys and a list of values. Borrowed items are copied.
  static Tensor container(DataType type, std::vector<Tensor> items) {
    if (type.is_tensor()) fail("expected a sequence, optional or map type, found ", type);
    if (type.is_optional() && items.size() > 1)
      fail("an optional cannot hold ", items.size(), " items");
    if (type.is_map() &&
        (items.size() != 2 || items[0].shape().rank() != 1 || items[0].shape() != items[1].shape()))
      fail("a map needs a list of keys, and a list of as many values");
    for (Tensor& item : items) {
      const DataType expected = type.is_map() && &item == items.data() ? type.key() : type.item();
      if (item.type() != expected) fail("a ", type, " cannot hold ", item.type());
      if (item.borrowed()) item = item.clone();
    }
    Tensor tensor{type, {}};
    *static_cast<std::vector<Tensor>*>(tensor.data_) = std::move(items);
    return tensor;
  }

  // A tensor with a copy of `values`, in row-major order.
  template <ValueType T>
  static Tensor of(const Shape& shape, const std::vector<T>& values) {
    if (std::ssize(values) != shape.count()) {
      fail("shape ", shape, " needs ", shape.count(), " values, found ", std::ssize(values));
    }
    Tensor tensor{type_of<T>, shape};
    if constexpr (std::same_as<T, std::string>) {
      for (Index i = 0; i < tensor.size_; ++i)
        copy_string(values[i], static_cast<T*>(tensor.data_)[i]);
    } else {
      std::copy(values.begin(), values.end(), static_cast<T*>(tensor.data_));
    }
    return tensor;
  }

  // A tensor of rank 0.
  template <ValueType T>
  static Tensor scalar(const T& value) {
    return of<T>({}, {value});
  }

  // Whether the tensor has a type. One that is default-constructed or cleared has none.
  bool defined() const { return type_.defined(); }
  // Whether the tensor refers to memory that it does not keep alive.
  bool borrowed() const { return defined() && owner_ == nullptr; }
  // Whether the tensor owns its memory, and no other shares it.
  bool exclusive() const { return owner_.use_count() == 1; }
  // What keeps the elements alive; null if they are borrowed.
  const std::shared_ptr<const void>& owner() const { return owner_; }
  bool read_only() const { return read_only_; }
  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  // The number of elements.
  Index size() const { return size_; }
  // The size of the elements in bytes. It is meaningful only if the type is plain.
  Index bytes() const { return defined() ? type_.bytes(size_) : 0; }

  const void* data() const { return data_; }
  // The elements, for writing. Throws if the tensor is read-only.
  void* mutable_data() {
    if (read_only_) fail("the tensor is read-only");
    return data_;
  }

  // A typed view of the elements. Throws unless T is the tensor's type.
  template <ValueType T>
  TensorView<const Stored<T>> view() const& {
    expect(type_of<T>);
    return {static_cast<const Stored<T>*>(data_), shape_};
  }

  // A view of a temporary would dangle: name the tensor, or use `to_vector`.
  template <ValueType T>
  void view() const&& = delete;

  // A typed view for writing. Throws unless T is the tensor's type and the tensor is writable.
  template <ValueType T>
  TensorView<Stored<T>> mutable_view() & {
    expect(type_of<T>);
    return {static_cast<Stored<T>*>(mutable_data()), shape_};
  }

  // A copy of the elements. Throws unless T is the tensor's type.
  template <ValueType T>
  std::vector<T> to_vector() const {
    const auto values = view<T>();
    return {values.begin(), values.end()};
  }

  // The items of a sequence or an optional, or a map's keys and values. Throws for a tensor.
  const std::vector<Tensor>& items() const {
    if (type_.is_tensor()) fail("expected a sequence, an optional or a map, found ", type_);
    return *static_cast<const std::vector<Tensor>*>(data_);
  }

  // A copy with elements of its own. A container's items are still shared.
  Tensor clone() const;

  // A tensor that shares this one's memory under another shape. Throws if that is too small.
  Tensor with_shape(const Shape& shape) const {
    Tensor result = *this;
    result.describe(type_, shape);
    if (result.bytes() > std::max(bytes(), capacity_))
      fail("a tensor of shape ", shape_, " has no room for shape ", shape);
    return result;
  }

  // Makes the tensor undefined, but keeps its memory for `reset`.
  void clear() { describe({}, {0}); }

  // Gives the tensor a new type and shape, and unspecified elements. It keeps its memory if that
  // is large enough, not far too large, and shared with no other tensor.
  [[gnu::noinline]] void reset(DataType type, const Shape& shape) {
    const Index count = shape.count();
    if (!type.defined()) fail("a tensor needs an element type");
    if (!type.is_tensor()) {
      if (shape.rank() != 0) fail("a ", type, " has no dimensions, found ", shape);
      own(std::make_shared<std::vector<std::vector<Tensor>>>(1), 0);
      if (type.is_map())
        *static_cast<std::vector<Tensor>*>(data_) = {{type.key(), {0}}, {type.element, {0}}};
    } else if (const Index needed = type.bytes(count); !type.is_plain()) {
      own(std::make_shared<detail::StringArray>(count), 0);
    } else if (!exclusive() || capacity_ == 0 || capacity_ < needed ||
               detail::is_oversized(capacity_, needed)) {
      const Index capacity = std::max<Index>(needed, 1);
      own(std::make_shared<Buffer>(capacity), capacity);
    }
    describe(type, shape);
  }

 private:
  void describe(DataType type, const Shape& shape) {
    size_ = shape.count();
    type_ = type;
    shape_ = shape;
  }

  template <class Memory>
  void own(std::shared_ptr<Memory> memory, Index capacity) {
    data_ = memory->data();
    owner_ = std::move(memory);
    capacity_ = capacity;
    read_only_ = false;
  }

  void expect(DataType type) const {
    if (type != type_) fail("expected a tensor of ", type, ", found ", type_);
  }

  DataType type_;
  bool read_only_ = false;
  Shape shape_;
  Index size_ = 0;
  Index capacity_ = 0;  // bytes that `reset` may reuse
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

// Copies `count` elements of any type between arrays that are the same or do not overlap.
inline void copy_elements(DataType type, const void* from, void* to, Index count) {
  if (count == 0 || from == to) return;
  if (type.is_plain()) {
    std::memcpy(to, from, type.bytes(count));
  } else if (type.is_tensor()) {
    for (Index i = 0; i < count; ++i)
      copy_string(static_cast<const std::string*>(from)[i], static_cast<std::string*>(to)[i]);
  } else {
    // A container's items never change, so they can be shared.
    *static_cast<std::vector<Tensor>*>(to) = *static_cast<const std::vector<Tensor>*>(from);
  }
}

inline Tensor Tensor::clone() const {
  if (!defined()) return {};
  Tensor copy{type_, shape_};
  copy_elements(type_, data_, copy.data_, size_);
  return copy;
}

// Prints as "float32[2, 3]".
inline void append_text(std::string& out, const Tensor& tensor) {
  append_text(out, tensor.type());
  if (tensor.type().is_tensor()) append_text(out, tensor.shape());
}

// A tensor with the name of the input or output that it is for.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};

}  // namespace tenon
