#pragma once

#include <tenon/ops/attention/rotate.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// ONNX's operator and com.microsoft's differ in the order of their inputs. The latter also infers
// missing attributes from the caches, and takes a single position id as the first of a sequence.
template <bool IsMicrosoft>
struct Rotary {
  static constexpr auto built_for = kernel_types(types<float>);
  static constexpr Index cosines = IsMicrosoft ? 2 : 1;
  static constexpr Index positions = IsMicrosoft ? 1 : 3;

  struct Layout {
    explicit Layout(const ShapedNode& node) : interleaved{node.attribute("interleaved", false)} {
      refuse_attribute(node, "is_packed_batching");
      const Shape& x = node.shape(0);
      const Shape& cache = node.shape(cosines);
      if (x.rank() != 3 && x.rank() != 4) fail("the input must have rank 3 or 4, found shape ", x);
      expect_rank("cos_cache", cache, node.has_input(positions) ? 2 : 3);
      expect_shape("sin_cache", node.shape(cosines + 1), cache);
      pairs = cache.back();
      heads_first = x.rank() == 4;
      heads = heads_first ? x[1] : node.attribute<Index>("num_heads");
      if (IsMicrosoft && !heads_first && heads == 0 && pairs > 0) heads = x[2] / pairs / 2;
      if (!heads_first && (heads < 1 || x[2] % heads != 0))
        fail("attribute 'num_heads' must divide the last axis of shape ", x, ", found ", heads);
      steps = x[x.rank() - 2];
      depth = heads_first ? x[3] : x[2] / heads;
      const auto stated = node.attribute<Index>("rotary_embedding_dim");
      const Index cached = checked_multiply(2, pairs);
      const Index rotated = stated != 0 ? stated : IsMicrosoft ? cached : depth;
      if (rotated != cached || rotated > depth)
        fail("caches of shape ", cache, " cannot rotate ", rotated, " of a head's ", depth,
             " elements");
      const Shape listed =
          node.has_input(positions) ? node.shape(positions) : Shape{cache.dims(0, 2)};
      counts_on = IsMicrosoft && listed.count() == 1;
      if (!counts_on)
        expect_shape("the positions", listed,
                     {listed.rank() == 2 && listed[0] == 1 ? 1 : x[0], steps});
      tokens = listed.count();
    }

    bool interleaved;
    bool heads_first;
    bool counts_on;
    Index heads;
    Index steps;
    Index depth;
    Index pairs;
    Index tokens;
  };

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_shape_as_input(node);
    [[maybe_unused]] const Layout checked{node};
    same_shape_as_input(node);
  }

  static Workload workload() {
    Workload workload{
        {Shape{1, 8, 128, 64}, Workload::weights({128, 32}), Workload::weights({128, 32})}};
    workload.inputs.emplace(workload.inputs.begin() + positions, Shape{1, 128});
    return workload;
  }

  struct Kernel {
    static Layout plan(PlanContext& node) { return Layout{node}; }

    static void run(RunContext& context, const Layout& layout, In<Any> x, In<Index> places,
                    In<Any> cos, In<Any> sin, Out<Any> y) {
      run(context, layout, x, cos, sin, places, y);
    }

    static void run(RunContext& context, const Layout& layout, In<Any> x, In<Any> cos, In<Any> sin,
                    OptionalIn<Index> places, Out<Any> y) {
      context.threads().for_ranges(
          x.size() / layout.depth, 2 * layout.depth, [&](Index begin, Index end) {
            for (Index row = begin; row < end; ++row) {
              const Index step = (layout.heads_first ? row : row / layout.heads) % layout.steps;
              Index place =
                  (row / layout.heads / layout.steps * layout.steps + step) % layout.tokens;
              if (places) place = checked_add((*places)[place], layout.counts_on ? step : 0);
              if (places && (place < 0 || place >= cos.shape()[0]))
                fail("position ", place, " is outside caches of ", cos.shape()[0], " positions");
              rotate_pairs(x.as<float>().data() + row * layout.depth, layout.depth,
                           cos.as<float>().data() + place * layout.pairs,
                           sin.as<float>().data() + place * layout.pairs, layout.pairs,
                           layout.interleaved, y.as<float>().data() + row * layout.depth);
            }
          });
    }
  };
};

}  // namespace detail

struct RotaryEmbedding : detail::Rotary<false> {
  static constexpr auto schema = tenon::schema(
      "RotaryEmbedding", opsets(23, newest_opset), input("X", "T"), input("cos_cache", "T"),
      input("sin_cache", "T"), input<Index>("position_ids", Arg::optional), output("Y", "T"),
      constraint("T", types<float, Float16, BFloat16>), attribute<bool>("interleaved"),
      attribute<Index>("num_heads"), attribute<Index>("rotary_embedding_dim"));
};

// `scale` has no effect, in ONNX Runtime either.
struct MsRotaryEmbedding : detail::Rotary<true> {
  static constexpr auto schema = tenon::schema(
      "RotaryEmbedding", opsets(1, 1), domain(detail::microsoft_domain), input("input", "T"),
      input<Index>("position_ids"), input("cos_cache", "T"), input("sin_cache", "T"),
      output("output", "T"), constraint("T", types<float, Float16, BFloat16>),
      attribute<bool>("interleaved"), attribute<Index>("num_heads"),
      attribute<Index>("rotary_embedding_dim"), attribute<float>("scale"),
      attribute<Index>("is_packed_batching"));
};

// Each token has three positions (time, height and width), and each rotated pair uses one of them.
struct MsMRotaryEmbedding {
  static constexpr auto schema =
      detail::ms_schema("MRotaryEmbedding", input("input", "T"), input<Index>("position_ids"),
                        input("cos_cache", "T"), input("sin_cache", "T"), output("output", "T"),
                        required_attribute<Ints>("mrope_section"), attribute<Index>("mrope_layout"),
                        attribute<bool>("interleaved"), attribute<Index>("num_heads"),
                        attribute<Index>("rotary_embedding_dim"), attribute<float>("scale"),
                        attribute<Index>("is_packed_batching"));

  // For each rotated pair, whether it uses this one of the three positions.
  static Tensor choice_of(const NodeView& node, Index position) {
    const auto sections = node.attribute<Ints>("mrope_section");
    const auto layout = node.attribute<Index>("mrope_layout");
    constexpr Index most = 1 << 16;
    if (sections.size() != 3 || std::any_of(sections.begin(), sections.end(),
                                            [](Index size) { return size < 0 || size > most; }))
      fail("attribute 'mrope_section' must be three sizes from 0 to ", most, ", found ", sections);
    if (layout != 0 && layout != 1) fail("attribute 'mrope_layout' must be 0 or 1, found ", layout);
    std::vector<bool> chosen(sections[0] + sections[1] + sections[2]);
    const Index first = layout == 1 ? position : sections[0] + (position == 2 ? sections[1] : 0);
    for (Index i = 0, pair = first; i < sections[position] && pair < std::ssize(chosen); ++i) {
      chosen[pair] = true;
      pair += layout == 1 ? 3 : 1;
    }
    return Tensor::of<bool>({std::ssize(chosen)}, chosen);
  }

  static void expand(FunctionBuilder& f) {
    detail::refuse_attribute(f, "is_packed_batching");
    detail::refuse_attribute<float>(f, "scale", 1);
    const auto angles = [&](FunctionBuilder::Value cache) {
      const auto at = [&](Index position) {
        return f("Gather",
                 {cache, f("Gather", {f.input(1), f.constant(Tensor::scalar(position))})});
      };
      auto result = at(0);
      for (const Index position : {1, 2})
        result = f("Where", {f.constant(choice_of(f, position)), at(position), result});
      return result;
    };
    f.output(0, f("RotaryEmbedding", {f.input(0), angles(f.input(2)), angles(f.input(3))},
                  f.attributes({"interleaved", "num_heads", "rotary_embedding_dim"})));
  }

  static Workload workload() {
    const Workload::Input cache = Workload::weights({128, 32});
    return {{Shape{1, 8, 128, 64}, Shape{3, 1, 128}, cache, cache},
            {{"mrope_section", {8, 12, 12}}}};
  }
};

}  // namespace tenon::ops::inline TENON_ABI
