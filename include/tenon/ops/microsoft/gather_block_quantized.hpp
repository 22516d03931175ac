#pragma once

#include <tenon/ops/common/axis_layout.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

// As uint8, the data and the zero points hold elements of `bits` along their last axis. An index
// that is out of range gives zeros.
struct MsGatherBlockQuantized {
  static constexpr auto schema = detail::ms_schema(
      "GatherBlockQuantized", input("data", "T1"), input<Index>("indices", Arg::converted),
      input("scales", "T"), input("zero_points", "T1", Arg::optional), output("output", "T"),
      constraint("T1", element_types<ElementType::uint8, ElementType::uint4, ElementType::int4>),
      attribute<Index>("bits"), attribute<Index>("block_size"), attribute<Index>("gather_axis"),
      attribute<Index>("quantize_axis"));

  struct Table {
    explicit Table(const ShapedNode& node)
        : bits{bits_of(node)},
          block{node.attribute<Index>("block_size", 128)},
          shape{unpacked(node, bits)},
          gathered{shape, node.attribute<Index>("gather_axis")},
          quantized{shape, node.attribute<Index>("quantize_axis", 1)},
          scales{shape} {
      if (block < 1) fail("attribute 'block_size' must be positive, found ", block);
      scales[quantized.axis] = divide_up(quantized.length, block);
      expect_shape("scales", node.shape(2), scales);
      const Index per_element = node.input_type(0).bits() / bits;
      Shape zeros = scales;
      zeros[zeros.rank() - 1] = divide_up(scales.back(), per_element);
      if (node.has_input(3)) expect_shape("zero_points", node.shape(3), zeros);
      zeros_row = zeros.back() * per_element;
    }

    static int bits_of(const NodeView& node) {
      const Index bits = node.input_type(0).bits() == 4 ? 4 : node.attribute<Index>("bits", 4);
      if (bits != 2 && bits != 4 && bits != 8)
        fail("attribute 'bits' must be 2, 4 or 8, found ", bits);
      return static_cast<int>(bits);
    }

    static Shape unpacked(const ShapedNode& node, int bits) {
      Shape shape = node.shape(0);
      expect_least_rank("data", shape, 1);
      shape[shape.rank() - 1] = checked_multiply(shape.back(), node.input_type(0).bits() / bits);
      return shape;
    }

    int bits;
    Index block;
    Shape shape;
    detail::AxisLayout gathered;
    detail::AxisLayout quantized;
    Shape scales;
    Index zeros_row;
  };

  static void shape(ShapeContext& node) {
    const Table table{node};
    Shape y{table.shape.dims(0, table.gathered.axis)};
    y.append(node.shape(1).dims());
    y.append(table.shape.dims(table.gathered.axis + 1, table.shape.rank()));
    node.set_output(0, y);
  }

  static Workload workload() {
    return {{Workload::weights({128, 256}), Shape{16}, Workload::weights({128, 4})}};
  }

  struct Kernel {
    static Table plan(PlanContext& node) { return Table{node}; }

    static void run(RunContext& context, const Table& table, In<Any> data, In<Index> indices,
                    In<Any> scales, OptionalIn<Any> zeros, Out<Any> y) {
      // Flipping the sign bit of both a value and its zero point makes them unsigned.
      const unsigned flip = data.type() == ElementType::int4 ? 8 : 0;
      const unsigned usual_zero = data.type() == ElementType::uint4 ? 0 : 1U << (table.bits - 1);
      const auto code = [&](In<Any> list, Index i) {
        return read_code(list.data(), table.bits, i) ^ flip;
      };
      const detail::AxisLayout& rows = table.gathered;
      const detail::AxisLayout& along = table.quantized;
      context.threads().for_ranges(
          rows.outer * indices.size(), 16 * rows.inner, [&](Index begin, Index end) {
            for (Index row = begin; row < end; ++row) {
              const Index index = indices[row % indices.size()];
              const bool exists = index >= -rows.length && index < rows.length;
              const Index first = exists ? (row / indices.size() * rows.length +
                                            (index < 0 ? index + rows.length : index)) *
                                               rows.inner
                                         : 0;
              for (Index i = 0; i < rows.inner && !exists; ++i)
                y.set_number(row * rows.inner + i, 0);
              // Each iteration handles the elements that share a scale.
              for (Index i = 0; i < rows.inner && exists;) {
                const Index line = (first + i) / along.inner;
                const Index place = line % along.length;
                const Index own =
                    (line / along.length * table.scales[along.axis] + place / table.block) *
                        along.inner +
                    (first + i) % along.inner;
                const double scale = scales.number(own);
                const double zero = zeros
                                        ? code(*zeros, own / table.scales.back() * table.zeros_row +
                                                           own % table.scales.back())
                                        : usual_zero;
                const Index shared = along.inner == 1 ? std::min(table.block - place % table.block,
                                                                 along.length - place)
                                                      : 1;
                for (const Index last = std::min(i + shared, rows.inner); i < last; ++i)
                  y.set_number(row * rows.inner + i, (code(data, first + i) - zero) * scale);
              }
            }
          });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
