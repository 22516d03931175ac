// A user's operator, whose own option chooses between two vectorised variants.
#pragma once

#include <tenon/compute/activations.hpp>
#include <tenon/compute/map.hpp>
#include <tenon/kernel/operator.hpp>

namespace example {

using namespace tenon;

enum class Gate { smooth, hard };
inline constexpr std::array<std::string_view, 2> gate_names{"smooth", "hard"};
inline constexpr Option<Gate> swish_gate{"example.swish_gate", Gate::smooth, gate_names,
                                         "The gate of Swish: a sigmoid, or three straight lines"};

// Written once, for a vector of any instruction set or a single double.
template <Gate Variant>
struct SwishFunction {
  float alpha;

  template <class V>
  V operator()(V x) const {
    if constexpr (Variant == Gate::smooth) {
      return x * compute::sigmoid<Activations::fast>(x * alpha);
    } else {
      return x * compute::clamp<V>(x * alpha / 6 + 0.5F, 0, 1);
    }
  }
};

struct Swish {
  static constexpr auto schema = tenon::schema(
      "Swish", opsets(1, 1), domain("example"), input("X", "T", Arg::reusable), output("Y", "T"),
      constraint("T", types<float, double>), attribute<float>("alpha"));
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto options = uses(swish_gate);

  template <class T, class Pinned>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) {
      Pinned::template select<swish_gate>(info.config(), [&](auto gate) {
        map_ = {info.cpu(), SwishFunction<gate()>{info.attribute("alpha", 1.0F)}};
      });
      info.report_variant(info.config().as_text(swish_gate));
    }

    void run(RunContext& context, In<T> x, Out<T> y) const {
      map_(context.threads(), x.data(), y.data(), x.size());
    }

   private:
    compute::Map<T> map_;
  };
};

}  // namespace example
