#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// A hash table from a number or a string to its index in a list. NaN equals NaN.
class Lookup {
 public:
  Lookup() = default;

  // Of duplicate keys, the last wins.
  explicit Lookup(const Tensor& keys) : keys_{keys} {
    slots_.assign(std::bit_ceil(static_cast<std::size_t>(2 * keys.size() + 1)), -1);
    for (Index i = 0; i < keys.size(); ++i) slots_[slot(keys.type(), keys.data(), i)] = i;
    if (keys.type() != type_of<Index>) return;
    small_.assign(slots_.size(), -1);
    for (Index i = 0; i < keys.size(); ++i) {
      if (const auto key = static_cast<const std::uint64_t*>(keys.data())[i]; key < small_.size())
        small_[key] = i;
    }
  }

  // The index of `data[i]`, or -1. Strings match only strings, and integers only integers.
  Index find(DataType type, const void* data, Index i) const {
    const std::uint64_t key =
        type == type_of<Index> ? static_cast<const std::uint64_t*>(data)[i] : UINT64_MAX;
    return key < small_.size() ? small_[key] : slots_[slot(type, data, i)];
  }
  Index find(In<Any> x, Index i) const { return find(x.type(), x.data(), i); }

 private:
  static std::uint64_t bits_of(DataType type, const void* data, Index i) {
    if (integer_types.contains(type)) return read_integer(type, data, i);
    const double value = read_number(type, data, i) + 0.0;
    return std::isnan(value) ? UINT64_MAX : std::bit_cast<std::uint64_t>(value);
  }

  [[gnu::noinline]] std::size_t slot(DataType type, const void* data, Index i) const {
    const std::string* word = type.is_plain() ? nullptr : static_cast<const std::string*>(data) + i;
    const std::uint64_t bits =
        word != nullptr ? std::hash<std::string>{}(*word) : bits_of(type, data, i);
    for (std::size_t probe = ((bits ^ bits >> 32) * 0x9e3779b97f4a7c15) >> 32;; ++probe) {
      const std::size_t place = probe & (slots_.size() - 1);
      const Index key = slots_[place];
      if (key < 0 || (word != nullptr ? static_cast<const std::string*>(keys_.data())[key] == *word
                                      : bits_of(keys_.type(), keys_.data(), key) == bits))
        return place;
      // Keys can be chosen to collide, and then take quadratic time.
      if (probe % 1024 == 0) throw_if_cancelled();
    }
  }

  Tensor keys_;
  std::vector<Index> slots_{-1};
  std::vector<Index> small_;  // a direct table for small non-negative int64 keys
};

// An attribute that is a list of any kind, a single value or a tensor, as a tensor. It is undefined
// if the attribute is absent.
[[gnu::noinline]] inline Tensor as_tensor(const Attribute* attribute) {
  if (attribute == nullptr) return {};
  return std::visit(
      []<class Value>(const Value& value) -> Tensor {
        if constexpr (std::same_as<Value, Tensor>) {
          return value;
        } else if constexpr (ValueType<Value>) {
          return Tensor::scalar(value);
        } else if constexpr (requires { value.size(); }) {
          return Tensor::of({std::ssize(value)}, value);
        } else {
          return {};
        }
      },
      attribute->value);
}

// The first of these attributes that is present and not empty, or else an undefined tensor.
[[gnu::noinline]] inline Tensor first_list(const Attributes& attributes,
                                           std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (Tensor list = as_tensor(find_attribute(attributes, name)); list.size() > 0) return list;
  }
  return {};
}

// The same for a list that must be there.
[[gnu::noinline]] inline Tensor needed_list(const Attributes& attributes,
                                            std::initializer_list<std::string_view> names) {
  Tensor list = first_list(attributes, names);
  if (list.defined()) return list;
  std::string listed;
  for (const std::string_view name : names) append_item(listed, text(Quoted{name}), " or ");
  fail("attribute ", listed, " is required");
}

inline const void* element_at(const Tensor& list, Index i) {
  return static_cast<const std::byte*>(list.data()) + list.type().bytes(i);
}

}  // namespace tenon::ops::inline TENON_ABI::detail
