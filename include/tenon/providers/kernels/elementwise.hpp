#pragma once

#include <tenon/ops/activation/clip.hpp>
#include <tenon/ops/activation/hard.hpp>
#include <tenon/ops/activation/relu.hpp>
#include <tenon/ops/cast/cast.hpp>
#include <tenon/ops/fused/gelu.hpp>
#include <tenon/ops/fused/silu.hpp>
#include <tenon/ops/logic/boolean.hpp>
#include <tenon/ops/logic/compare.hpp>
#include <tenon/ops/logic/where.hpp>
#include <tenon/ops/math/arithmetic.hpp>
#include <tenon/ops/math/pow.hpp>
#include <tenon/ops/math/sine.hpp>
#include <tenon/ops/math/unary.hpp>
#include <tenon/ops/math/variadic.hpp>
#include <tenon/providers/kernels/activations.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline constexpr TypeSet computed_types = types<float, bool> | integer_types;

struct Clip : Like<ops::Clip11> {
  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      for (Index i = 1; i < node.input_count(); ++i) {
        if (node.has_input(i))
          expect_broadcasts_to("each limit", node.shape(i), Shape::filled(max_rank, 1));
      }
      Commands commands{node};
      const Shape all{node.output_shape(0).count()};
      std::vector<Strided> inputs{{commands.input(0), {1}}};
      for (Index i = 1; i < node.input_count(); ++i) {
        if (node.has_input(i)) inputs.push_back({commands.input(i), {0}});
      }
      const char* low = node.has_input(1) ? "b" : "-FLT_MAX";
      const char* high = !node.has_input(2) ? "FLT_MAX" : node.has_input(1) ? "c" : "b";
      map(commands, text("isnan(a) ? a : fmin(fmax(a, ", low, "), ", high, ")"), all, inputs,
          {commands.output(0), {1}});
      return commands;
    }
  };
};

template <class Op>
struct Gelu : Like<Op> {
  struct Kernel : device::Kernel {
    static std::string expression(const NodeView& node) {
      const NodeView either = node.lenient();
      const bool by_tanh =
          either.attribute("by_tanh", false) || either.choice("approximate", {"none", "tanh"}) == 1;
      return by_tanh ? gelu_by_tanh.letters.data() : gelu.letters.data();
    }
    static Commands plan(PlanContext& node) { return device::map(node, expression(node)); }
  };
};

struct Cast : Like<ops::Cast, computed_types> {
  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      const DataType to = node.output_type(0);
      if (to == type_of<bool>) return device::map(node, "a != 0");
      if (node.input_type(0) != type_of<float> || to == type_of<float>)
        return device::map(node, "a");
      // These wrap around, as in `ConvertTo`.
      if (to.bits() < 32) return device::map(node, "fabs(a) < 0x1p31f ? (int)a : 0");
      if (to == type_of<std::uint32_t>) return device::map(node, "fabs(a) < 0x1p63f ? (long)a : 0");
      return device::map(node, text("isnan(a) ? 0 : convert_", c_type(to), "_sat(a)"));
    }
  };
};

// Combines each input in turn with the result so far.
template <class Op, Expression Formula>
struct Fold : Like<Op, computed_types> {
  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      Commands commands{node};
      const Shape& shape = node.output_shape(0);
      const auto input = [&](Index i) {
        return broadcast_to(shape, commands.input(i), node.shape(i));
      };
      const Strided result{commands.output(0), shape.strides()};
      if (node.input_count() == 1) copy(commands, shape, input(0), result);
      for (Index i = 1; i < node.input_count(); ++i)
        map(commands, Formula.letters.data(), shape, {i == 1 ? input(0) : result, input(i)},
            result);
      return commands;
    }
  };
};

// Integer division is left to the CPU, which refuses a zero.
using Elementwise = OperatorList<
    Map<ops::Add, "a + b", computed_types>, Map<ops::Sub, "a - b", computed_types>,
    Map<ops::Mul, "a * b", computed_types>, Map<ops::Div, "a / b">,
    Map<ops::Pow, "b == 2 ? a * a : pow(a, b)">, Fold<ops::Sum, "a + b">,
    Fold<ops::Max, "a > b || a != a ? a : b">, Fold<ops::Min, "a < b || a != a ? a : b">,
    Map<ops::Abs, "fabs(a)">, Map<ops::Neg, "-a", computed_types>, Map<ops::Sqrt, "sqrt(a)">,
    Map<ops::Reciprocal, "1 / a">, Map<ops::Exp, "exp(a)">, Map<ops::Log, "log(a)">,
    Map<ops::Sin, "sin(a)">, Map<ops::Cos, "cos(a)">, Map<ops::Erf, "erf(a)">,
    Map<ops::Tanh, "tanh(a)">, Map<ops::Sigmoid, "1 / (1 + exp(-a))">,
    Map<ops::Relu, "a < 0 ? 0 : a", computed_types>,
    Map<ops::LeakyRelu, "a < 0 ? a * {alpha=0.01} : a">,
    Map<ops::HardSigmoid, "isnan(a) ? a : clamp(a * {alpha=0.2} + {beta=0.5}, 0.0f, 1.0f)">,
    Map<ops::HardSwish, hard_swish>, Map<ops::Softsign, "a / (1 + fabs(a))">,
    Map<ops::FusedSilu, silu>, Gelu<ops::Gelu>, Gelu<ops::FusedGelu>,
    Map<ops::Clip6, "isnan(a) ? a : fmin(fmax(a, {min=-3.4028234e38}), {max=3.4028234e38})">, Clip,
    Map<ops::Equal, "a == b", computed_types>, Map<ops::Greater, "a > b", computed_types>,
    Map<ops::GreaterOrEqual, "a >= b", computed_types>, Map<ops::Less, "a < b", computed_types>,
    Map<ops::LessOrEqual, "a <= b", computed_types>, Map<ops::IsNaN, "a != a">,
    Map<ops::And, "a && b", types<bool>>, Map<ops::Or, "a || b", types<bool>>,
    Map<ops::Xor, "!a != !b", types<bool>>, Map<ops::Not, "!a", types<bool>>,
    Map<ops::Where, "a ? b : c", computed_types>, Cast>;

}  // namespace tenon::device::detail::inline TENON_MODE
