// A channels-last convolution of floats, with its weights and its choice of algorithm.
#pragma once

#include <tenon/compute/conv/winograd.hpp>
#include <tenon/ops/common/packed_weights.hpp>
#include <tenon/ops/conv/conv_window.hpp>

namespace tenon::ops::inline TENON_ABI {

namespace detail {

// False in a compiled model with no narrow groups, so that the depthwise routines are not linked.
inline constexpr Option<bool> narrow_groups{"code.narrow_groups", true, ""};

// The side of the Winograd tile that should be fastest, or zero if none beats direct convolution.
// The choice never depends on the number of threads.
inline Index best_winograd_side(const compute::FilterShape& filters, const std::optional<Shape>& x,
                                ImageLayout layout, bool forced) {
  if (!forced && std::min(filters.filters, filters.channels()) < 16) return 0;
  // Where the image's size is unknown, many channels suggest that it is small.
  if (!x || x->rank() != 4) return std::min(filters.filters, filters.channels()) >= 512 ? 2 : 4;
  const Index height = (*x)[layout == ImageLayout::channels_first ? 2 : 1];
  const Index width = (*x)[layout == ImageLayout::channels_first ? 3 : 2];
  // Fetching a weight from memory takes about as long as multiplying it by this many tiles.
  constexpr double fetch = 10;
  const auto cost = [&](Index side) {
    const auto tiles =
        static_cast<double>((*x)[0] * divide_up(height, side) * divide_up(width, side));
    return static_cast<double>((side + 2) * (side + 2)) * std::max(tiles, fetch);
  };
  const Index side = cost(4) < cost(2) ? 4 : 2;
  return forced || cost(side) < 0.8 * cost(1) ? side : 0;
}

// Whether `Gemm::dots` is better: few filters, over windows whose rows are long runs of memory.
inline bool suits_dots(const NodeView& node, const compute::FilterShape& filters, Index width) {
  const auto dilations = node.attribute<Ints>("dilations");
  const bool joins_taps =
      compute::WindowRows::takes_whole_lines(filters, dilations.empty() ? 1 : dilations.back());
  const Index run = filters.group_channels * (joins_taps ? width : 1);
  const Index columns = filters.group_filters();
  return columns <= 4 && run >= 16 && filters.group_channels * filters.taps >= 32 * columns;
}

}  // namespace detail

// A channels-last float convolution, with its packed weights and its choice of algorithm. The
// node's first input must be X, and its second W.
class ConvCore {
 public:
  struct Plan {
    compute::Window window;
    Index batch;
    compute::FilterShape filters;
    compute::Convolution convolution{};
    Scratch<float> scratch{};
    Scratch<std::byte> packed{};
    Scratch<float> fip{};
  };

  template <class Pinned>
  ConvCore(const KernelInfo& info, Pinned /*pins*/, ImageLayout layout)
      : cpu_{info.cpu()},
        may_be_narrow_{Pinned::template allows<detail::narrow_groups, true>},
        make_{make<Pinned::template allows<detail::narrow_groups, true>>} {
    const std::optional<Shape> w = info.fixed_shape(1);
    const std::optional<compute::FilterShape> filters =
        w ? std::optional{filters_of(info, *w)} : std::nullopt;
    const bool is_narrow = filters && filters->has_narrow_groups();
    const OptionalIn<float> constant = info.constant<float>(1);
    gemm_ = choose_gemm<Pinned>(info, constant.has_value(),
                                filters && filters->taps == 1 && !is_narrow
                                    ? ""
                                    : "only a 1x1 convolution has a bf16 kernel");
    if (is_narrow) info.report_variant("depthwise");
    if (filters && !is_narrow && gemm_.name() == "fp32" &&
        detail::suits_dots(info, *filters, w->back())) {
      gemm_ = compute::Gemm::dots(cpu_);
      info.report_variant("dots");
    }
    info.report_need(detail::narrow_groups, is_narrow || !filters);
    Pinned::template select<options::conv_algorithm>(info.config(), [&](auto algorithm) {
      if constexpr (algorithm() != ConvAlgorithm::direct)
        try_winograd(info, layout, algorithm() == ConvAlgorithm::winograd);
    });
    if (!constant || !filters || constant->size() == 0) return;
    if (!winograd_) {
      packed_ = Buffer{compute::packed_filter_bytes(gemm_, *filters)};
      compute::pack_filters({}, gemm_, *filters, constant->data(), packed_.data());
    }
    if (filters->groups == 1) try_fip(info, {info, Pinned{}}, *filters);
    info.report_variant("packed");
    info.release(1);
  }

  Plan plan(PlanContext& node, const SlidingWindow& sliding) const {
    Plan plan{sliding.window, sliding.batch, filters_of(node, node.shape(1))};
    node.report_depth(plan.filters.taps * plan.filters.group_channels);
    if (winograd_) {
      plan.scratch = node.scratch<float>(
          ((*winograd_).*winograd_scratch_)(plan.window, plan.batch, node.threads()));
      return plan;
    }
    plan.convolution = make_(cpu_, gemm_, plan);
    plan.scratch = node.scratch<float>(plan.convolution.scratch_floats());
    plan.packed = node.scratch<std::byte>(
        packed_.size() > 0 ? 0 : compute::most_packed_filter_bytes(plan.filters));
    if (may_use_fip_)
      plan.fip = node.scratch<float>(compute::Fip::scratch_floats(
          plan.batch * plan.window.output_pixels(), plan.filters.taps * plan.filters.group_channels,
          node.threads()));
    return plan;
  }

  // A band of lines would shift Winograd's tiles, and so change the rounding.
  bool takes_bands(Index axis) const { return winograd_ ? axis == 0 : packed_.size() > 0; }

  void run(RunContext& context, const Plan& plan, const float* x, const float* w,
           compute::ImageOutput y, const compute::Epilogue& epilogue) const {
    float* scratch = context.scratch(plan.scratch);
    if (winograd_)
      return ((*winograd_).*run_winograd_)(context.threads(), plan.window, plan.batch, x, y,
                                           epilogue, scratch);
    std::byte* packed = packed_.size() > 0 ? packed_.data() : context.scratch(plan.packed);
    if (packed_.size() == 0)
      compute::pack_filters(context.threads(), gemm_, plan.filters, w, packed);
    plan.convolution(context.threads(), x,
                     {packed, fip_ ? &*fip_ : nullptr, context.scratch(plan.fip)}, y, epilogue,
                     scratch);
  }

 private:
  template <bool MayBeNarrow>
  static compute::Convolution make(const Cpu& cpu, const compute::Gemm& gemm, const Plan& plan) {
    if constexpr (MayBeNarrow) return {cpu, gemm, plan.filters, plan.window, plan.batch};
    return {gemm, plan.filters, plan.window, plan.batch};
  }

  compute::FilterShape filters_of(const NodeView& node, const Shape& w) const {
    compute::FilterShape filters = detail::filter_shape(node, w);
    filters.may_be_narrow = may_be_narrow_;
    return filters;
  }

  void try_fip(const KernelInfo& info, const FipChoice& choice,
               const compute::FilterShape& filters) {
    const Index depth = filters.group_channels * (winograd_ ? 1 : filters.taps);
    const auto adopt = [&](std::byte* packed) {
      return choice.adopt(winograd_ ? compute::Gemm::fp32(cpu_) : gemm_, packed, depth,
                          filters.filters);
    };
    may_use_fip_ = choice.may_serve(depth, filters.filters);
    if (!winograd_) fip_ = adopt(packed_.data());
    choice.report(info, winograd_ ? may_use_fip_ && winograd_->use_fip(adopt) : fip_.has_value());
  }

  void try_winograd(const KernelInfo& info, ImageLayout layout, bool forced) {
    const auto is_ones = [&](std::string_view name) {
      const auto values = info.attribute<Ints>(name);
      return std::count(values.begin(), values.end(), 1) == std::ssize(values);
    };
    const OptionalIn<float> w = info.constant<float>(1);
    if (!w || w->size() == 0 || Shape{w->shape().dims(2, w->shape().rank())} != Shape{3, 3} ||
        !is_ones("strides") || !is_ones("dilations") || info.attribute<Index>("group", 1) != 1) {
      if (forced)
        info.report_unmet(
            options::conv_algorithm,
            "it needs constant 3x3 weights in one group, without strides or dilations");
      return;
    }
    const compute::FilterShape filters = filters_of(info, w->shape());
    const Index side = detail::best_winograd_side(filters, info.fixed_shape(0), layout, forced);
    if (side == 0) return;
    compute::ChannelShares shares{filters, w->data()};
    if (!shares.suit_winograd) {
      if (forced)
        info.report_unmet(options::conv_algorithm,
                          "too many weights are zero, or one is not finite");
      return;
    }
    winograd_.emplace(cpu_, side, filters, w->data(), std::move(shares));
    winograd_scratch_ = &compute::Winograd::scratch_floats;
    run_winograd_ = &compute::Winograd::operator();
    info.report_variant(text("winograd-", side));
  }

  Cpu cpu_;
  bool may_be_narrow_;
  compute::Convolution (*make_)(const Cpu&, const compute::Gemm&, const Plan&);
  compute::Gemm gemm_;
  Buffer packed_;
  bool may_use_fip_ = false;
  std::optional<compute::Fip> fip_;
  std::optional<compute::Winograd> winograd_;
  // Called through pointers, so that an engine pinned to direct convolution does not link them.
  decltype(&compute::Winograd::scratch_floats) winograd_scratch_ = nullptr;
  decltype(&compute::Winograd::operator()) run_winograd_ = nullptr;
};

}  // namespace tenon::ops::inline TENON_ABI
