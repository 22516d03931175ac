// Operators with one index for each element, which replaces its position along one axis.
#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/ops/indexing/scatter_reduction.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

struct ElementIndexing {
  struct Plan {
    compute::StridedWalk walk;  // over the indices, and the data with the axis held at zero
    Index size;
    Index stride;

    Index place(const compute::StridedWalk::Row& row, Index i, In<Index> indices) const {
      return row.inputs[0] + i * walk.step(0) +
             checked_index(indices[row.output + i], size) * stride;
    }
  };

  static Index checked_shapes(const ShapedNode& node) {
    const Shape& data = node.shape(0);
    const Shape& indices = node.shape(1);
    const Index axis = checked_axis(node.attribute<Index>("axis"), data.rank());
    expect_rank("indices", indices, data.rank());
    for (Index i = 0; i < data.rank(); ++i) {
      if (i != axis && indices[i] > data[i])
        fail("indices of shape ", indices, " exceed data of shape ", data, " along axis ", i);
    }
    return axis;
  }

  static Plan plan(PlanContext& node) {
    const Index axis = checked_shapes(node);
    Shape strides = node.shape(0).strides();
    const Index stride = std::exchange(strides[axis], 0);
    return {{node.shape(1), {strides}}, node.shape(0)[axis], stride};
  }
};

// If several updates go to one element, the last wins.
struct ElementScatter {
  template <class... Parts>
  static consteval auto schema_for(std::string_view name, OpsetRange opsets,
                                   const Parts&... parts) {
    return schema(name, opsets, input("data", "T", Arg::reusable),
                  input<Index>("indices", Arg::converted), input("updates", "T"),
                  output("output", "T"), constraint("T", addressable_types),
                  attribute<Index>("axis"), parts...);
  }

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_shape_as_input(node);
    ElementIndexing::checked_shapes(node);
    expect_shape("updates", node.shape(2), node.shape(1));
    same_shape_as_input(node);
  }

  class Kernel : public ElementIndexing {
   public:
    explicit Kernel(const KernelInfo& info) : reduce_{info} {}

    void run(RunContext& /*context*/, const Plan& plan, In<Any> data, In<Index> indices,
             In<Any> updates, Out<Any> result) const {
      copy_elements(data.type(), data.data(), result.data(), data.size());
      plan.walk.for_each_row(Threads{}, [&](const compute::StridedWalk::Row& row) {
        for (Index i = 0; i < row.length; ++i)
          reduce_(updates.at(row.output + i), result.at(plan.place(row, i, indices)), 1);
      });
    }

   private:
    ScatterReduction reduce_;
  };
};

}  // namespace detail

struct GatherElements {
  static constexpr auto schema =
      tenon::schema("GatherElements", opsets(11, newest_opset), input("data", "T"),
                    input<Index>("indices", Arg::converted), output("output", "T"),
                    constraint("T", addressable_types), attribute<Index>("axis"));

  static void shape(ShapeContext& node) {
    detail::ElementIndexing::checked_shapes(node);
    node.set_output(0, node.shape(1));
  }

  struct Kernel : detail::ElementIndexing {
    static void run(RunContext& context, const Plan& plan, In<Any> data, In<Index> indices,
                    Out<Any> result) {
      plan.walk.for_each_row(context.threads(), [&](const compute::StridedWalk::Row& row) {
        compute::with_element_size(data.type(), [&]<class Element>(Element*) {
          const auto* from = reinterpret_cast<const Element*>(data.data());
          auto* to = reinterpret_cast<Element*>(result.data()) + row.output;
          // Copied to locals, since the compiler must assume that each store may alias them.
          const auto [size, stride, step] = std::tuple{plan.size, plan.stride, plan.walk.step(0)};
          Index at = row.inputs[0];
          for (const Index index :
               std::span{&indices[row.output], &indices[row.output] + row.length})
            *to++ = from[std::exchange(at, at + step) + checked_index(index, size) * stride];
        });
      });
    }
  };
};

struct ScatterElements : detail::ElementScatter {
  static constexpr auto schema = schema_for("ScatterElements", opsets(11, newest_opset),
                                            attribute<std::string_view>("reduction"));
};

struct Scatter : detail::ElementScatter {
  static constexpr auto schema = schema_for("Scatter", opsets(9, 10));
};

}  // namespace tenon::ops::inline TENON_ABI
