// Packing, cache blocking and threading: everything in a product above the register tile.
#pragma once

#include <tenon/compute/gemm/dot_tiles.hpp>
#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/gemm/gemm_bf16_tiles.hpp>
#include <tenon/compute/gemm/gemm_tiles.hpp>
#include <tenon/compute/movement/transpose.hpp>
#include <tenon/core/buffer.hpp>

namespace tenon::compute::inline TENON_ABI {
namespace detail {

inline constexpr Index max_block_rows = 256;
inline constexpr Index max_block_columns = 256;

// Writes up to one panel's worth of columns, with zeros beyond the matrix.
template <class Element, Index Step>
void pack_panel(const Matrix<float>& b, Index panel_columns, std::byte* panel) {
  auto* to = reinterpret_cast<Element*>(panel);
  if (b.columns < panel_columns || b.rows % Step != 0) {
    std::fill_n(to, round_up(b.rows, Step) * panel_columns, Element{});
  }
  if constexpr (std::same_as<Element, float>) {
    if (b.row_stride == 1)
      return transpose(b.data, b.column_stride, to, panel_columns, b.rows, b.columns);
  }
  for (Index k = 0; k < b.rows; ++k) {
    const float* from = b.data + k * b.row_stride;
    Element* line = to + k / Step * Step * panel_columns + k % Step;
    Index j = 0;
    if constexpr (std::same_as<Element, float>) {
      constexpr Index chunk = 8;
      for (; b.column_stride == 1 && j + chunk <= b.columns; j += chunk) {
        std::memcpy(line + j, from + j, chunk * sizeof(float));
      }
    }
    for (; j < b.columns; ++j) line[j * Step] = static_cast<Element>(from[j * b.column_stride]);
  }
}

}  // namespace detail

template <class Routine, class Set>
Gemm Gemm::from_routine() {
  using Element = typename Routine::Element;
  static_assert(most_depth_step % Routine::depth_step == 0 &&
                most_panel_columns % Routine::template panel_columns<Set> == 0);
  Gemm gemm;
  gemm.name_ = Routine::name;
  gemm.tile_rows_ = Routine::template tile_rows<Set>;
  gemm.tile_panels_ = Routine::template tile_panels<Set>;
  gemm.panel_columns_ = Routine::template panel_columns<Set>;
  // Processors with the widest vectors have twice the L2.
  gemm.block_depth_ =
      detail::max_block_depth / (Set::vector_bytes == detail::Avx512::vector_bytes ? 1 : 2);
  gemm.depth_step_ = Routine::depth_step;
  gemm.element_bytes_ = sizeof(Element);
  gemm.pack_ = &detail::pack_panel<Element, Routine::depth_step>;
  gemm.run_ = &detail::Compiled<Routine, Set>::run;
  return gemm;
}

TENON_DEFINE Gemm Gemm::fp32(const Cpu& cpu) {
  Gemm gemm;
  detail::with_instruction_set(cpu.isa, [&]<class Set>(Set) {
    gemm = from_routine<detail::FloatTiles<detail::FloatWeights>, Set>();
  });
  return gemm;
}

TENON_DEFINE Gemm Gemm::dots(const Cpu& cpu) {
  Gemm gemm;
  detail::with_instruction_set(
      cpu.isa, [&]<class Set>(Set) { gemm = from_routine<detail::DotTiles, Set>(); });
  return gemm;
}

TENON_DEFINE Gemm Gemm::bf16(const Cpu& cpu) {
  Gemm gemm;
  detail::with_instruction_set(cpu.isa, [&]<class Set>(Set) {
    gemm = from_routine<detail::FloatTiles<detail::WidenedBf16Weights>, Set>();
    if constexpr (Set::isa == Isa::neon) {
      if (cpu.bf16_products) gemm = from_routine<detail::Bf16Tiles<detail::BlockProducts>, Set>();
    } else if constexpr (Set::vector_bytes == detail::Avx512::vector_bytes) {
      if (cpu.bf16_products) gemm = from_routine<detail::Bf16Tiles<detail::PairProducts>, Set>();
    }
  });
  return gemm;
}

TENON_DEFINE Gemm Gemm::widening(const Cpu& cpu, DataType type) {
  Gemm gemm;
  detail::with_instruction_set(cpu.isa, [&]<class Set>(Set) {
    if (type == type_of<BFloat16>) {
      gemm = from_routine<detail::FloatTiles<detail::WidenedBf16Weights>, Set>();
    } else {
      gemm = from_routine<detail::FloatTiles<detail::WidenedFloat16Weights>, Set>();
      gemm.run_columns_ = Set::vector_bytes / sizeof(float);
      gemm.pack_ = nullptr;
    }
  });
  return gemm;
}

TENON_DEFINE void Gemm::pack_halves(const Matrix<std::uint16_t>& b, std::byte* packed) const {
  std::memset(packed, 0, packed_bytes(b.rows, b.columns));
  Index places[most_panel_columns];
  for (Index j = 0; j < panel_columns_; ++j)
    places[j] = j / run_columns_ * run_columns_ * depth_step_ + j % run_columns_;
  // Go in bands of rows, since in a large matrix each row of a panel is on a different page.
  const Index band = b.column_stride == 1 ? 32 : b.rows;
  for (Index first = 0; first < b.rows; first += band) {
    for (Index column = 0; column < b.columns; column += panel_columns_) {
      auto* panel = reinterpret_cast<std::uint16_t*>(packed + offset_of_column(b.rows, column));
      const Index columns = std::min(panel_columns_, b.columns - column);
      for (Index k = first; k < std::min(b.rows, first + band); ++k) {
        const std::uint16_t* from = b.data + k * b.row_stride + column * b.column_stride;
        const Index within = k & (depth_step_ - 1);
        std::uint16_t* line = panel + (k - within) * panel_columns_ + within * run_columns_;
        for (Index j = 0; j < columns; ++j) line[places[j]] = from[j * b.column_stride];
      }
    }
  }
}

TENON_DEFINE Index Gemm::panel_bytes(Index depth) const {
  // The step is a power of two.
  return checked_multiply(checked_add(depth, depth_step_ - 1) & -depth_step_,
                          panel_columns_ * element_bytes_);
}

TENON_DEFINE Index Gemm::packed_bytes(Index depth, Index columns) const {
  return round_up(checked_multiply(panel_bytes(depth), divide_up(columns, panel_columns_)),
                  buffer_alignment);
}

TENON_DEFINE void Gemm::pack_rows(const Threads& threads, const Matrix<float>& b, Index first,
                                  Index depth, std::byte* packed) const {
  const Index stride = panel_bytes(depth);
  std::byte* start = packed + panel_bytes(first);
  threads.for_ranges(
      divide_up(b.columns, panel_columns_), b.rows * panel_columns_, [&](Index begin, Index end) {
        // Go in bands of rows, since in a large matrix each row of a panel is on a different page.
        const Index band = b.column_stride == 1 ? 32 : std::max<Index>(b.rows, 1);
        for (Index row = 0; row < b.rows; row += band) {
          const Matrix<float> rows = b.some_rows(row, std::min(band, b.rows - row));
          std::byte* to = start + panel_bytes(row);
          for (Index panel = begin; panel < end; ++panel) {
            const Index column = panel * panel_columns_;
            pack_(rows.some_columns(column, std::min(panel_columns_, b.columns - column)),
                  panel_columns_, to + panel * stride);
          }
        }
      });
}

TENON_DEFINE void Gemm::multiply(const Threads& threads, const GemmRows& a, const std::byte* packed,
                                 const GemmOutput& c) const {
  if (a.count == 0 || c.columns == 0) return;
  const Index runs = a.run_length == 0 ? 1 : std::ssize(a.run_offsets);
  const Index depth = runs * a.run_length;
  const Index stride = panel_bytes(depth);

  // The split of the depth depends only on its size, so the thread count never reorders a sum.
  const Index length = std::max<Index>(a.run_length, 1);
  const Index part_length = detail::even_part(length, block_depth_, 4);
  const Index part_runs = detail::even_part(runs, std::max<Index>(1, block_depth_ / length), 1);

  // A block of A should stay in L2 while the panels pass.
  const Index row_limit =
      std::min(detail::max_block_rows, 208 * block_depth_ / (part_length * part_runs)) /
      tile_rows_ * tile_rows_;
  // Each thread starts on its own range of tasks. Splitting by rows lets it read what it wrote for
  // the previous node, but it then reads all the weights, which pays only with enough rows.
  const bool rows_first = a.count >= std::min(c.columns, Index{32} * threads.count());
  const Index parts = round_up(divide_up(a.count, row_limit), rows_first ? threads.count() : 1);
  const Index block_rows = round_up(divide_up(a.count, parts), tile_rows_);
  const Index row_blocks = divide_up(a.count, block_rows);
  const Index worthwhile = depth * c.columns / divide_up(detail::least_task_cost, a.count);
  const Index wanted =
      threads.count() == 1 ? 1 : std::clamp<Index>(worthwhile, 1, Index{8} * threads.count());
  const Index column_unit = panel_columns_ * (a.count == 1 ? 4 : tile_panels_);
  const Index column_limit =
      std::clamp(c.columns / divide_up(wanted, row_blocks), column_unit, detail::max_block_columns);
  const Index block_columns = detail::even_part(c.columns, column_limit, column_unit);
  const Index column_blocks = divide_up(c.columns, block_columns);

  threads.for_each(row_blocks * column_blocks, [&](Index task, int) {
    const Index row = (rows_first ? task / column_blocks : task % row_blocks) * block_rows;
    const Index column = (rows_first ? task % column_blocks : task / row_blocks) * block_columns;
    const float* storage[detail::max_block_rows];
    const std::span<const float*> starts{storage, storage + std::min(block_rows, a.count - row)};
    a.locate(row, starts);
    const Index at = row * c.stride + column;
    const Epilogue whole = c.epilogue.from(column, at);
    const Index columns = std::min(block_columns, c.columns - column);
    const std::byte* panels = packed + column / panel_columns_ * stride;

    for (Index run = 0; run < runs; run += part_runs) {
      for (Index skipped = 0; skipped < length; skipped += part_length) {
        const Index taken_runs = std::min(part_runs, runs - run);
        const Index taken = std::min(part_length, a.run_length - skipped);
        const Index done = run * a.run_length + skipped;
        const Index after = done + taken_runs * taken;
        const Index offset = a.run_offsets[run] + skipped;
        // Later parts add to what the earlier ones stored, and only the last one clamps.
        Epilogue part = done == 0 ? whole : Epilogue{whole.alpha, nullptr, c.data + at};
        part.clamp = after == depth ? whole.clamp : Clamp<float>{};
        const bool goes_on = after < depth || column + columns == c.columns;
        const detail::GemmBlock block{
            .rows = starts,
            .run_offsets =
                skipped > 0 ? std::span{&offset, 1} : a.run_offsets.subspan(run, taken_runs),
            .run_length = taken,
            .weights = panels + panel_bytes(done),
            .panel_bytes = stride,
            .next_weights =
                panels + (goes_on ? panel_bytes(after) : columns / panel_columns_ * stride),
            .output = {c.data + at, columns, c.stride, part}};
        run_(&block);
      }
    }
    whole.activate(c.data + at, std::ssize(starts), columns, c.stride);
  });
}

TENON_DEFINE void Gemm::multiply(const Threads& threads, const Matrix<float>& a,
                                 const std::byte* packed, const GemmOutput& c) const {
  const auto locate = [&](Index first, std::span<const float*> starts) {
    for (const float*& start : starts) start = a.data + first++ * a.row_stride;
  };
  static constexpr std::array<Index, 1> one_run{0};
  // Dividing a small product into blocks would take longer than multiplying it.
  if (a.rows > 0 && a.rows <= detail::max_block_rows && a.columns <= block_depth_ &&
      c.columns <= detail::max_block_columns &&
      (threads.count() == 1 || a.rows * a.columns * c.columns < detail::least_task_cost)) {
    const float* storage[detail::max_block_rows];
    const std::span<const float*> starts{storage, storage + a.rows};
    locate(0, starts);
    const detail::GemmBlock block{
        starts,
        one_run,
        a.columns,
        packed,
        panel_bytes(a.columns),
        a.rows == 1 ? packed
                    : packed + panel_bytes(a.columns) * divide_up(c.columns, panel_columns_),
        c};
    run_(&block);
    return c.epilogue.activate(c.data, a.rows, c.columns, c.stride);
  }
  multiply(threads, GemmRows{a.rows, locate, one_run, a.columns}, packed, c);
}

}  // namespace tenon::compute::inline TENON_ABI
