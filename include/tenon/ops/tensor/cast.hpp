#pragma once

#include <tenon/ops/common/convert.hpp>
#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Cast {
  static constexpr TypeSet castable = tensor_types - complex_types;

  static constexpr auto schema =
      tenon::schema("Cast", opsets(6, 27), input("input", "T1"), output("output", "T2"),
                    constraint("T1", castable), constraint("T2", castable).from_attribute("to"),
                    required_attribute<Index>("to"), attribute<bool>("saturate"),
                    attribute<std::string_view>("round_mode"), Trait::elementwise);
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto built_for =
      kernel_types(numeric_types | types<bool>, numeric_types | types<bool>);

  template <class From, class To>
  struct Kernel {
    static void run(RunContext& context, In<From> x, Out<To> y) {
      map_scalars<ConvertTo<To>>(context.threads(), x.data(), y.data(), x.size());
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
