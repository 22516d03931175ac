#pragma once

#include <tenon/compute/gemm/rank_one.hpp>
#include <tenon/compute/plain_loop.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// In com.microsoft's version, several state heads may share a query head, or a key head.
template <bool IsMicrosoft>
struct LinearAttending {
  static constexpr TypeSet floats = types<float, Float16, BFloat16>;

  template <class... Parts>
  static consteval auto schema_for(OpsetRange opsets, const Parts&... parts) {
    return schema("LinearAttention", opsets, input("query", "T"), input("key", "T"),
                  input("value", "T"), input("past_state", "S", Arg::optional),
                  input("decay", "T", Arg::optional), input("beta", "T", Arg::optional),
                  output("output", "T"), output("present_state", "S"), constraint("T", floats),
                  constraint("S", floats).deduced(type_of_input<0>), attribute<Index>("chunk_size"),
                  required_attribute<Index>("kv_num_heads"),
                  required_attribute<Index>("q_num_heads"), attribute<float>("scale"),
                  attribute<std::string_view>("update_rule"), parts...);
  }
  static constexpr auto built_for = kernel_types(types<float>, types<float>);

  static void shape(ShapeContext& node) {
    const Index rule = node.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
    if (node.has_input(4) != (rule < 2) || node.has_input(5) != (rule % 2 == 0))
      fail("exactly the gated rules take a decay, and exactly the delta rules a beta");
    refuse_attribute(node, "state_window");
    const auto heads = node.attribute<Index>("kv_num_heads");
    const auto readers = node.attribute<Index>("q_num_heads");
    if (heads < 1 || readers < 1 ||
        (readers % heads != 0 && (!IsMicrosoft || heads % readers != 0)))
      fail("q_num_heads must be a positive multiple of kv_num_heads, found ", readers, " and ",
           heads);
    const Shape& q = node.shape(0);
    expect_rank("query", q, 3);
    expect_rank("value", node.shape(2), 3);
    const Shape state{q[0], heads, q[2] / readers, node.shape(2)[2] / heads};
    const auto expect_width = [&](Index input, const char* name, Index width, Index other = -1) {
      if (node.has_input(input) && node.shape(input) != Shape{q[0], q[1], other})
        expect_shape(name, node.shape(input), {q[0], q[1], width});
    };
    expect_rank("key", node.shape(1), 3);
    const Index key_heads = state[2] == 0 ? 0 : node.shape(1)[2] / state[2];
    const bool shares_keys = IsMicrosoft && key_heads > 0 && heads % key_heads == 0;
    expect_width(0, "query", readers * state[2]);
    expect_width(1, "key", (shares_keys ? key_heads : heads) * state[2]);
    expect_width(2, "value", heads * state[3]);
    expect_width(4, "decay", heads * state[2], heads);
    expect_width(5, "beta", heads, 1);
    if (node.has_input(3)) expect_shape("past_state", node.shape(3), state);
    node.set_output(0, {q[0], q[1], checked_multiply(std::max(readers, heads), state[3])});
    node.set_output(1, state);
  }

  static Workload workload() {
    const Shape x{1, 32, 512};
    return {{x, x, x},
            {{"kv_num_heads", 8}, {"q_num_heads", 8}, {"update_rule", "linear"}},
            4.0 * 32 * 512 * 64};
  }

  template <class T, class S>
  class Kernel {
   public:
    struct Plan {
      Index readers;
      T scale;
      Scratch<T> updates;
    };

    explicit Kernel(const KernelInfo& info)
        : product_{compute::resolve<compute::AddWeightedRows, T>(info.cpu())},
          update_{compute::resolve<compute::AddOuterProduct, T>(info.cpu())} {
      info.report_variant(compute::vector_name<T>(info.cpu()));
    }

    static Plan plan(PlanContext& node) {
      const Shape& state = node.output_shape(1);
      const T scale = node.attribute<float>("scale");
      return {node.attribute<Index>("q_num_heads"),
              scale != 0 ? scale : 1 / std::sqrt(static_cast<T>(state[2])),
              node.scratch<T>(state[3] * node.threads())};
    }

    void run(RunContext& context, const Plan& plan, In<T> q, In<T> k, In<T> v, OptionalIn<S> past,
             OptionalIn<T> decay, OptionalIn<T> beta, Out<T> y, Out<S> present) const {
      const Index heads = present.shape()[1];
      const Index rows = present.shape()[2];
      const Index width = present.shape()[3];
      const Index steps = q.shape()[1];
      const Index group = std::max<Index>(plan.readers / heads, 1);
      const Index sharing = std::max<Index>(heads / plan.readers, 1);
      past ? std::copy(past->begin(), past->end(), present.data())
           : std::fill_n(present.data(), present.size(), 0);
      std::fill(y.begin(), y.end(), 0);
      context.threads().for_each(q.shape()[0] * heads, [&](Index task, int lane) {
        S* state = present.data() + task * rows * width;
        T* update = context.scratch(plan.updates) + lane * width;
        for (Index token = task / heads * steps; token < (task / heads + 1) * steps; ++token) {
          if (token % 16 == 15) context.throw_if_cancelled();
          const Index head = token * heads + task % heads;
          const bool decays_alike = decay && decay->shape()[2] == heads;
          const Index stretch = decays_alike ? rows : 1;
          for (Index row = 0; row < rows && decay; row += stretch) {
            const T factor = std::exp((*decay)[decays_alike ? head : head * rows + row]);
            compute::for_each_independent(
                stretch * width, [=, line = state + row * width](Index i) { line[i] *= factor; });
          }
          const T* key = k.data() + (rows == 0 ? 0 : head / (heads * rows / k.shape()[2]) * rows);
          std::copy_n(v.data() + head * width, width, update);
          if (beta) product_(key, -1, state, rows, width, update);
          update_(key, beta ? (*beta)[beta->shape()[2] == 1 ? token : head] : 1, update, rows,
                  width, state);
          for (Index output = head * group; output < (head + 1) * group; ++output)
            product_(q.data() + output / sharing * rows, plan.scale, state, rows, width,
                     y.data() + output * width);
        }
      });
    }

   private:
    compute::RoutinePointer<compute::AddWeightedRows, T> product_;
    compute::RoutinePointer<compute::AddOuterProduct, T> update_;
  };
};

}  // namespace detail

struct LinearAttention : detail::LinearAttending<false> {
  static constexpr auto schema = schema_for(opsets(27, newest_opset));
};

struct MsLinearAttention : detail::LinearAttending<true> {
  static constexpr auto schema =
      schema_for(opsets(1, 1), domain(detail::microsoft_domain), attribute<Index>("state_window"));
};

}  // namespace tenon::ops::inline TENON_ABI
