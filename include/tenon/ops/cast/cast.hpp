#pragma once

#include <tenon/compute/movement/vector_cast.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/ops/cast/number_text.hpp>
#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline constexpr TypeSet castable_types = tensor_types - complex_types;
inline constexpr TypeSet common_types = numeric_types | types<bool>;

template <class A, class B>
concept LongAndDouble = std::integral<A> && sizeof(A) == 8 && std::same_as<B, double>;

struct Casting {
  // `exact` is tenon's own, for a node that computes 64-bit integers as doubles.
  static constexpr auto schema = tenon::schema(
      "Cast", opsets(6, newest_opset), input("input", "T1"), output("output", "T2"),
      constraint("T1", castable_types), constraint("T2", castable_types).from_attribute("to"),
      required_attribute<Index>("to"), attribute<bool>("saturate"),
      attribute<std::string_view>("round_mode"), attribute<bool>("exact"), Trait::elementwise);
  static constexpr auto shape = same_shape_as_input;

  static void normalize(GraphEditor& graph, NodeId id) {
    drop_defaults(graph, id, {{"saturate", 1}});
    const ValueId from = graph.node(id).inputs[0];
    const ValueId to = graph.node(id).outputs[0];
    if (graph.value(from).type == graph.value(to).type && graph.forward(to, from)) graph.remove(id);
  }

  // 16-bit weights are folded to float, so that kernels can pack them. A large matrix waits until
  // after the patterns, since a product may take it in 16 bits.
  static Folding folding(const GraphEditor& graph, const Node& node) {
    const bool widens = types<Float16, BFloat16>.contains(graph.value(node.inputs[0]).type) &&
                        graph.value(node.outputs[0]).type == type_of<float>;
    if (!widens) return Folding::usual;
    constexpr Index large = Index{1} << 14;
    const Tensor& weights = graph.value(node.inputs[0]).initializer;
    return weights.shape().rank() == 2 && weights.size() >= large
               ? Folding::whatever_its_size_after_patterns
               : Folding::whatever_its_size;
  }

  static constexpr auto rules = graph_rules(schema, {.normalize = normalize, .folding = folding});
};

// One kernel for every cast from or to a string, a float8 type or a type narrower than a byte.
class RareCastKernel {
 public:
  explicit RareCastKernel(const KernelInfo& info)
      : narrowing_{info.attribute("saturate", true),
                   static_cast<Narrowing::Rounding>(
                       info.choice("round_mode", {"up", "down", "nearest"}))} {}

  void run(RunContext& context, In<Any> x, Out<Any> y) const {
    if (x.type() == y.type()) return copy_elements(x.type(), x.data(), y.data(), x.size());
    constexpr TypeSet integers = (integer_types | packed_types) - packed_float_types;
    // Packed types have up to four elements per byte, and no two threads may write to one byte.
    constexpr Index together = 4;
    context.threads().for_ranges(
        divide_up(x.size(), together), 16 * together, [&](Index begin, Index end) {
          for (Index i = begin * together; i < std::min(end * together, x.size()); ++i) {
            if (!y.type().is_plain()) {
              copy_string(number_as_text(x, i), y.as<std::string>()[i]);
            } else if (!x.type().is_plain()) {
              write_parsed(x.as<std::string>()[i], y, i, narrowing_);
            } else if (integers.contains(x.type()) && integers.contains(y.type())) {
              write_wrapped(x.integer(i), y, i);
            } else {
              write_number(y.type(), y.data(), i, x.number(i), narrowing_);
            }
          }
        });
  }

 private:
  Narrowing narrowing_;
};

}  // namespace detail

struct CastFromRare : detail::Casting {
  static constexpr auto built_for =
      kernel_types(detail::castable_types - detail::common_types, detail::castable_types);
  using Kernel = detail::RareCastKernel;
};

struct CastToRare : detail::Casting {
  static constexpr auto built_for =
      kernel_types(detail::common_types, detail::castable_types - detail::common_types);
  using Kernel = detail::RareCastKernel;
};

struct Cast : detail::Casting {
  static constexpr auto built_for = kernel_types(detail::common_types, detail::common_types);

  template <class From, class To>
  struct Kernel {
    static void run(RunContext& context, In<From> x, Out<To> y) {
      map_scalars<ConvertTo<To>>(context.threads(), x.data(), y.data(), x.size());
    }
  };

  template <class From, class To>
    requires(detail::LongAndDouble<From, To> || detail::LongAndDouble<To, From>)
  struct Kernel<From, To> {
    explicit Kernel(const KernelInfo& info) : exact_{info.attribute("exact", false)} {}

    void run(RunContext& context, In<From> x, Out<To> y) const {
      for (Index i = 0; exact_ && i < x.size(); ++i) {
        // 2^53 itself may be 2^53 + 1, rounded.
        if (std::abs(static_cast<double>(x[i])) >= 0x1p53)
          fail("the operator computes in doubles, so integers must be below 2^53, found ", x[i]);
      }
      map_scalars<ConvertTo<To>>(context.threads(), x.data(), y.data(), x.size());
    }

   private:
    bool exact_;
  };

  template <class From, class To>
    requires(compute::has_vector_cast(type_of<From>, type_of<To>))
  struct Kernel<From, To> {
    explicit Kernel(const KernelInfo& info)
        : row_{compute::vector_cast(info.cpu(), type_of<From>, type_of<To>)} {}

    void run(RunContext& context, In<From> x, Out<To> y) const {
      context.threads().for_ranges(x.size(), 1, [&](Index begin, Index end) {
        row_(x.data() + begin, y.data() + begin, end - begin);
      });
    }

   private:
    compute::CastRow row_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
