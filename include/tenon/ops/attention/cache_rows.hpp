// Writes the rows of a key-value cache, in whichever type it has.
#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/compute/movement/vector_cast.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// A uint8 cache holds two 4-bit elements per byte, each with an offset of 8.
inline constexpr TypeSet cache_types = types<float, Float16, BFloat16, std::int8_t, std::uint8_t>;

class CacheWriter {
 public:
  CacheWriter(const Cpu& cpu, DataType type)
      : type_{type},
        narrow_{type == type_of<Float16> ? compute::vector_cast(cpu, type_of<float>, type)
                                         : nullptr} {}

  // Only integer caches use `scales`. `step` is 0 for a single scale, or 1 for one per element.
  void write(const float* x, Index count, const float* scales, Index step, std::byte* to) const {
    const auto quantized = [&](Index i, float low, float high) {
      const float level = std::nearbyint(x[i] / scales[i * step]);
      return static_cast<int>(std::isnan(level) ? 0 : std::clamp(level, low, high));
    };
    if (type_ == type_of<float>) {
      std::memcpy(to, x, count * sizeof(float));
    } else if (narrow_ != nullptr) {
      narrow_(x, to, count);
    } else if (type_ == type_of<BFloat16>) {
      for (Index i = 0; i < count; ++i) reinterpret_cast<BFloat16*>(to)[i] = BFloat16{x[i]};
    } else if (type_ == type_of<std::int8_t>) {
      for (Index i = 0; i < count; ++i) to[i] = static_cast<std::byte>(quantized(i, -128, 127));
    } else {
      for (Index i = 0; i < count; i += 2)
        to[i / 2] =
            static_cast<std::byte>((quantized(i, -8, 7) + 8) | (quantized(i + 1, -8, 7) + 8) << 4);
    }
  }

 private:
  DataType type_;
  compute::CastRow narrow_;
};

// Copies the past into the present, unless it is in place, and zeroes each batch item's steps from
// `end(item)` on. In place, only steps beyond the past are zeroed, since it may have thousands.
inline void keep_past(const Threads& threads, In<Any> past, Out<Any> present,
                      FunctionRef<Index(Index)> end) {
  const Shape strides = present.strides();
  const Shape& dims = present.shape();
  const bool is_in_place = past.data() == present.data();
  if (!is_in_place && past.size() > 0)
    compute::StridedCopy{past.type(), past.shape(), StridedView{past.strides()},
                         StridedView{strides}}(threads, past.data(), present.data());
  for (Index item = 0; item < dims[0]; ++item) {
    const Index first = std::max(end(item), is_in_place ? past.shape()[2] : 0);
    for (Index head = 0; head < dims[1]; ++head) {
      for (Index step = first; step < dims[2]; ++step)
        std::memset(present.at(item * strides[0] + head * strides[1] + step * strides[2]), 0,
                    present.type().bytes(dims[3]));
    }
  }
}

}  // namespace tenon::ops::inline TENON_ABI::detail
