// Operators that ONNX Runtime had before ONNX did. Its tools write them for models of older opsets.
#pragma once

#include <tenon/ops/quantized/byte_types.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class Op>
struct Twin {
  static void expand(FunctionBuilder& f) {
    f.output(0, f.node(Op::schema.view().name, f.inputs(), f.attributes(), 1)[0]);
  }
};

inline constexpr TypeSet ms_real_types = types<float, Float16>;
inline constexpr TypeSet ms_quantized_types = byte_types | types<std::int16_t, std::uint16_t> |
                                              element_types<ElementType::int4, ElementType::uint4>;

}  // namespace detail

struct MsQuantizeLinear : detail::Twin<MsQuantizeLinear> {
  static constexpr auto schema = tenon::schema(
      "QuantizeLinear", opsets(1, 1), domain(detail::microsoft_domain), input("x", "T1"),
      input("y_scale", "T1"), input("y_zero_point", "T2", Arg::optional), output("y", "T2"),
      constraint("T1", detail::ms_real_types),
      constraint("T2", detail::ms_quantized_types).from_attribute({}, type_of<std::uint8_t>),
      attribute<Index>("axis"));
  static constexpr auto built_for = kernel_types(detail::ms_real_types, detail::ms_quantized_types);

  static Workload workload() {
    return {{Workload::usual_shape(), detail::one_number(), detail::one_number()}};
  }
};

struct MsDequantizeLinear : detail::Twin<MsDequantizeLinear> {
  static constexpr auto schema = tenon::schema(
      "DequantizeLinear", opsets(1, 1), domain(detail::microsoft_domain), input("x", "T1"),
      input("x_scale", "T2"), input("x_zero_point", "T1", Arg::optional), output("y", "T2"),
      constraint("T1", detail::ms_quantized_types | types<std::int32_t>),
      constraint("T2", detail::ms_real_types), attribute<Index>("axis"));

  static constexpr auto workload = MsQuantizeLinear::workload;
};

struct MsTrilu : detail::Twin<MsTrilu> {
  static constexpr auto schema =
      tenon::schema("Trilu", opsets(1, 1), domain(detail::microsoft_domain), input("X", "T"),
                    input<Index>("k", Arg::optional), output("Y", "T"),
                    constraint("T", numeric_types | types<bool>), attribute<bool>("upper"));
};

struct MsGridSample : detail::Twin<MsGridSample> {
  static constexpr auto schema =
      detail::ms_schema("GridSample", input("X", "T"), input("Grid", "T"), output("Y", "T"),
                        attribute<bool>("align_corners"), attribute<std::string_view>("mode"),
                        attribute<std::string_view>("padding_mode"));

  static Workload workload() { return {{Shape{1, 16, 32, 32}, Shape{1, 32, 32, 2}}}; }
};

}  // namespace tenon::ops::inline TENON_ABI
