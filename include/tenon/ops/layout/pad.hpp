// A negative amount crops, before the rest is padded.
#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/layout/remap.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Pad11 {
  static constexpr auto schema = tenon::schema(
      "Pad", opsets(11, newest_opset), input("data", "T"), input<Index>("pads", Arg::decides_shape),
      input("constant_value", "T", Arg::optional),
      input<Index>("axes", Arg::optional | Arg::decides_shape | Arg::converted),
      output("output", "T"), constraint("T", tensor_types), attribute<std::string_view>("mode"),
      Trait::widens);

  static bool channels_last(const ChannelsLastForm& form) {
    return form.node.input(3) != no_value ? form.move_axes(3) : form.move_list(1, 2);
  }
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});

  static constexpr auto built_for = kernel_types(addressable_types);

  enum class Mode : std::uint8_t { constant, reflect, edge, wrap };

  struct Axis {
    Index size = 0;
    Index before = 0;
    Index after = 0;

    Index kept() const { return size + std::min<Index>(before, 0) + std::min<Index>(after, 0); }

    Index source(Index position, Mode mode) const {
      const Index plain = position - before;
      if (mode == Mode::constant)
        return plain >= 0 && plain < size ? plain : detail::Remap::outside;
      const Index first = std::max<Index>(-before, 0);
      if (mode == Mode::edge) return std::clamp(plain, first, first + kept() - 1);
      const Index period = mode == Mode::wrap ? kept() : std::max<Index>(2 * kept() - 2, 1);
      const Index phase = ((plain - first) % period + period) % period;
      return first + (phase < kept() ? phase : period - phase);
    }
  };

  static Mode mode(const NodeView& node) {
    return static_cast<Mode>(node.choice("mode", {"constant", "reflect", "edge", "wrap"}));
  }

  static std::array<Axis, max_rank> axes(const ShapedNode& node) {
    const Shape& x = node.shape(0);
    const Shape listed = detail::listed_or_all_axes(
        node.has_input(3) ? std::optional{Shape{node.ints(3)}} : std::nullopt, x.rank());
    const Ints pads = node.ints(1);
    if (std::ssize(pads) != 2 * listed.rank())
      fail("pads must be ", 2 * listed.rank(), " numbers, found ", pads);
    std::array<Axis, max_rank> all;
    for (Index axis = 0; axis < x.rank(); ++axis) all[axis].size = x[axis];
    for (Index i = 0; i < listed.rank(); ++i)
      all[listed[i]] = {x[listed[i]], pads[i], pads[listed.rank() + i]};
    return all;
  }

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_rank_as_input(node);
    Shape y = node.shape(0);
    const std::array<Axis, max_rank> all = axes(node);
    const bool needs_elements = mode(node) != Mode::constant;
    for (Index i = 0; i < y.rank(); ++i) {
      y[i] = checked_add(y[i], checked_add(all[i].before, all[i].after));
      if (y[i] < 0 || std::min(all[i].before, all[i].after) < INT64_MIN / 4 ||
          (y[i] > 0 && needs_elements && all[i].kept() <= 0))
        fail("cannot pad axis ", i, " of shape ", node.shape(0), " by ", all[i].before, " and ",
             all[i].after);
    }
    node.set_output(0, y);
  }

  static Workload workload() { return {{Workload::usual_shape(), Workload::list({1, 1, 1, 1})}}; }

  struct Kernel {
    static detail::Remap plan(PlanContext& node) {
      const std::array<Axis, max_rank> all = axes(node);
      const Mode chosen = mode(node);
      return {node.shape(0), node.output_shape(0),
              [&](Index axis, Index position) { return all[axis].source(position, chosen); }};
    }

    static void run(RunContext& context, const detail::Remap& remap, In<Any> x, In<Index> /*pads*/,
                    OptionalIn<Any> value, OptionalIn<Index> /*axes*/, Out<Any> y) {
      if (value && value->size() > 1)
        fail("constant_value must be a single value, found shape ", value->shape());
      remap(context.threads(), x, value && value->size() == 1 ? value->data() : nullptr, y);
    }
  };
};

struct Pad2 {
  static constexpr auto schema =
      tenon::schema("Pad", opsets(2, 10), input("data", "T"), output("output", "T"),
                    constraint("T", numeric_types), attribute<std::string_view>("mode"),
                    required_attribute<Ints>("pads"), attribute<float>("value"));

  static void expand(FunctionBuilder& f) {
    f.output(0, f("Pad",
                  {f.input(0), f.ints(f.attribute<Ints>("pads")),
                   f.number(f.attribute<float>("value"), f.input(0))},
                  f.attributes({"mode"})));
  }

  static Workload workload() { return {.attributes = {{"pads", {1, 1, 1, 1}}}}; }
};

using Pad = OperatorList<Pad2, Pad11>;

struct CenterCropPad {
  static constexpr auto schema = tenon::schema(
      "CenterCropPad", opsets(18, newest_opset), input("input_data", "T"),
      input<Index>("shape", Arg::decides_shape | Arg::converted), output("output_data", "T"),
      constraint("T", addressable_types), attribute<Ints>("axes"));

  static void shape(ShapeContext& node) {
    Shape y = node.shape(0);
    const Shape axes = detail::listed_or_all_axes(
        node.has_attribute("axes") ? std::optional{Shape{node.attribute<Ints>("axes")}}
                                   : std::nullopt,
        y.rank());
    expect_shape("shape", node.shape(1), {axes.rank()});
    for (Index i = 0; i < axes.rank(); ++i) y[axes[i]] = node.ints(1)[i];
    node.set_output(0, y);
  }

  static Workload workload() { return {{Workload::usual_shape(), Workload::list({100, 600})}}; }

  struct Kernel {
    static detail::Remap plan(PlanContext& node) {
      const Shape& x = node.shape(0);
      const Shape& y = node.output_shape(0);
      return {x, y, [&](Index axis, Index position) {
                return Pad11::Axis{x[axis], (y[axis] - x[axis]) / 2}.source(position,
                                                                            Pad11::Mode::constant);
              }};
    }

    static void run(RunContext& context, const detail::Remap& remap, In<Any> x, In<Index> /*shape*/,
                    Out<Any> y) {
      remap(context.threads(), x, nullptr, y);
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
