#pragma once

#include <tenon/ops/attention/attention_body.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

// Writes new steps into a cache of [batch, heads, steps, depth], after each item's own past. The
// cache grows to `total` steps if it is shorter, and its unused steps are zero.
struct UpdateCache {
  static constexpr auto schema = tenon::schema(
      "UpdateCache", opsets(1, 1), domain(internal_domain), input("past", "T", Arg::strided),
      input("update", "T"), input<Index>("starts"), input<Index>("total", Arg::decides_shape),
      output("present", "T"), constraint("T", native_float_types), Trait::appends);

  static void shape(ShapeContext& node) {
    const Shape& update = node.shape(1);
    Shape y = node.shape(0);
    expect_rank("the past", y, 4);
    expect_rank("the new steps", update, 4);
    expect_shape("the past", y, {update[0], update[1], y[2], update[3]});
    if (node.shape(2).count() != y[0])
      fail("expected a length for each of the ", y[0], " items, found shape ", node.shape(2));
    y[2] = std::max(y[2], node.integer(3));
    node.set_output(0, y);
  }

  static Workload workload() {
    return {
        {Shape{1, 8, 127, 64}, Shape{1, 8, 1, 64}, Workload::list({127}), Workload::list({128})}};
  }

  struct Plan {
    compute::StridedCopy keep;
    Shape strides;
  };

  template <class T>
  struct Kernel {
    static Plan plan(PlanContext& node) {
      return {{type_of<T>, node.shape(0), StridedView{node.strides(0)},
               StridedView{node.output_strides(0)}},
              node.output_strides(0)};
    }

    static void run(RunContext& context, const Plan& plan, In<T> past, In<T> update,
                    In<Index> starts, In<Index> /*total*/, Out<T> present) {
      if (past.data() != present.data()) plan.keep(context.threads(), past.data(), present.data());
      const Shape& dims = present.shape();
      const Index steps = update.shape()[2];
      for (Index slab = 0; slab < dims[0] * dims[1]; ++slab) {
        const Index start = starts[slab / dims[1]];
        if (start < 0 || start > past.shape()[2] || start + steps > dims[2])
          fail("cannot put ", steps, " steps after ", start, " in a cache that holds ",
               past.shape()[2], " and grows to ", dims[2]);
        T* cache =
            present.data() + slab / dims[1] * plan.strides[0] + slab % dims[1] * plan.strides[1];
        for (Index step = start; step < dims[2]; ++step) {
          for (Index i = 0; i < dims[3]; ++i)
            cache[step * plan.strides[2] + i * plan.strides[3]] =
                step < start + steps ? update[(slab * steps + step - start) * dims[3] + i] : 0;
        }
      }
    }
  };
};

// Quantised caches, window-sized caches and built-in norms are refused.
struct MsGroupQueryAttention {
  static constexpr Arg if_any = Arg::optional;
  static constexpr auto schema = detail::ms_schema(
      "GroupQueryAttention", input("query", "T"), input("key", "T", if_any),
      input("value", "T", if_any), input("past_key", "T", if_any), input("past_value", "T", if_any),
      input<std::int32_t>("seqlens_k"), input<std::int32_t>("total_sequence_length"),
      input("cos_cache", "T", if_any), input("sin_cache", "T", if_any),
      input<Index>("position_ids", if_any), input("attention_bias", "T", if_any),
      input("head_sink", "T", if_any), output("output", "T"), output("present_key", "T", if_any),
      output("present_value", "T", if_any), output("output_qk", "T", if_any),
      attribute<bool>("causal"), attribute<bool>("do_rotary"),
      required_attribute<Index>("kv_num_heads"), attribute<Index>("local_window_size"),
      required_attribute<Index>("num_heads"), attribute<Index>("qk_output"),
      attribute<bool>("rotary_interleaved"), attribute<float>("scale"),
      attribute<Index>("smooth_softmax"), attribute<float>("softcap"));

  using Value = FunctionBuilder::Value;

  static std::vector<Value> projections(FunctionBuilder& f, const detail::AttentionBody& body) {
    const auto heads = f.attribute<Index>("num_heads");
    const auto shared = f.attribute<Index>("kv_num_heads");
    if (f.has_input(1) != f.has_input(2) || f.has_input(3) != f.has_input(4))
      fail("keys and values must be given together");
    if (f.has_input(1))
      return {body.split(f.input(0), heads), body.split(f.input(1), shared),
              body.split(f.input(2), shared)};
    return f.node(
        "Split",
        std::array{body.split(f.input(0), checked_add(heads, checked_multiply(2, shared))),
                   f.ints({heads, shared, shared})},
        {{"axis", 1}}, 3);
  }

  static void expand(FunctionBuilder& f) {
    using Stage = detail::AttentionBody::Stage;
    detail::AttentionBody body{f};
    std::vector<Value> parts = projections(f, body);
    const auto list = [&](Index input) {
      return f.reshape(f.cast(f.input(input), type_of<Index>), f.ints({-1}));
    };
    const Value steps = f.dims(f.input(0), 1, 2);
    const Value lengths = f("Add", {list(5), f.ints({1})});
    // An item of a first prompt that is padded is shorter than its steps.
    const Value starts = f("Max", {f("Sub", {lengths, steps}), f.ints({0})});
    if (f.attribute("do_rotary", false)) {
      const Value places =
          f.has_input(9) ? f.input(9)
                         : f("Add", {f("Unsqueeze", {starts, f.ints({1})}), f.count_to(steps)});
      for (const int i : {0, 1})
        parts[i] = f("com.microsoft.RotaryEmbedding", {parts[i], places, f.input(7), f.input(8)},
                     "interleaved", f.attribute<Index>("rotary_interleaved"));
    }
    const auto cached = [&](Value past, Value x) {
      return past ? f("tenon.UpdateCache", {past, x, starts, list(6)}) : x;
    };
    body.q = parts[0];
    body.k = cached(f.input(3), parts[1]);
    body.v = cached(f.input(4), parts[2]);
    f.output(1, body.k);
    f.output(2, body.v);
    // A cache may be far longer than what it holds.
    for (Value* x : {&body.k, &body.v}) *x = f("Slice", {*x, f.ints({0}), list(6), f.ints({2})});
    body.hide(f.input(10), f.attribute("causal", true) ? starts : Value{}, lengths,
              {{"window", f.attribute<Index>("local_window_size", -1)}, {"mask_may_be_longer", 1}});
    if (f.attribute<Index>("smooth_softmax") == 1) body.sink = f.number(0, body.q);
    if (f.has_input(11)) body.sink = f.reshape(f.input(11), f.ints({-1, 1, 1}));
    body.show(3, f.attribute<Index>("qk_output") == 2 ? Stage::weights : Stage::biased);
    f.output(0, body.join(body.attend(), f.input(0)));
  }

  static Workload workload() {
    Workload workload = detail::attention_workload({{"num_heads", 12}, {"kv_num_heads", 12}});
    workload.inputs.insert(workload.inputs.end(),
                           {{}, {}, Workload::list({127}), Tensor::scalar(128)});
    return workload;
  }
};

}  // namespace tenon::ops::inline TENON_ABI
