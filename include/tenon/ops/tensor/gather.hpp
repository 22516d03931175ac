#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Gather {
  static constexpr auto schema =
      tenon::schema("Gather", opsets(1, newest_opset), input("data", "T"), input("indices", "Tind"),
                    output("output", "T"), constraint("T", addressable_types),
                    constraint("Tind", index_types), attribute<Index>("axis"), Trait::moves);
  static constexpr auto built_for = kernel_types(erased(addressable_types), index_types);

  static Index axis(const ShapedNode& node) {
    return checked_axis(node.attribute<Index>("axis"), node.symbolic_shape(0).rank());
  }

  static void shape(ShapeContext& node) {
    const Shape& data = node.symbolic_shape(0);
    Shape result{data.dims(0, axis(node))};
    result.append(node.symbolic_shape(1).dims());
    result.append(data.dims(axis(node) + 1, data.rank()));
    node.set_output(0, result);
  }

  // The data as [outer, size, inner].
  struct Plan {
    Index outer;
    Index size;
    Index inner;
  };

  static Workload workload() { return {{Shape{128, 512}, Shape{128}}}; }

  template <class T, class Tind>
  struct Kernel {
    static Plan plan(PlanContext& node) {
      const Shape& data = node.shape(0);
      const Index picked = axis(node);
      return {data.count(0, picked), data[picked], data.count(picked + 1, data.rank())};
    }

    static void run(RunContext& context, const Plan& plan, In<T> data, In<Tind> indices,
                    Out<T> result) {
      const Index count = indices.size();
      // With several outer slices, the indices are checked once for all of them.
      const bool are_plain =
          plan.outer > 1 && std::all_of(indices.data(), indices.data() + count, [&](Index index) {
            return index >= 0 && index < plan.size;
          });
      compute::with_element_size(data.type(), [&]<class Element>(Element*) {
        context.threads().for_ranges(
            plan.outer * count, plan.inner, [&, plan, are_plain](Index begin, Index end) {
              const Element* slab = reinterpret_cast<const Element*>(data.data()) +
                                    begin / count * plan.size * plan.inner;
              Element* to = reinterpret_cast<Element*>(result.data()) + begin * plan.inner;
              // Copied to locals, since the compiler must assume that each store may alias them.
              const auto [size, inner, list] = std::tuple{plan.size, plan.inner, indices.data()};
              for (Index left = end - begin, first = begin % count; left > 0;
                   first = 0, slab += size * inner) {
                const std::span<const Tind> some{list + first,
                                                 list + std::min(count, first + left)};
                left -= std::ssize(some);
                if (inner == 1 && are_plain) {
#pragma GCC unroll 4
                  for (const Index index : some) *to++ = slab[index];
                } else if (inner == 1) {
                  for (const Index index : some) *to++ = slab[checked_index(index, size)];
                } else {
                  for (const Index index : some)
                    to = std::copy_n(slab + checked_index(index, size) * inner, inner, to);
                }
              }
            });
      });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
