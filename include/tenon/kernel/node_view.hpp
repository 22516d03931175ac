#pragma once

#include <tenon/core/strides.hpp>
#include <tenon/kernel/arguments.hpp>
#include <tenon/kernel/attributes.hpp>

namespace tenon {

// What a kernel may ask about its node before it runs. Arguments go by position.
class NodeView {
 public:
  NodeView(const Attributes& attributes, detail::Slots slots)
      : attributes_{&attributes}, slots_{slots} {}

  const Attributes& attributes() const { return *attributes_; }
  bool has_attribute(std::string_view name) const {
    return find_attribute(*attributes_, name) != nullptr;
  }

  // Lists and strings are views that stay valid as long as the kernel.
  template <class T>
  T attribute(std::string_view name, T fallback = {}) const {
    return read_attribute<T>(*attributes_, name, std::move(fallback));
  }

  // The position in `choices` of a string attribute, whose default is the first.
  Index choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
    const auto value = attribute<std::string_view>(name, *choices.begin());
    const auto* found = std::find(choices.begin(), choices.end(), value);
    if (found != choices.end()) return found - choices.begin();
    std::string listed;
    for (const std::string_view choice : choices) append_item(listed, choice);
    fail("attribute ", Quoted{name}, " must be one of ", listed, "; found ", Quoted{value});
  }

  Index input_count() const { return slots_.input_count; }
  Index output_count() const { return slots_.output_count; }
  bool has_input(Index i) const {
    return i >= 0 && i < input_count() && slots_.inputs()[i].present();
  }
  bool has_output(Index i) const { return i < output_count() && slots_.outputs()[i].present(); }
  DataType input_type(Index i) const { return slots_.inputs()[i].type; }
  DataType output_type(Index i) const { return slots_.outputs()[i].type; }

 protected:
  const detail::Slots& slots() const { return slots_; }

 private:
  const Attributes* attributes_;
  detail::Slots slots_;
};

// A node whose input shapes are all known. Helpers that take one serve both a shape rule and a
// kernel's `plan`.
class ShapedNode : public NodeView {
 public:
  using NodeView::NodeView;

  const Shape& shape(Index i) const {
    if (!has_input(i)) fail("input ", i, " is missing");
    return *slots().inputs()[i].shape;
  }

  // The values of an input marked `Arg::decides_shape`.
  In<Any> values(Index i) const {
    if (!has_input(i) || !slots().inputs()[i].has_values()) {
      fail("the values of input ", i, " are not known yet: mark it Arg::decides_shape");
    }
    return In<Any>{slots().inputs()[i]};
  }

  // The same, for a single number of any type.
  double number(Index i) const { return values(i).number(); }
  Index integer(Index i) const { return values(i).integer(); }

  // The same, for a list of int64. An omitted input is an empty list.
  Ints ints(Index i) const {
    if (!has_input(i)) return {};
    if (shape(i).rank() > 1) fail("input ", i, " must be a list, found shape ", shape(i));
    const In<Index> list = values(i).as<Index>();
    return {list.begin(), list.end()};
  }
};

}  // namespace tenon
