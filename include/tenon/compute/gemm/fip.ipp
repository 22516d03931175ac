// Preparing weights, cache blocking and threading for `Fip`.
#pragma once

#include <algorithm>
#include <cmath>
#include <tenon/compute/gemm/fip.hpp>
#include <tenon/compute/gemm/fip_tiles.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {
inline constexpr Index longest_fip_part = 768;
}  // namespace detail

TENON_DEFINE std::optional<Fip> Fip::adopt(const Cpu& cpu, std::byte* packed, Index depth,
                                           Index columns) {
  Fip fip;
  void (*find_factors)(const detail::FipPanel*) = nullptr;
  void (*measure)(const detail::FipPanel*, float*, float*) = nullptr;
  void (*scale)(const detail::FipPanel*) = nullptr;
  detail::with_instruction_set(cpu.isa, [&]<class Set>(Set) {
    if constexpr (is_built_for(Set::isa)) {
      fip.run_ = &detail::Compiled<detail::FipTiles, Set>::run;
      fip.panel_columns_ = detail::FloatTiles<detail::FloatWeights>::panel_columns<Set>;
      find_factors = &detail::Compiled<detail::FindFipFactors, Set>::run;
      measure = &detail::Compiled<detail::MeasureFipColumns, Set>::run;
      scale = &detail::Compiled<detail::ScaleFipPanel, Set>::run;
    }
  });
  if (fip.run_ == nullptr || depth == 0 || columns == 0) return {};
  const Index width = fip.panel_columns_;
  const Index padded = round_up(columns, width);
  auto* panels = reinterpret_cast<float*>(packed);
  fip.panels_ = panels;
  fip.depth_ = depth;
  fip.factors_.resize(padded);

  const Index length = detail::even_part(depth, detail::longest_fip_part, detail::fip_period);
  for (Index first = 0; first < depth; first += length) {
    Part& part = fip.parts_.emplace_back(Part{first, std::min(length, depth - first)});
    part.corrections.resize(padded);
    part.signs.resize(detail::fip_row_floats(part.length));
    for (Index k = 0; k + detail::fip_period <= part.length; k += detail::fip_period) {
      part.signs[k] = 1;
      part.signs[k + 4] = -1;
    }
  }

  // Gaussian noise has a density of 0.8, so few rows would meet a higher requirement than this.
  constexpr float most_density = 0.7F;
  for (Index column = 0; column < padded; column += width) {
    const detail::FipPanel panel{panels + column * depth, width, depth, &fip.factors_[column]};
    find_factors(&panel);
    if (std::any_of(panel.factors, panel.factors + width, [](float x) { return std::isnan(x); }))
      return {};
    for (Part& part : fip.parts_) {
      const detail::FipPanel some{panel.weights + part.first * width, width, part.length,
                                  panel.factors};
      std::array<float, Gemm::most_panel_columns> densities{};
      measure(&some, densities.data(), &part.corrections[column]);
      part.least_density =
          std::max(part.least_density, *std::max_element(densities.begin(), densities.end()));
      if (part.least_density > most_density) return {};
    }
  }
  for (Index column = 0; column < padded; column += width) {
    const detail::FipPanel panel{panels + column * depth, width, depth, &fip.factors_[column]};
    scale(&panel);
  }
  return fip;
}

TENON_DEFINE Index Fip::scratch_floats(Index rows, Index depth, int threads) {
  return threads *
         (detail::fip_row_places(std::min(rows, detail::most_fip_rows)) + detail::fip_batch) *
         detail::fip_row_floats(std::min(depth, detail::longest_fip_part));
}

TENON_DEFINE void Fip::multiply(const Threads& threads, const GemmRows& a, const GemmOutput& c,
                                float* scratch) const {
  if (a.count == 0) return;
  const Index lanes =
      depth_ * c.columns < divide_up(detail::least_task_cost, a.count) ? 1 : threads.count();
  // Small weights stay in the cache when reread, so take fewer rows, whose copies stay there too.
  const Index row_limit = depth_ * c.columns <= Index{1} << 15 ? 48 : detail::most_fip_rows;
  // Each task copies its rows, so threads share out the columns only if the rows are few.
  const bool by_rows = a.count >= std::min(c.columns, 32 * lanes);
  const Index parts = round_up(divide_up(a.count, row_limit), by_rows ? lanes : 1);
  const Index block_rows = round_up(divide_up(a.count, parts), detail::fip_group);
  const Index row_blocks = divide_up(a.count, block_rows);
  // A task must be short enough for a cancelled run to stop soon.
  const Index column_limit = std::max<Index>((Index{1} << 23) / depth_, 256);
  const Index column_parts = round_up(divide_up(c.columns, column_limit), by_rows ? 1 : lanes);
  const Index block_columns = round_up(divide_up(c.columns, column_parts), panel_columns_);
  const Index column_blocks = divide_up(c.columns, block_columns);
  const Index panel_floats = depth_ * panel_columns_;

  threads.at_most(static_cast<int>(lanes))
      .for_each(row_blocks * column_blocks, [&](Index task, int lane) {
        const Index row = (by_rows ? task / column_blocks : task % row_blocks) * block_rows;
        const Index column = (by_rows ? task % column_blocks : task / row_blocks) * block_columns;
        const float* storage[detail::most_fip_rows];
        const std::span<const float*> starts{storage,
                                             storage + std::min(block_rows, a.count - row)};
        a.locate(row, starts);

        const Index at = row * c.stride + column;
        const Epilogue whole = c.epilogue.from(column, at);
        const float* panels = panels_ + column * depth_;
        for (const Part& part : parts_) {
          // Later parts add to what the earlier ones stored. Only the last clamps and activates.
          const bool is_last = &part == &parts_.back();
          Epilogue epilogue = part.first == 0 ? whole : Epilogue{whole.alpha, nullptr, c.data + at};
          epilogue.clamp = is_last ? whole.clamp : Clamp<float>{};
          epilogue.activation = is_last ? whole.activation : nullptr;
          const detail::FipBlock block{
              .rows = starts,
              .run_offsets = a.run_offsets,
              .run_length = a.run_length,
              .first = part.first,
              .length = part.length,
              .signs = part.signs.data(),
              .least_density = part.least_density,
              .copies = scratch + scratch_floats(a.count, depth_, lane),
              .weights = panels + part.first * panel_columns_,
              .panel_floats = panel_floats,
              .next_weights = panels + (is_last ? 0 : (part.first + part.length) * panel_columns_),
              .factors = &factors_[column],
              .corrections = &part.corrections[column],
              .output = {c.data + at, std::min(block_columns, c.columns - column), c.stride,
                         epilogue}};
          run_(&block);
        }
      });
}

TENON_DEFINE void Fip::multiply(const Threads& threads, const Matrix<float>& a, const GemmOutput& c,
                                float* scratch) const {
  const auto locate = [&](Index first, std::span<const float*> starts) {
    for (const float*& start : starts) start = a.data + first++ * a.row_stride;
  };
  static constexpr std::array<Index, 1> one_run{0};
  multiply(threads, GemmRows{a.rows, locate, one_run, a.columns}, c, scratch);
}

}  // namespace tenon::compute::inline TENON_ABI
