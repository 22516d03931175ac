// Awkward numbers, words and tensors.
#pragma once

#include <random>
#include <tenon/core/numbers.hpp>
#include <tenon/io/onnx_tensors.ipp>

namespace tenon::tests {

class Chance {
 public:
  explicit Chance(unsigned seed) : generator_{seed} {}

  int below(Index count) { return static_cast<int>(generator_() % count); }
  bool one_in(Index count) { return below(count) == 0; }

  template <class List>
  decltype(auto) among(List& list) {
    return *(list.begin() + below(list.size()));
  }

  Index integer() {
    constexpr std::array<int, 12> powers{4, 7, 8, 12, 16, 20, 24, 31, 32, 40, 61, 62};
    if (!one_in(3)) return below(12) - 3;
    if (one_in(5)) return one_in(2) ? INT64_MAX - below(2) : INT64_MIN + below(2);
    return ((Index{1} << among(powers)) + below(3) - 1) * (one_in(4) ? -1 : 1);
  }

  double real() {
    constexpr std::array<double, 12> edges{0.5,  -0.5,  0.99,  1e-9,     1e-40,     1e9,
                                           3e38, -3e38, 1e300, HUGE_VAL, -HUGE_VAL, NAN};
    return one_in(2) ? among(edges) : static_cast<double>(integer());
  }

  // Around the sizes of vectors and tiles.
  Index dimension() {
    constexpr std::array<Index, 9> larger{7, 8, 9, 15, 16, 17, 32, 33, 65};
    return one_in(4) ? among(larger) : below(6);
  }

  DataType type() {
    return one_in(2) ? (one_in(2) ? type_of<float> : type_of<Index>)
                     : element_type_from_onnx(1 + below(std::ssize(detail::element_facts) - 1));
  }

 private:
  std::mt19937 generator_;
};

// Repeats the old elements, as far as they convert.
inline Tensor refilled(const Tensor& old, DataType type, const Shape& shape) {
  if (shape.count() > 2048) fail("it would not fit in the model");
  Tensor tensor{type, shape};
  if (type.is_plain()) std::memset(tensor.mutable_data(), 0, tensor.bytes());
  for (Index i = 0; i < tensor.size(); ++i) {
    const bool is_number = old.size() > 0 && detail::holds_numbers(old.type());
    const double value = is_number ? read_number(old.type(), old.data(), i % old.size()) : 1;
    if (detail::holds_numbers(type)) {
      write_number(type, tensor.mutable_data(), i, value);
    } else if (!type.is_plain()) {
      tensor.mutable_view<std::string>()[i] = old.size() > 0 && old.type() == type
                                                  ? old.view<std::string>()[i % old.size()]
                                                  : text(value);
    }
  }
  return tensor;
}

inline Tensor with_other_shape(const Tensor& old, Chance& chance) {
  std::vector<Index> dims{old.shape().begin(), old.shape().end()};
  if (dims.empty() || chance.one_in(4)) {
    dims.insert(dims.begin() + chance.below(std::ssize(dims) + 1),
                chance.one_in(2) ? 1 : chance.dimension());
  } else if (chance.one_in(4)) {
    dims.erase(dims.begin() + chance.below(std::ssize(dims)));
  } else if (chance.one_in(3)) {
    // An empty tensor can have dimensions of any size.
    chance.among(dims) = chance.integer();
    chance.among(dims) = 0;
  } else {
    chance.among(dims) = chance.dimension();
  }
  return refilled(old, old.type(), Shape{dims});
}

inline Tensor with_other_element(const Tensor& old, Chance& chance) {
  Tensor tensor = old.clone();
  if (tensor.size() == 0) return tensor;
  const Index first = chance.one_in(4) ? 0 : chance.below(tensor.size());
  const Index last = first == 0 && chance.one_in(2) ? tensor.size() : first + 1;
  const Index integer = chance.integer();
  const double real = chance.real();
  for (Index i = first; i < last; ++i) {
    if (tensor.type() == type_of<Index>) {
      tensor.mutable_view<Index>()[i] = integer;
    } else if (detail::holds_numbers(tensor.type())) {
      write_number(tensor.type(), tensor.mutable_data(), i, real);
    } else if (!tensor.type().is_plain()) {
      std::string& word = tensor.mutable_view<std::string>()[i];
      word = chance.one_in(2)
                 ? text(real)
                 : word.substr(0, chance.below(9)) + static_cast<char>(chance.below(256));
    }
  }
  return tensor;
}

}  // namespace tenon::tests
