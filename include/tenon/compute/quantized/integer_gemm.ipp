#pragma once

#include <tenon/compute/plain_loop.hpp>
#include <tenon/compute/quantized/integer_gemm.hpp>
#include <tenon/compute/quantized/matrix_tiles.hpp>
#include <tenon/core/buffer.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

// The packed weights are each column's sum, a flag for each step of each panel, and the panels. A
// step is four rows of signed bytes, interleaved column by column. Its flag is all ones if a pair
// of weights is large enough to saturate in `PairedBytes`.
struct IntegerLayout {
  IntegerLayout(Index runs, Index run_length, Index columns)
      : steps{checked_multiply(runs, divide_up(run_length, 4))} {
    constexpr Index least_panel_columns = 8;
    const Index padded = round_up(columns, Gemm::most_panel_columns);
    flags_at = checked_multiply(padded, 4);
    panels_at =
        round_up(checked_add(flags_at, checked_multiply(steps, padded / least_panel_columns)),
                 buffer_alignment);
    bytes = checked_add(panels_at, checked_multiply(steps, flags_at));
  }

  Index steps;
  Index flags_at;
  Index panels_at;
  Index bytes;
};

// Eight at a time, in the 16-bit fields of a word.
inline std::uint32_t sum_of_bytes(const std::uint8_t* bytes, Index count) {
  constexpr std::uint64_t low_bytes = 0x00ff00ff00ff00ffU;
  std::uint32_t sum = 0;
  Index i = 0;
  while (i + 8 <= count) {
    std::uint64_t fields = 0;
    for (const Index end = std::min(count, i + 256); i + 8 <= end; i += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes + i, sizeof word);
      fields += (word & low_bytes) + (word >> 8 & low_bytes);
    }
    sum += static_cast<std::uint32_t>(fields * 0x0001000100010001U >> 48);
  }
  for (; i < count; ++i) sum += bytes[i];
  return sum;
}

}  // namespace detail

TENON_DEFINE IntegerGemm::IntegerGemm(const Cpu& cpu)
    : finish_{resolve<detail::FinishIntegers>(cpu)} {
  detail::with_byte_products(cpu, [&]<class Set, class Products>(Set, Products) {
    name_ = Products::name;
    run_ = &detail::Compiled<detail::IntegerTiles<Products>, Set>::run;
    panel_columns_ = Set::tile.vectors * Set::vector_bytes / 4;
    if constexpr (Set::isa == Isa::neon) {
      if (!cpu.byte_matrices) return;
      name_ = detail::MatrixTiles::name;
      run_ = &detail::Compiled<detail::MatrixTiles, Set>::run;
    }
  });
}

TENON_DEFINE Index IntegerGemm::packed_bytes(Index runs, Index run_length, Index columns) {
  return detail::IntegerLayout{runs, run_length, columns}.bytes;
}

TENON_DEFINE void IntegerGemm::pack(const Matrix<std::uint8_t>& b, bool is_signed, Index run_length,
                                    std::byte* packed) const {
  const Index runs = run_length == 0 ? 0 : b.rows / run_length;
  const detail::IntegerLayout layout{runs, run_length, b.columns};
  const Index width = panel_columns_;
  const std::uint8_t flip = is_signed ? 0 : 0x80;
  std::memset(packed, 0, layout.bytes);
  auto* sums = reinterpret_cast<std::uint32_t*>(packed);
  auto* flag = reinterpret_cast<std::int8_t*>(packed + layout.flags_at);
  auto* to = reinterpret_cast<std::int8_t*>(packed + layout.panels_at);
  for (Index first = 0; first < b.columns && b.rows > 0; first += width) {
    const Matrix<std::uint8_t> part = b.some_columns(first, std::min(width, b.columns - first));
    for (Index run = 0; run < runs; ++run) {
      for (Index k = 0; k < run_length; k += 4, to += 4 * width) {
        // The step's four rows, with zeros beyond the matrix.
        std::uint8_t rows[4][Gemm::most_panel_columns];
        std::memset(rows, flip, sizeof rows);
        for (Index i = 0; i < std::min<Index>(4, run_length - k); ++i) {
          const std::uint8_t* from = part.data + (run * run_length + k + i) * part.row_stride;
          if (part.column_stride == 1) std::memcpy(rows[i], from, part.columns);
          for (Index j = 0; j < part.columns && part.column_stride != 1; ++j)
            rows[i][j] = from[j * part.column_stride];
        }
        std::int8_t step[4 * Gemm::most_panel_columns];
        std::int16_t pairs[2][Gemm::most_panel_columns];
        for_each_independent(width, [&](Index j) {
          const auto weight = [&](int i) {
            return step[4 * j + i] = static_cast<std::int8_t>(rows[i][j] ^ flip);
          };
          pairs[0][j] = static_cast<std::int16_t>(weight(0) + weight(1));
          pairs[1][j] = static_cast<std::int16_t>(weight(2) + weight(3));
        });
        std::memcpy(to, step, 4 * width);
        for_each_independent(width, [&](Index j) { sums[first + j] += pairs[0][j] + pairs[1][j]; });
        std::int16_t widest = 0;
        for (Index j = 0; j < width; j += 8) {
          for (Index i = j; i < j + 8; ++i)
            widest = std::max<std::int16_t>(
                widest,
                static_cast<std::int16_t>(std::max(std::abs(pairs[0][i]), std::abs(pairs[1][i]))));
        }
        // A pair that sums to at most 128 cannot saturate, since 255 * 128 fits in 16 bits.
        *flag++ = widest > 128 ? -1 : 0;
      }
    }
  }
}

TENON_DEFINE void IntegerGemm::multiply(const Threads& threads, const RowsOf<std::uint8_t>& a,
                                        const std::byte* packed, const IntegerOutput& c) const {
  if (a.count == 0 || c.columns == 0) return;
  const Index run_words = divide_up(a.run_length, 4);
  const detail::IntegerLayout layout{std::ssize(a.run_offsets), a.run_length, c.columns};
  const Index panel_bytes = layout.steps * 4 * panel_columns_;
  const auto* column_sums = reinterpret_cast<const std::uint32_t*>(packed);
  const auto* flags = reinterpret_cast<const std::int8_t*>(packed + layout.flags_at);
  bool has_b_zeros = false;
  for (Index j = 0; j < (c.b.zero_step == 0 ? 1 : c.columns); ++j)
    has_b_zeros |= c.b.zero(j) != 128;

  // Threads split the rows where they can, as in `Gemm`.
  const bool rows_first = a.count >= std::min(c.columns, Index{32} * threads.count());
  const Index parts =
      round_up(divide_up(a.count, detail::integer_block_rows), rows_first ? threads.count() : 1);
  const Index block_rows = round_up(divide_up(a.count, parts), 8);
  const Index row_blocks = divide_up(a.count, block_rows);
  const Index panel_count = divide_up(c.columns, panel_columns_);
  const Index wanted =
      std::clamp<Index>(panel_bytes * panel_count / divide_up(Index{1} << 18, a.count), 1,
                        Index{8} * threads.count());
  const Index block_panels = std::clamp<Index>(panel_count / divide_up(wanted, row_blocks), 1, 16);
  const Index column_blocks = divide_up(panel_count, block_panels);
  threads.for_each(row_blocks * column_blocks, [&](Index task, int) {
    const Index row = (rows_first ? task / column_blocks : task % row_blocks) * block_rows;
    const Index first =
        (rows_first ? task % column_blocks : task / row_blocks) * block_panels * panel_columns_;
    const Index last = std::min(first + block_panels * panel_columns_, c.columns);
    const Index rows = std::min(block_rows, a.count - row);
    const std::uint8_t* starts[detail::integer_block_rows];
    a.locate(row, {starts, starts + rows});
    std::fill(starts + rows, starts + block_rows, starts[rows - 1]);
    std::uint32_t row_sums[detail::integer_block_rows];
    for (Index r = 0; r < rows && has_b_zeros; ++r) {
      row_sums[r] = 0;
      for (const Index offset : a.run_offsets) {
        row_sums[r] += detail::sum_of_bytes(starts[r] + offset, a.run_length) -
                       static_cast<unsigned>(a.run_length) * c.a.zero(row + r);
      }
    }
    alignas(buffer_alignment)
        std::uint32_t results[detail::integer_block_rows * Gemm::most_panel_columns];
    for (Index column = first; column < last; column += panel_columns_) {
      const Index number = column / panel_columns_;
      const std::byte* panel = packed + layout.panels_at + number * panel_bytes;
      detail::IntegerSums sums{results,
                               rows,
                               std::min(panel_columns_, last - column),
                               panel_columns_,
                               column_sums + column,
                               has_b_zeros ? row_sums : nullptr,
                               0};
      const detail::IntegerBlock block{starts,
                                       a.run_offsets,
                                       run_words,
                                       panel,
                                       flags + number * layout.steps,
                                       panel + panel_bytes,
                                       results,
                                       &sums};
      run_(&block);
      const IntegerOutput part = c.from(row, column);
      finish_(&sums, &part);
    }
    c.epilogue.activate(static_cast<float*>(c.from(row, first).data), rows, last - first, c.stride);
  });
}

TENON_DEFINE void IntegerGemm::finish(const float* sums, Index rows, const IntegerOutput& c) const {
  const detail::IntegerSums all{reinterpret_cast<const std::uint32_t*>(sums),
                                rows,
                                c.columns,
                                c.columns,
                                nullptr,
                                nullptr,
                                0,
                                true};
  finish_(&all, &c);
}

}  // namespace tenon::compute::inline TENON_ABI
