// The discrete Fourier transform of any length, in double.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tenon/core/budget.hpp>
#include <tenon/core/build.hpp>
#include <vector>

namespace tenon::compute::inline TENON_ABI {

// A complex number. Unlike std::complex, its product does not check for infinities.
struct Complex {
  double real;
  double imaginary;

  Complex conjugate() const { return {real, -imaginary}; }
  friend Complex operator+(Complex a, Complex b) {
    return {a.real + b.real, a.imaginary + b.imaginary};
  }
  friend Complex operator-(Complex a, Complex b) {
    return {a.real - b.real, a.imaginary - b.imaginary};
  }
  friend Complex operator*(Complex a, Complex b) {
    return {a.real * b.real - a.imaginary * b.imaginary,
            a.real * b.imaginary + a.imaginary * b.real};
  }
};

// The discrete Fourier transform, by Stockham's algorithm with one pass per prime factor. A length
// with a large factor becomes a convolution of a power-of-two length, by Bluestein's identity.
class Fourier {
 public:
  explicit Fourier(Index length) : length_{length} {
    if (length < 1 || length > INT32_MAX)
      fail("the transform's length must be from 1 to ", INT32_MAX, ", found ", length);
    Index rest = length;
    for (Index factor = 2; factor < 64; ++factor) {
      while (rest % factor == 0) rest /= factor;
    }
    Index padded = rest == 1 ? length : 1;
    while (rest != 1 && padded < 2 * length) padded *= 2;
    // The tables, and the room for one transform.
    check_memory(rest == 1 ? 3 * padded : 5 * padded + length, sizeof(Complex));
    throw_if_cancelled();
    roots_.resize(padded);
    for (Index i = 0; i < padded; ++i) roots_[i] = root(i, padded);
    if (rest == 1) return;
    filter_.resize(2 * padded);
    chirp_.resize(length);
    for (Index i = 0; i < length; ++i) {
      chirp_[i] = root(i * i % (2 * length), 2 * length);
      filter_[i] = filter_[(padded - i) % padded] =
          chirp_[i].conjugate() * Complex{1 / static_cast<double>(padded), 0};
    }
    passes(filter_.data());
  }

  Index length() const { return length_; }
  // How many elements the argument must have room for.
  Index room() const { return 2 * std::ssize(roots_); }

  // Transforms the first `length()` elements in place.
  void operator()(Complex* x) const {
    if (chirp_.empty()) return passes(x);
    const Index padded = std::ssize(roots_);
    for (Index i = 0; i < padded; ++i) x[i] = i < length_ ? x[i] * chirp_[i] : Complex{};
    passes(x);
    for (Index i = 0; i < padded; ++i) x[i] = (x[i] * filter_[i]).conjugate();
    passes(x);
    for (Index i = 0; i < length_; ++i) x[i] = x[i].conjugate() * chirp_[i];
  }

 private:
  // e^(-2 pi i step / steps), exact at multiples of a quarter turn.
  static Complex root(Index step, Index steps) {
    const double angle =
        -2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(steps);
    if (4 * step % steps == 0) return {std::round(std::cos(angle)), std::round(std::sin(angle))};
    return {std::cos(angle), std::sin(angle)};
  }

  void passes(Complex* x) const {
    const Index count = std::ssize(roots_);
    Complex* from = x;
    Complex* to = x + count;
    for (Index stride = 1, radix = 2; stride < count; stride *= radix) {
      while (count / stride % radix != 0) ++radix;
      pass(from, to, stride, radix);
      std::swap(from, to);
    }
    if (from != x) std::copy_n(from, count, x);
  }

  void pass(const Complex* from, Complex* to, Index stride, Index radix) const {
    const Index count = std::ssize(roots_);
    const Index part = count / radix;
    for (Index base = 0; base < part; base += stride) {
      for (Index i = base; i < base + stride; ++i) {
        Complex* out = to + base * (radix - 1) + i;
        if (radix == 2) {
          out[0] = from[i] + from[i + part];
          out[stride] = (from[i] - from[i + part]) * roots_[base];
          continue;
        }
        for (Index k = 0; k < radix; ++k) {
          Complex sum = from[i];
          for (Index j = 1, turn = 0; j < radix; ++j) {
            turn += turn + k < radix ? k : k - radix;
            sum = sum + from[i + j * part] * roots_[turn * part];
          }
          out[k * stride] = sum * roots_[base * k];
        }
      }
    }
  }

  Index length_;
  std::vector<Complex> roots_;
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_;
};

}  // namespace tenon::compute::inline TENON_ABI
