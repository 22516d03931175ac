#pragma once

#include <tenon/compute/quantized/nbits_gemm.hpp>
#include <tenon/compute/quantized/nbits_tiles.hpp>
#include <tenon/core/shape.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

// The block of weights that is unpacked to floats at once, and then multiplied by all of A.
inline constexpr Index unpacked_depth = 384;
inline constexpr Index unpacked_columns = 64;

// How many products of 4-bit codes are summed in 16 bits, which they cannot overflow.
constexpr Index narrow_run(Index block) { return block % 32 == 0 ? 32 : 16; }

// Reorders a word of consecutive codes into the layout of `NBitsPanel`.
inline std::uint32_t interleave_codes(std::uint32_t word, int bits) {
  const auto swap = [&](std::uint32_t mask, int distance) {
    const std::uint32_t differing = (word ^ word >> distance) & mask;
    word ^= differing | differing << distance;
  };
  if (bits == 4) {
    swap(0x0000ff00U, 8);
    swap(0x00f000f0U, 4);
  } else if (bits == 2) {
    swap(0x00cc00ccU, 6);
    swap(0x0000f0f0U, 12);
  }
  return word;
}

}  // namespace detail

TENON_DEFINE NBitsGemm::NBitsGemm(const Cpu& cpu, const NBitsShape& shape, bool rounds_a)
    : shape_{shape},
      gemm_{Gemm::fp32(cpu)},
      name_{shape.bits == 2   ? "int2-fp32"
            : shape.bits == 4 ? "int4-fp32"
                              : "int8-fp32"},
      column_bytes_{checked_multiply(shape.blocks(), shape.block_bytes())},
      run_{shape.block},
      unpack_{resolve<detail::UnpackToFloats>(cpu)},
      row_product_{resolve<detail::NBitsRowProduct>(cpu)} {
  // Each block's sum must fit in an integer.
  if (!rounds_a || shape.block > 65536) return;
  quantize_ = resolve<detail::QuantizeBlocks>(cpu);
  detail::with_byte_products(cpu, [&]<class Set, class Products>(Set, Products) {
    const auto choose = [&]<class Chosen>(Chosen) {
      name_ = Chosen::name;
      has_signed_codes_ = shape.bits == 8 && Chosen::template offset<Set> != 0;
      integer_product_ = &detail::Compiled<detail::NBitsTiles<Chosen>, Set>::run;
    };
    if constexpr (std::same_as<Products, detail::PairedBytes>) {
      if (shape.bits == 8) return choose(detail::WidenedBytes{});
      run_ = detail::narrow_run(shape.block);
    }
    choose(Products{});
  });
}

TENON_DEFINE ElementType NBitsGemm::scale_type_for(std::span<const float> scales) {
  const auto holds = [&]<class Half>(Half) {
    return std::all_of(scales.begin(), scales.end(),
                       [](float scale) { return static_cast<float>(Half{scale}) == scale; });
  };
  return holds(BFloat16{})  ? ElementType::bfloat16
         : holds(Float16{}) ? ElementType::float16
                            : ElementType::float32;
}

TENON_DEFINE Index NBitsGemm::packed_bytes() const {
  return Shape{round_up(shape_.columns, Gemm::most_panel_columns), shape_.blocks(),
               shape_.block_bytes()}
      .count();
}

TENON_DEFINE Index NBitsGemm::byte_panel_floats() const {
  return Shape{Gemm::most_panel_columns, shape_.blocks(), 2 + shape_.block / 4}.count();
}

TENON_DEFINE detail::QuantizedRows NBitsGemm::quantized(Index rows, float* words) const {
  return {shape_.depth,
          shape_.block,
          run_,
          has_signed_codes_ ? 0 : static_cast<float>(shape_.middle()),
          rows < 3 ? 1 : detail::QuantizedRows::tile_rows,
          words};
}

TENON_DEFINE Index NBitsGemm::scratch_floats(Index rows, int threads) const {
  if (quantize_ == nullptr) return threads * detail::unpacked_depth * detail::unpacked_columns;
  const detail::QuantizedRows shortest_runs{
      shape_.depth, shape_.block, detail::narrow_run(shape_.block), 0, 1, nullptr};
  return checked_add(checked_multiply(threads, byte_panel_floats()),
                     checked_multiply(round_up(rows, detail::QuantizedRows::tile_rows),
                                      shortest_runs.row_words()));
}

TENON_DEFINE void NBitsGemm::pack(const std::uint8_t* codes, Index column_bytes,
                                  const float* scales, FunctionRef<float(Index, Index)> zero,
                                  std::byte* packed) const {
  const Index width = gemm_.panel_columns();
  const Index blocks = shape_.blocks();
  const Index code_bytes = shape_.block_bytes() - shape_.header_bytes();
  const std::uint32_t flip = has_signed_codes_ ? 0x80808080U : 0;
  std::memset(packed, 0, packed_bytes());
  for (Index column = 0; column < shape_.columns; ++column, codes += column_bytes) {
    std::byte* row = packed + column / width * blocks * shape_.block_bytes() * width;
    const auto put = [&, own = column % width](auto value) {
      std::memcpy(row + own * sizeof value, &value, sizeof value);
      row += width * sizeof value;
    };
    for (Index block = 0; block < blocks; ++block, ++scales) {
      if (shape_.scale_type == ElementType::float32) put(*scales);
      if (shape_.scale_type == ElementType::float16) put(Float16{*scales});
      if (shape_.scale_type == ElementType::bfloat16) put(BFloat16{*scales});
      if (shape_.has_zeros) put(zero(column, block) - static_cast<float>(shape_.middle()));
      for (Index at = block * code_bytes; at < (block + 1) * code_bytes; at += 4) {
        std::uint32_t word = 0;
        if (at + 4 <= column_bytes) {
          std::memcpy(&word, codes + at, sizeof word);
        } else if (at < column_bytes) {
          std::memcpy(&word, codes + at, column_bytes - at);
        }
        put(detail::interleave_codes(word, shape_.bits) ^ flip);
      }
    }
  }
}

TENON_DEFINE detail::NBitsPanel NBitsGemm::panel(const std::byte* packed, Index column,
                                                 const float* bias, float* y) const {
  return {shape_, packed + column * column_bytes_,
          std::min(gemm_.panel_columns(), shape_.columns - column), bias ? bias + column : nullptr,
          y + column};
}

TENON_DEFINE void NBitsGemm::multiply(const Threads& threads, const float* a, Index rows,
                                      const std::byte* packed, const float* bias, float* y,
                                      float* scratch) const {
  if (quantize_ != nullptr) return multiply_bytes(threads, a, rows, packed, bias, y, scratch);
  if (rows > 1 || shape_.depth % 16 != 0)
    return multiply_floats(threads, a, rows, packed, bias, y, scratch);
  const Index width = gemm_.panel_columns();
  threads.for_ranges(divide_up(shape_.columns, width), shape_.depth * width,
                     [&](Index begin, Index end) {
                       for (Index i = begin; i < end; ++i) {
                         const detail::NBitsPanel own = panel(packed, i * width, bias, y);
                         row_product_(&own, a);
                       }
                     });
}

TENON_DEFINE void NBitsGemm::multiply_bytes(const Threads& threads, const float* a, Index rows,
                                            const std::byte* packed, const float* bias, float* y,
                                            float* scratch) const {
  const Index spare_floats = byte_panel_floats();
  const detail::QuantizedRows bytes = quantized(rows, scratch + threads.count() * spare_floats);
  threads.for_ranges(rows, 2 * shape_.depth, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) quantize_(a, &bytes, row);
  });
  // A block of A stays in L2 while the panels pass, and repays the unpacking of each.
  const Index most_rows = std::clamp<Index>((96 << 10) / bytes.row_words(), 48, 264);
  const Index block_rows = detail::even_part(rows, most_rows, detail::QuantizedRows::tile_rows);
  const Index width = gemm_.panel_columns();
  const Index panels = divide_up(shape_.columns, width);
  // For few rows, a task of one panel would be over too soon.
  const Index together = std::min(divide_up(1 << 17, rows * shape_.depth * width),
                                  divide_up(panels, 6 * threads.count()));
  const Index tasks = divide_up(panels, together);
  threads.for_each(divide_up(rows, block_rows) * tasks, [&](Index task, int lane) {
    const Index row = task / tasks * block_rows;
    const Index first = task % tasks * together;
    for (Index i = first; i < std::min(panels, first + together); ++i) {
      const detail::NBitsPanel own = panel(packed, i * width, bias, y);
      integer_product_(&own, &bytes, row, std::min(rows, row + block_rows),
                       reinterpret_cast<std::byte*>(scratch + lane * spare_floats));
    }
  });
}

TENON_DEFINE void NBitsGemm::multiply_floats(const Threads& threads, const float* a, Index rows,
                                             const std::byte* packed, const float* bias, float* y,
                                             float* scratch) const {
  const Index width = gemm_.panel_columns();
  threads.for_each(divide_up(shape_.columns, detail::unpacked_columns), [&](Index task, int lane) {
    const Index first = task * detail::unpacked_columns;
    const Index columns = std::min(detail::unpacked_columns, shape_.columns - first);
    float* unpacked = scratch + lane * detail::unpacked_depth * detail::unpacked_columns;
    for (Index k = 0; k < shape_.depth; k += detail::unpacked_depth) {
      const Index depth = std::min(detail::unpacked_depth, shape_.depth - k);
      // Unpack in order, since the depth is rounded up and a panel may overrun into the next.
      for (Index column = 0; column < columns; column += width) {
        const detail::NBitsPanel own = panel(packed, first + column, nullptr, y);
        unpack_(&own, k, k + round_up(depth, 16), unpacked + column * depth);
      }
      const Epilogue epilogue = k == 0 ? Epilogue{.bias = bias} : Epilogue{.residual = y};
      gemm_.multiply({}, Matrix<float>{a + k, rows, depth, shape_.depth},
                     reinterpret_cast<const std::byte*>(unpacked),
                     {y + first, columns, shape_.columns, epilogue.from(first, first)});
    }
  });
}

}  // namespace tenon::compute::inline TENON_ABI
