#pragma once

#include <tenon/compute/attention/grouped_attention.hpp>
#include <tenon/compute/attention/key_chunks.hpp>
#include <tenon/compute/movement/transpose.hpp>
#include <tenon/core/numbers.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

// Exporters mask a key by adding the lowest float32 or float16. Such keys are skipped, unless the
// query's max score is below `least_seen_score` or their own scores could outweigh the mask. Scores
// of float32 keys often could outweigh the lowest float16, so their threshold is lower.
inline float hiding_addend(DataType keys) { return keys == type_of<float> ? -1e9F : -6e4F; }
inline constexpr float least_seen_score = -3e4F;
// Only a score that is about to overflow could outweigh a mask below this.
inline constexpr float overwhelming_addend = -1e30F;

// How the work is split into tasks. Few rows give few tasks, so then the keys are split too.
struct GroupedTasks {
  static constexpr Index most_parts = 8;

  explicit GroupedTasks(const GroupedSizes& sizes)
      : rows{sizes.steps * sizes.group},
        has_few_rows{sizes.steps == 1 || rows <= 8},
        blocks{divide_up(rows, block_side)},
        count{Shape{sizes.items, sizes.heads, blocks}.count()},
        lane_floats{checked_multiply(
            block_side,
            checked_add(checked_multiply(2, sizes.depth + sizes.values),
                        std::max({sizes.depth, sizes.values, block_side}) + 2 * block_side + 2))},
        part_floats{
            has_few_rows
                ? round_up(checked_multiply(std::min(rows, block_side), sizes.values + 2), 16)
                : 0} {}

  Index rows;
  bool has_few_rows;
  Index blocks;
  Index count;
  Index lane_floats;
  Index part_floats;  // the running softmax of a block, over one part of its keys
};

}  // namespace detail

// Up to 64 rows that share a key-value head. Row r is query head r % group of step r / group.
class GroupedAttention::Block {
  static constexpr Index side = detail::block_side;

 public:
  // The online softmax state of `count` rows. For `AcrossRows`, the sums are transposed, and
  // `count` is `side`.
  struct Running {
    Running(float* memory, Index count)
        : peaks{memory}, totals{memory + count}, sums{memory + 2 * count} {}

    float* peaks;
    float* totals;
    float* sums;
  };

  Block(const GroupedAttention& owner, const GroupedWork& work, Index slab, Index first, Index rows,
        float* scratch)
      : owner_{owner},
        work_{work},
        sizes_{work.sizes},
        item_{slab / sizes_.heads},
        head_{slab % sizes_.heads},
        first_{first},
        rows_{rows},
        q_{scratch},
        k_{q_ + side * sizes_.depth},
        v_{k_ + side * sizes_.depth},
        scores_{v_ + side * sizes_.values},
        addends_{scores_ + side * side},
        own_{addends_ + side * side},
        staged_{own_ + side * (sizes_.values + 2)} {}

  void attend_across() {
    const Running running{own_, side};
    find_ranges(false);
    load_queries(staged_);
    if (rows_ < side) std::fill_n(q_, side * sizes_.depth, 0.0F);
    detail::transpose(staged_, sizes_.depth, q_, side, sizes_.depth, rows_);
    sweep(all_, true, running, side);
    detail::transpose(running.sums, side, staged_, sizes_.values, rows_, sizes_.values);
    std::uint64_t unsettled = 0;
    for (Index r = 0; r < rows_; ++r) {
      if (!finish(r, running.peaks[r], running.totals[r], staged_ + r * sizes_.values))
        unsettled |= std::uint64_t{1} << r;
    }
    for (Index r = 0; r < rows_; ++r) {
      if ((unsettled >> r & 1U) != 0) attend_in_full(r);
    }
  }

  void attend_along(Index part, Index parts, const Running& running) {
    find_ranges(false);
    load_queries(q_);
    const Index length = round_up(divide_up(all_.end - all_.begin, parts), 16);
    const Index begin = all_.begin + part * length;
    sweep({begin, std::min(all_.end, begin + length)}, false, running, rows_);
  }

  void join(float* memory, Index parts, Index part_floats) {
    const Running all{memory, rows_};
    const Index values = sizes_.values;
    if (work_.penalty > detail::overwhelming_addend || work_.mask.data != nullptr)
      find_ranges(false);
    for (Index r = 0; r < rows_; ++r) {
      float* sums = all.sums + r * values;
      for (Index part = 1; part < parts; ++part) {
        const Running other{memory + part * part_floats, rows_};
        const float peak = std::max(all.peaks[r], other.peaks[r]);
        const float ours = all.peaks[r] == peak ? 1 : std::exp(all.peaks[r] - peak);
        const float theirs = other.peaks[r] == peak ? 1 : std::exp(other.peaks[r] - peak);
        const float* more = other.sums + r * values;
        for_each_independent(values, [=](Index i) { sums[i] = sums[i] * ours + more[i] * theirs; });
        all.totals[r] = all.totals[r] * ours + other.totals[r] * theirs;
        all.peaks[r] = peak;
      }
      if (!finish(r, all.peaks[r], all.totals[r], sums)) attend_in_full(r);
    }
  }

 private:
  template <class T>
  T* row_of(const HeadRows<T>& tensor, Index r) const {
    return tensor.row(item_, head_of(r), step_of(r));
  }
  Index head_of(Index r) const { return head_ * sizes_.group + (first_ + r) % sizes_.group; }
  Index step_of(Index r) const { return (first_ + r) / sizes_.group; }

  bool is_padding(Index key) const {
    const Index at = work_.padding.offset(item_, 0, 0) + key * work_.padding.strides[3];
    const void* flags = work_.padding.data;
    if (work_.padding_bytes == 8) return static_cast<const std::int64_t*>(flags)[at] == 0;
    if (work_.padding_bytes == 4) return static_cast<const std::int32_t*>(flags)[at] == 0;
    return static_cast<const std::uint8_t*>(flags)[at] == 0;
  }

  // Finds the keys that each row must visit. With `in_full`, masked keys are not skipped, and keep
  // their finite penalties.
  void find_ranges(bool in_full) {
    in_full = in_full || work_.penalty > detail::hiding_addend(owner_.stored_);
    hidden_ = in_full ? work_.penalty : -INFINITY;
    all_ = {work_.keys, 0};
    weakest_ = in_full ? -INFINITY : work_.penalty;
    for (Index r = 0; r < rows_; ++r) {
      KeyRange& range = ranges_[r];
      const bool is_alike = r > 0 && step_of(r) == step_of(r - 1) && work_.mask.strides[1] == 0;
      range = is_alike ? ranges_[r - 1] : work_.range(item_, step_of(r));
      range.end = std::clamp<Index>(range.end, 0, work_.keys);
      range.begin = std::clamp<Index>(range.begin, 0, range.end);
      if (!in_full && !is_alike) trim(r, range);
      if (range.begin < range.end)
        all_ = {std::min(all_.begin, range.begin), std::max(all_.end, range.end)};
    }
    if (hidden_ != -INFINITY) all_ = {0, work_.keys};
    all_.begin = std::min(all_.begin, all_.end);
  }

  void trim(Index r, KeyRange& range) {
    const auto trim_by = [&](const auto& is_hidden) {
      while (range.begin < range.end && is_hidden(range.end - 1)) --range.end;
      while (range.begin < range.end && is_hidden(range.begin)) ++range.begin;
    };
    if (work_.padding.data != nullptr) trim_by([&](Index key) { return is_padding(key); });
    if (work_.mask.data == nullptr) return;
    const float hiding = detail::hiding_addend(owner_.stored_);
    trim_by([&, mask = row_of(work_.mask, r), stride = work_.mask.strides[3]](Index key) {
      const float addend = mask[key * stride];
      if (addend <= hiding) weakest_ = std::max(weakest_, addend);
      return addend <= hiding;
    });
  }

  // The max magnitude in the keys that some row has skipped, ignoring NaN. Negative if it has none.
  float find_skipped_peak() const {
    KeyRange seen{0, work_.keys};
    for (Index r = 0; r < rows_; ++r)
      seen = {std::max(seen.begin, ranges_[r].begin), std::min(seen.end, ranges_[r].end)};
    std::array<float, side> peaks;
    peaks.fill(-1);
    for (Index key = 0; key < work_.keys; ++key) {
      if (key >= seen.begin && key < seen.end &&
          (work_.padding.data == nullptr || !is_padding(key)))
        continue;
      const auto* k =
          static_cast<const float*>(rows_of(work_.k, key, 1, sizes_.depth, false, k_).data);
      for (Index first = 0; first < sizes_.depth; first += side) {
        for_each_independent(std::min(side, sizes_.depth - first),
                             [to = peaks.data(), from = k + first](Index i) {
                               to[i] = std::max(to[i], std::abs(from[i]));
                             });
      }
    }
    return *std::max_element(peaks.begin(), peaks.end());
  }

  // A bound on the penalty plus the mask, which may be positive.
  float lifted_penalty(Index r) const {
    if (work_.penalty == -INFINITY || work_.mask.data == nullptr) return work_.penalty;
    const float* mask = row_of(work_.mask, r);
    float lift = 0;
    for (Index key = 0; key < work_.keys; ++key)
      lift = std::max(lift, mask[key * work_.mask.strides[3]]);
    return work_.penalty + lift;
  }

  // Whether a skipped key's score, with its finite mask, could come near the row's max score.
  bool could_outweigh_mask(Index r, float peak) {
    if (weakest_ <= detail::overwhelming_addend) return false;
    if (!skipped_peak_) skipped_peak_ = find_skipped_peak();
    if (*skipped_peak_ < 0) return false;
    const float* q = row_of(work_.q, r);
    float bound = 0;
    for (Index i = 0; i < sizes_.depth; ++i) bound += std::abs(q[i * work_.q.strides[3]]);
    bound *= std::abs(work_.scale) * *skipped_peak_;
    if (work_.softcap > 0) bound = std::min(bound, work_.softcap);
    constexpr float vanishing = 104;  // e^-104 rounds to zero
    return bound + std::max(weakest_, lifted_penalty(r)) > peak - vanishing;
  }

  void load_queries(float* to) const {
    const float scale = work_.scale;
    const Index stride = work_.q.strides[3];
    for (Index r = 0; r < rows_; ++r, to += sizes_.depth) {
      const float* q = row_of(work_.q, r);
      if (stride == 1) {
        for_each_independent(sizes_.depth, [=](Index i) { to[i] = q[i] * scale; });
      } else {
        for (Index i = 0; i < sizes_.depth; ++i) to[i] = q[i * stride] * scale;
      }
    }
  }

  const std::byte* address(const HeadRows<const void>& tensor, Index key) const {
    return static_cast<const std::byte*>(tensor.data) +
           tensor.offset(item_, head_, key) * owner_.stored_.bits() / 8;
  }

  // Some rows of K or V: in place if the routine can read them, or else as floats in `spare`.
  detail::StoredRows rows_of(const HeadRows<const void>& tensor, Index key, Index count,
                             Index width, bool as_stored, float* spare) const {
    const DataType type = owner_.stored_;
    const bool has_dense_rows = tensor.strides[3] == 1 || width == 1;
    if (as_stored || (has_dense_rows && type == type_of<float>))
      return {address(tensor, key), width, tensor.strides[2]};
    const Index together = tensor.strides[2] == width ? count : 1;
    for (Index i = 0; i < count && has_dense_rows; i += together)
      owner_.widen_(address(tensor, key + i), spare + i * width, together * width);
    for (Index i = 0; i < count && !has_dense_rows; ++i) {
      const std::byte* from = address(tensor, key + i);
      for (Index k = 0; k < width; ++k) {
        const Index at = k * tensor.strides[3];
        spare[i * width + k] = type == type_of<float>
                                   ? reinterpret_cast<const float*>(from)[at]
                                   : static_cast<float>(read_number(type, from, at));
      }
    }
    return {spare, width, width};
  }

  // Writes the sum of all the masks for a chunk of keys. Returns false if it would be all zeros.
  bool find_addends(Index key, Index count, float* to) const {
    bool has_padding = false;
    for (Index i = 0; i < count && work_.padding.data != nullptr; ++i)
      has_padding |= is_padding(key + i);
    const auto sees_all = [&](KeyRange one) { return one.begin <= key && key + count <= one.end; };
    if (!has_padding && work_.hide == nullptr && std::all_of(ranges_, ranges_ + rows_, sees_all) &&
        is_mask_zero(key, count))
      return false;
    const float hidden = hidden_;
    for (Index r = 0; r < rows_; ++r, to += side) {
      const Index begin = std::clamp<Index>(ranges_[r].begin - key, 0, count);
      const Index end = std::clamp<Index>(ranges_[r].end - key, 0, count);
      std::fill_n(to, side, hidden);
      std::fill(to + begin, to + end, 0.0F);
      for (Index i = begin; i < end && has_padding; ++i) to[i] = is_padding(key + i) ? hidden : 0;
      if (work_.hide != nullptr)
        (*work_.hide)(item_, head_of(r), step_of(r), key, {to, to + count});
      if (work_.mask.data == nullptr) continue;
      // The mask may be short, so do not read it where the addend is already minus infinity.
      const KeyRange added = hidden == -INFINITY ? KeyRange{begin, end} : KeyRange{0, count};
      const Index stride = work_.mask.strides[3];
      const float* mask = row_of(work_.mask, r) + (key + added.begin) * stride;
      float* sums = to + added.begin;
      if (stride == 1) {
        for_each_independent(added.end - added.begin, [=](Index i) { sums[i] += mask[i]; });
      } else {
        for (Index i = 0; i < added.end - added.begin; ++i) sums[i] += mask[i * stride];
      }
    }
    return true;
  }

  bool is_mask_zero(Index key, Index count) const {
    const float* checked = nullptr;
    for (Index r = 0; r < rows_ && work_.mask.data != nullptr; ++r) {
      const float* mask = row_of(work_.mask, r) + key * work_.mask.strides[3];
      if (std::exchange(checked, mask) == mask) continue;
      for (Index i = 0; i < count; ++i) {
        if (mask[i * work_.mask.strides[3]] != 0) return false;
      }
    }
    return true;
  }

  void sweep(KeyRange keys, bool is_across, const Running& running, Index width) const {
    std::fill_n(running.peaks, width, -INFINITY);
    std::fill_n(running.totals, width * (1 + sizes_.values), 0.0F);
    // 60 keys are a whole number of tiles on every instruction set.
    const Index most = is_across ? 60 : side;
    const bool as_stored = !is_across && owner_.along_halves_ != nullptr &&
                           work_.k.strides[3] == 1 && work_.v.strides[3] == 1 &&
                           sizes_.depth % 16 == 0 && sizes_.values % 16 == 0;
    for (Index key = keys.begin; key < keys.end; key += most) {
      if ((key - keys.begin) / most % 64 == 63) throw_if_cancelled();
      const Index count = std::min(most, keys.end - key);
      const bool has_addends = find_addends(key, count, is_across ? staged_ : addends_);
      if (has_addends && is_across) {
        std::fill(staged_ + rows_ * side, staged_ + side * side, 0.0F);
        detail::transpose(staged_, side, addends_, side, count, side);
      }
      const detail::KeyChunk chunk{rows_,
                                   q_,
                                   count,
                                   rows_of(work_.k, key, count, sizes_.depth, as_stored, k_),
                                   rows_of(work_.v, key, count, sizes_.values, as_stored, v_),
                                   has_addends ? addends_ : nullptr,
                                   work_.softcap,
                                   scores_,
                                   running.peaks,
                                   running.totals,
                                   running.sums};
      (is_across   ? owner_.across_rows_
       : as_stored ? owner_.along_halves_
                   : owner_.along_rows_)(&chunk);
    }
  }

  // Writes a row's output. Returns false if the skipped keys may matter after all.
  bool finish(Index r, float peak, float total, const float* sums, bool is_final = false) {
    if (!is_final && peak < detail::least_seen_score &&
        (work_.penalty != -INFINITY || work_.mask.data != nullptr))
      return false;
    if (!is_final && could_outweigh_mask(r, peak)) return false;
    float* y = row_of(work_.y, r);
    if (total == 0 || (work_.zeroes_nan && std::isnan(total))) {
      std::fill_n(y, sizes_.values, work_.zeroes_nan || work_.keys == 0 ? 0 : work_.unseeing);
      return true;
    }
    if (work_.sinks.data != nullptr) total += std::exp(*row_of(work_.sinks, r) - peak);
    for_each_independent(sizes_.values,
                         [=, factor = 1 / total](Index i) { y[i] = sums[i] * factor; });
    return true;
  }

  void attend_in_full(Index r) const {
    Block alone{owner_, work_, item_ * sizes_.heads + head_, first_ + r, 1, q_};
    const Running running{own_, 1};
    alone.find_ranges(true);
    alone.load_queries(q_);
    alone.sweep(alone.all_, false, running, 1);
    alone.finish(0, *running.peaks, *running.totals, running.sums, true);
  }

  const GroupedAttention& owner_;
  const GroupedWork& work_;
  const GroupedSizes& sizes_;
  Index item_;
  Index head_;
  Index first_;
  Index rows_;
  float* q_;
  float* k_;
  float* v_;
  float* scores_;
  float* addends_;
  float* own_;     // for a `Running`
  float* staged_;  // a matrix before or after it is transposed
  float hidden_ = -INFINITY;
  float weakest_ = -INFINITY;  // the max addend that a skipped key may have
  std::optional<float> skipped_peak_;
  KeyRange all_{};
  KeyRange ranges_[side];
};

TENON_DEFINE GroupedAttention::GroupedAttention(const Cpu& cpu, DataType stored)
    : stored_{stored},
      across_rows_{resolve<detail::AcrossRows>(cpu)},
      along_rows_{resolve<detail::AlongRows<float>>(cpu)} {
  if (stored == type_of<Float16>) along_halves_ = resolve<detail::AlongRows<Float16>>(cpu);
  if (stored == type_of<BFloat16>) along_halves_ = resolve<detail::AlongRows<BFloat16>>(cpu);
  if (stored == ElementType::uint4) {
    widen_ = [](const void* from, void* to, Index count) {
      const auto* bytes = static_cast<const std::uint8_t*>(from);
      auto* floats = static_cast<float*>(to);
      for_each_independent(count / 2, [=](Index i) {
        floats[2 * i] = static_cast<float>((bytes[i] & 15) - 8);
        floats[2 * i + 1] = static_cast<float>((bytes[i] >> 4) - 8);
      });
    };
  } else if (stored != type_of<float>) {
    widen_ = vector_cast(cpu, stored, type_of<float>);
  }
}

TENON_DEFINE Index GroupedAttention::scratch_floats(const GroupedSizes& sizes, int threads) {
  const detail::GroupedTasks tasks{sizes};
  return checked_add(
      checked_multiply(threads, tasks.lane_floats),
      Shape{tasks.count, detail::GroupedTasks::most_parts, tasks.part_floats}.count());
}

TENON_DEFINE void GroupedAttention::operator()(const Threads& threads, const GroupedWork& work,
                                               float* scratch) const {
  const detail::GroupedTasks tasks{work.sizes};
  const auto block = [&](Index task, int lane) {
    const Index first = task % tasks.blocks * detail::block_side;
    return Block{*this,
                 work,
                 task / tasks.blocks,
                 first,
                 std::min(detail::block_side, tasks.rows - first),
                 scratch + lane * tasks.lane_floats};
  };
  const double cost = static_cast<double>(tasks.count * std::min(tasks.rows, detail::block_side)) *
                      static_cast<double>(work.keys) * static_cast<double>(work.sizes.depth);
  const Threads sharing = cost < 16384 ? Threads{} : threads;
  if (!tasks.has_few_rows)
    return sharing.for_each(tasks.count,
                            [&](Index task, int lane) { block(task, lane).attend_across(); });

  const auto wanted = static_cast<Index>(std::bit_floor<std::uint64_t>(work.keys / 512)) * 2;
  const Index parts = work.keys < 64 || tasks.count >= 32
                          ? 1
                          : std::clamp<Index>(wanted, 2, detail::GroupedTasks::most_parts);
  float* partial = scratch + threads.count() * tasks.lane_floats;
  sharing.for_each(tasks.count * parts, [&](Index task, int lane) {
    const Index rows =
        std::min(detail::block_side, tasks.rows - task / parts % tasks.blocks * detail::block_side);
    block(task / parts, lane)
        .attend_along(task % parts, parts, {partial + task * tasks.part_floats, rows});
  });
  for (Index task = 0; task < tasks.count; ++task)
    block(task, 0).join(partial + task * parts * tasks.part_floats, parts, tasks.part_floats);
}

}  // namespace tenon::compute::inline TENON_ABI
