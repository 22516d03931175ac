// A node that only rearranges its input needs no step, if its readers can take the result as a
// view.
#pragma once

#include <tenon/plan/draft.hpp>

namespace tenon::detail {

class ViewPlanner {
 public:
  explicit ViewPlanner(PlanDraft& draft) : draft_{draft} {}

  // Makes the output a view of the input that the schema marks, if it marks one.
  bool alias(const KernelNode& node, ValueId output) {
    const NodeArguments& arguments = node.arguments;
    for (Index i = 0; i < arguments.input_count && arguments.output_count == 1; ++i) {
      if (!node.kernel.schema().input(i).is(Arg::aliased) || output == no_value) continue;
      Place& source = draft_.places[arguments.ids[i]];
      const Shape& shape = draft_.plan.shapes[output];
      const std::optional<Shape> strides =
          source.slot.strides == nullptr
              ? shape.strides()
              : reshaped_strides(*source.slot.shape, *source.slot.strides, shape);
      if (!strides || !can_view(source, output, *strides)) return false;
      make_view(source, output, {*strides});
      return true;
    }
    return false;
  }

  // Leaves the outputs where they are in the first input, if all their readers can take them so.
  bool make_views(const KernelNode& node, const Slots& slots, std::span<const ValueId> outputs) {
    if (node.view == nullptr) return false;
    const PlanContext context{node.kernel.schema(), node.kernel.attributes(), slots, 1};
    Place& source = draft_.places[node.arguments.ids[0]];
    views_.clear();
    for (const ValueId id : outputs) {
      if (id == no_value || draft_.places[id].slot.size == 0) return false;
      views_.push_back(node.view(context, std::ssize(views_)));
      if (!can_view(source, id, views_.back().strides)) return false;
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) make_view(source, outputs[i], views_[i]);
    return true;
  }

 private:
  bool is_dense_with(ValueId local, const Shape& strides) const {
    return draft_.places[local].slot.size == 0 || is_dense(draft_.plan.shapes[local], strides);
  }

  // Constants stay dense, as a compiled model stores them.
  bool can_view(const Place& source, ValueId local, const Shape& strides) const {
    return is_dense_with(local, strides) ||
           ((source.buffer >= 0 || source.standalone >= 0) && draft_.value(local).may_be_strided);
  }

  void make_view(Place& source, ValueId local, const StridedView& view) {
    source.is_viewed = true;
    Place& place = draft_.places[local];
    const Index skip = view.first * (place.slot.type.bits() / 8);
    place.standalone = source.standalone;
    place.evaluated = source.evaluated;
    place.skip = source.skip + skip;
    if (source.slot.data != nullptr)
      place.slot.data = static_cast<std::byte*>(source.slot.data) + skip;
    if (!is_dense_with(local, view.strides))
      place.slot.strides = &draft_.plan.strides.emplace_front(view.strides);
    if (source.buffer >= 0) draft_.share_buffer(local, source.buffer);
  }

  PlanDraft& draft_;
  std::vector<StridedView> views_;
};

}  // namespace tenon::detail
