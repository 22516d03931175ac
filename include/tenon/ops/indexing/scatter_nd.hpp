#pragma once

#include <tenon/ops/indexing/scatter_reduction.hpp>

namespace tenon::ops::inline TENON_ABI {

// If several updates go to one element, the last wins.
struct ScatterND {
  static constexpr auto schema =
      tenon::schema("ScatterND", opsets(11, newest_opset), input("data", "T", Arg::reusable),
                    input<Index>("indices"), input("updates", "T"), output("output", "T"),
                    constraint("T", addressable_types), attribute<std::string_view>("reduction"));

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_shape_as_input(node);
    const Shape& data = node.shape(0);
    const Shape& indices = node.shape(1);
    expect_least_rank("indices", indices, 1);
    if (indices.back() > data.rank())
      fail("the last axis of indices must have size ", data.rank(), " or less, found ",
           indices.back());
    Shape updates{indices.dims(0, indices.rank() - 1)};
    updates.append(data.dims(indices.back(), data.rank()));
    expect_shape("updates", node.shape(2), updates);
    same_shape_as_input(node);
  }

  static Workload workload() { return {{Shape{128, 512}, Shape{64, 1}, Shape{64, 512}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : reduce_{info} {}

    void run(RunContext& /*context*/, In<Any> data, In<Index> indices, In<Any> updates,
             Out<Any> result) const {
      const Shape& dims = data.shape();
      const Index depth = indices.shape().back();
      const Index length = dims.count(depth, dims.rank());
      copy_elements(data.type(), data.data(), result.data(), data.size());
      for (Index slice = 0; slice < updates.size() / length; ++slice) {
        Index target = 0;
        for (Index i = 0; i < depth; ++i)
          target = target * dims[i] + checked_index(indices[slice * depth + i], dims[i]);
        reduce_(updates.at(slice * length), result.at(target * length), length);
      }
    }

   private:
    detail::ScatterReduction reduce_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
