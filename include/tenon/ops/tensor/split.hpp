// The sizes of the parts are an attribute before opset 13, and an input since.
#pragma once

#include <tenon/compute/movement/copy_pieces.hpp>
#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

struct Splitting {
  static constexpr auto built_for = kernel_types(addressable_types);

  static Index axis(const ShapedNode& node) {
    return checked_axis(node.attribute<Index>("axis"), node.symbolic_shape(0).rank());
  }

  static void shape(ShapeContext& node) {
    Shape part = node.symbolic_shape(0);
    const Index cut = axis(node);
    const Index whole = part[cut];
    const Index parts = node.output_count();
    if (is_symbol(whole) || (node.is_symbolic() && node.has_input(1) && !node.has_values(1))) {
      part[cut] = unknown_dim;
      for (Index i = 0; i < parts; ++i) node.set_output(i, part);
      return;
    }
    const NodeView either = node.lenient();
    const Ints sizes = node.has_input(1) ? node.ints(1) : either.attribute<Ints>("split");
    const Index expected =
        sizes.empty() ? either.attribute<Index>("num_outputs", parts) : std::ssize(sizes);
    if (expected != parts) fail("expected ", expected, " outputs, found ", parts);
    if (sizes.empty() && !either.has_attribute("num_outputs") && whole % parts != 0) {
      fail("cannot split ", whole, " into ", parts, " equal parts");
    }
    Index left = whole;
    for (Index i = 0; i < parts; ++i) {
      part[cut] = sizes.empty() ? std::min(divide_up(whole, parts), left) : sizes[i];
      if (part[cut] < 0 || part[cut] > left || (i + 1 == parts && part[cut] != left)) {
        fail("the sizes ", sizes, " do not add up to ", whole);
      }
      left -= part[cut];
      node.set_output(i, part);
    }
  }

  static bool channels_last(const ChannelsLastForm& form) { return form.move_axis("axis", 0); }

  static Workload workload() { return {.attributes = {{"axis", 1}}, .outputs = 2}; }

  static StridedView view(const PlanContext& node, Index output) {
    // Finding the views of all the outputs takes quadratic time.
    throw_if_cancelled();
    const Index cut = axis(node);
    StridedView part{node.strides(0)};
    for (Index i = 0; i < output; ++i) part.first += node.output_shape(i)[cut] * part.strides[cut];
    return part;
  }

  struct Kernel {
    struct Plan {
      Index rows;
      std::vector<compute::StridedCopy> copies{};  // empty if the parts are copied row by row
    };

    static Plan plan(PlanContext& node) {
      const Index cut = axis(node);
      StridedView part{node.strides(0)};
      Plan plan{node.shape(0).count(0, cut)};
      if (node.input_type(0).is_plain() && plan.rows >= 16 && is_dense(node.shape(0), part.strides))
        return plan;
      for (Index i = 0; i < node.output_count(); ++i) {
        plan.copies.emplace_back(node.input_type(0), node.output_shape(i), part);
        part.first += node.output_shape(i)[cut] * part.strides[cut];
      }
      return plan;
    }

    static void run(RunContext& context, const Plan& plan, In<Any> data, Variadic<Out<Any>> parts) {
      for (Index i = 0; i < std::ssize(plan.copies); ++i)
        plan.copies[i](context.threads(), data.data(), parts[i].data());
      if (!plan.copies.empty()) return;
      // Copy all the outputs' pieces for a few rows at a time, while those rows are in the cache.
      const Index width = data.type().bytes(data.size() / plan.rows);
      const Index together = divide_up(8192, width);
      context.threads().for_ranges(plan.rows, width / 4, [&](Index begin, Index end) {
        for (Index row = begin; row < end; row += together) {
          const std::byte* from = data.data() + row * width;
          for (const Out<Any> part : parts) {
            const Index length = part.type().bytes(part.size() / plan.rows);
            if (length > 0)
              compute::copy_pieces(from, width, part.data() + row * length, length,
                                   std::min(together, end - row), length);
            from += length;
          }
        }
      });
    }

    static void run(RunContext& context, const Plan& plan, In<Any> data,
                    OptionalIn<Index> /*split*/, Variadic<Out<Any>> parts) {
      run(context, plan, data, parts);
    }
  };
};

}  // namespace detail

struct Split2 : detail::Splitting {
  static constexpr auto schema =
      tenon::schema("Split", opsets(2, 12), input("input", "T", Arg::strided),
                    output("outputs", "T", Arg::variadic), constraint("T", tensor_types),
                    attribute<Index>("axis"), attribute<Ints>("split"), Trait::moves);
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});
};

struct Split13 : detail::Splitting {
  static constexpr auto schema = tenon::schema(
      "Split", opsets(13, newest_opset), input("input", "T", Arg::strided),
      input<Index>("split", Arg::optional | Arg::decides_shape),
      output("outputs", "T", Arg::variadic), constraint("T", tensor_types),
      attribute<Index>("axis"), attribute<Index>("num_outputs"), Trait::widens, Trait::moves);
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});
};

using Split = OperatorList<Split2, Split13>;

}  // namespace tenon::ops::inline TENON_ABI
