#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct GatherND {
  static constexpr auto schema = tenon::schema(
      "GatherND", opsets(11, newest_opset), input("data", "T"), input<Index>("indices"),
      output("output", "T"), constraint("T", addressable_types), attribute<Index>("batch_dims"));

  static void shape(ShapeContext& node) {
    const Shape& data = node.symbolic_shape(0);
    const Shape& indices = node.symbolic_shape(1);
    const auto batch = node.attribute<Index>("batch_dims");
    const Index least_rank = std::min(data.rank(), indices.rank());
    if (batch < 0 || batch >= least_rank)
      fail("attribute 'batch_dims' must be below ", least_rank, ", found ", batch);
    if (!node.is_symbolic())
      expect_shape("the batch axes of indices", Shape{indices.dims(0, batch)},
                   Shape{data.dims(0, batch)});
    // A symbolic size is negative, so it fails here, and the output's shape stays unknown.
    if (indices.back() < 1 || indices.back() > data.rank() - batch) {
      fail("the last axis of indices must have size 1 to ", data.rank() - batch, ", found ",
           indices.back());
    }
    Shape result{indices.dims(0, indices.rank() - 1)};
    result.append(data.dims(batch + indices.back(), data.rank()));
    node.set_output(0, result);
  }

  static Workload workload() { return {{Shape{128, 512}, Shape{128, 1}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : batch_{info.attribute<Index>("batch_dims")} {}

    void run(RunContext& context, In<Any> data, In<Index> indices, Out<Any> result) const {
      const Index depth = indices.shape().back();
      const Index slices = indices.size() / depth;
      const Index length = result.size() / slices;
      const Index per_batch = slices / data.shape().count(0, batch_);
      context.threads().for_ranges(slices, length, [&](Index begin, Index end) {
        for (Index slice = begin; slice < end; ++slice) {
          Index source = slice / per_batch;
          for (Index i = 0; i < depth; ++i) {
            const Index size = data.shape()[batch_ + i];
            source = source * size + checked_index(indices[slice * depth + i], size);
          }
          copy_elements(data.type(), data.at(source * length), result.at(slice * length), length);
        }
      });
    }

   private:
    Index batch_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
