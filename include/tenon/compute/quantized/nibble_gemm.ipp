#pragma once

#include <tenon/compute/quantized/nibble_gemm.hpp>
#include <tenon/compute/quantized/nibble_tiles.hpp>
#include <tenon/core/shape.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

// So much is unpacked at once, and then multiplied by all of A.
inline constexpr Index unpacked_depth = 384;
inline constexpr Index unpacked_columns = 64;

// From eight nibbles in order to the order of `NibblePanel`.
inline std::uint32_t interleave_nibbles(std::uint32_t word) {
  const std::uint32_t bytes = (word ^ word >> 8) & 0x0000ff00U;
  word ^= bytes | bytes << 8;
  const std::uint32_t nibbles = (word ^ word >> 4) & 0x00f000f0U;
  return word ^ (nibbles | nibbles << 4);
}

}  // namespace detail

TENON_DEFINE NibbleGemm::NibbleGemm(const Cpu& cpu, const NibbleShape& shape, bool rounds_a)
    : shape_{shape},
      gemm_{Gemm::fp32(cpu)},
      unpack_{resolve<detail::UnpackNibbles>(cpu)},
      row_product_{resolve<detail::NibbleRowProduct>(cpu)} {
  if (!rounds_a) return;
  quantize_ = resolve<detail::QuantizeBlocks>(cpu);
  detail::with_byte_products(cpu, [&]<class Set, class Products>(Set, Products) {
    name_ = Products::name;
    integer_product_ = &detail::Compiled<detail::NibbleTiles<Products>, Set>::run;
  });
}

TENON_DEFINE Index NibbleGemm::packed_bytes() const {
  return Shape{round_up(shape_.columns, Gemm::most_panel_columns), shape_.blocks(),
               shape_.block_rows(), 4}
      .count();
}

TENON_DEFINE Index NibbleGemm::scratch_floats(Index rows, int threads) const {
  if (quantize_ == nullptr) return threads * detail::unpacked_depth * detail::unpacked_columns;
  return checked_multiply(rows, detail::QuantizedRows{shape_, nullptr}.row_words());
}

TENON_DEFINE void NibbleGemm::pack(const std::uint8_t* nibbles, const float* scales,
                                   FunctionRef<float(Index, Index)> zero, std::byte* packed) const {
  const Index width = gemm_.panel_columns();
  const Index blocks = shape_.blocks();
  std::memset(packed, 0, packed_bytes());
  for (Index column = 0; column < shape_.columns; ++column) {
    std::byte* to =
        packed + 4 * (column / width * blocks * shape_.block_rows() * width + column % width);
    const auto put = [&](auto word) {
      std::memcpy(to, &word, 4);
      to += 4 * width;
    };
    for (Index block = 0; block < blocks; ++block) {
      put(*scales++);
      if (shape_.has_zeros) put(zero(column, block));
      for (Index k = 0; k < shape_.block; k += 8, nibbles += 4) {
        std::uint32_t word = 0;
        std::memcpy(&word, nibbles, sizeof word);
        put(detail::interleave_nibbles(word));
      }
    }
  }
}

TENON_DEFINE detail::NibblePanel NibbleGemm::panel(const std::byte* packed, Index column,
                                                   const float* bias, float* y) const {
  return {shape_,
          reinterpret_cast<const float*>(packed) + column * shape_.blocks() * shape_.block_rows(),
          std::min(gemm_.panel_columns(), shape_.columns - column), bias ? bias + column : nullptr,
          y + column};
}

TENON_DEFINE void NibbleGemm::multiply(const Threads& threads, const float* a, Index rows,
                                       const std::byte* packed, const float* bias, float* y,
                                       float* scratch) const {
  const bool is_row = rows == 1 && shape_.depth % 8 == 0;
  if (quantize_ == nullptr && !is_row)
    return multiply_floats(threads, a, rows, packed, bias, y, scratch);
  const detail::QuantizedRows quantized{shape_, scratch};
  if (quantize_ != nullptr) {
    threads.for_ranges(rows, 2 * shape_.depth, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) quantize_(a, &quantized, row);
    });
  }
  constexpr Index block_rows = 128;
  const Index width = gemm_.panel_columns();
  const Index panels = divide_up(shape_.columns, width);
  threads.for_ranges(
      divide_up(rows, block_rows) * panels, std::min(rows, block_rows) * shape_.depth * width / 4,
      [&](Index begin, Index end) {
        for (Index task = begin; task < end; ++task) {
          const detail::NibblePanel own = panel(packed, task % panels * width, bias, y);
          const Index row = task / panels * block_rows;
          if (quantize_ == nullptr) {
            row_product_(&own, a);
          } else {
            integer_product_(&own, &quantized, row, std::min(rows, row + block_rows));
          }
        }
      });
}

TENON_DEFINE void NibbleGemm::multiply_floats(const Threads& threads, const float* a, Index rows,
                                              const std::byte* packed, const float* bias, float* y,
                                              float* scratch) const {
  const Index width = gemm_.panel_columns();
  threads.for_each(divide_up(shape_.columns, detail::unpacked_columns), [&](Index task, int lane) {
    const Index first = task * detail::unpacked_columns;
    const Index columns = std::min(detail::unpacked_columns, shape_.columns - first);
    float* unpacked = scratch + lane * detail::unpacked_depth * detail::unpacked_columns;
    for (Index k = 0; k < shape_.depth; k += detail::unpacked_depth) {
      const Index depth = std::min(detail::unpacked_depth, shape_.depth - k);
      // In order, since a panel's last word may run over into the next.
      for (Index column = 0; column < columns; column += width) {
        const detail::NibblePanel own = panel(packed, first + column, nullptr, y);
        unpack_(&own, k, k + round_up(depth, 8), unpacked + column * depth);
      }
      const Epilogue epilogue = k == 0 ? Epilogue{.bias = bias} : Epilogue{.residual = y};
      gemm_.multiply({}, Matrix<float>{a + k, rows, depth, shape_.depth},
                     reinterpret_cast<const std::byte*>(unpacked),
                     {y + first, columns, shape_.columns, epilogue.from(first, first)});
    }
  });
}

}  // namespace tenon::compute::inline TENON_ABI
