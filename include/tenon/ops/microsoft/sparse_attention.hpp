#pragma once

#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

// Causal grouped-query attention, in which each block of queries sees only some blocks of keys.
struct MsSparseAttention {
  using Id = std::int32_t;

  static constexpr Arg if_any = Arg::optional;
  static constexpr TypeSet floats = types<float, Float16, BFloat16>;
  static constexpr auto schema = tenon::schema(
      "SparseAttention", opsets(1, 1), domain(detail::microsoft_domain), input("query", "T"),
      input("key", "T", if_any), input("value", "T", if_any), input("past_key", "T"),
      input("past_value", "T"), input<Id>("block_row_indices"), input<Id>("block_col_indices"),
      input<Id>("total_sequence_length"), input<Id>("key_total_sequence_lengths"),
      input("cos_cache", "T", if_any), input("sin_cache", "T", if_any), output("output", "T"),
      output("present_key", "T"), output("present_value", "T"), constraint("T", floats),
      required_attribute<Index>("num_heads"), required_attribute<Index>("kv_num_heads"),
      required_attribute<Index>("sparse_block_size"), attribute<float>("scale"),
      attribute<bool>("do_rotary"), attribute<bool>("rotary_interleaved"));
  static constexpr auto built_for = kernel_types(floats);

  static void expand(FunctionBuilder& f) {
    const auto wide = [&](Index i) { return f.widened(f.input(i)); };
    std::array<FunctionBuilder::Value, 17> inputs{
        f.input(3), f.input(4), wide(0),
        wide(1),    wide(2),    f("Sub", {f.input(8), f.number(1, f.input(8))}),
        f.input(7)};
    if (f.attribute("do_rotary", false)) {
      if (!f.has_input(9) || !f.has_input(10)) fail("do_rotary needs cos_cache and sin_cache");
      inputs[7] = wide(9);
      inputs[8] = wide(10);
    }
    inputs[15] = f.input(5);
    inputs[16] = f.input(6);
    Attributes attributes =
        f.attributes({"num_heads", "kv_num_heads", "rotary_interleaved", "sparse_block_size"});
    if (f.attribute<float>("scale") != 0)
      attributes.emplace_back("scale", f.attribute<float>("scale"));
    const auto results = f.node("tenon.CachedAttention", inputs, attributes, 3);
    for (const Index i : {0, 1, 2}) f.output(i, results[(i + 2) % 3]);
  }

  static Workload workload() {
    const Shape past{1, 4, 127, 64};
    return {{Shape{1, 1, 1280},
             {},
             {},
             past,
             past,
             Tensor::of<Id>({1, 3}, {0, 1, 3}),
             Tensor::of<Id>({1, 3}, {0, 0, 1}),
             Tensor::scalar(128),
             Workload::list({128})},
            {{"num_heads", 12}, {"kv_num_heads", 4}, {"sparse_block_size", 64}}};
  }
};

}  // namespace tenon::ops::inline TENON_ABI
