#pragma once

#include <tenon/core/option.hpp>
#include <tenon/core/strides.hpp>
#include <tenon/kernel/arguments.hpp>
#include <tenon/kernel/attributes.hpp>
#include <tenon/kernel/schema.hpp>
#include <tenon/kernel/symbols.hpp>

namespace tenon {

// What a kernel may ask about its node before it runs. Arguments go by position.
class NodeView {
 public:
  NodeView(const Schema& schema, const Attributes& attributes, detail::Slots slots)
      : schema_{&schema}, attributes_{&attributes}, slots_{slots} {}

  // A view of attributes alone, for the function given to `Constraint::deduced`.
  explicit NodeView(const Attributes& attributes)
      : schema_{nullptr}, attributes_{&attributes}, slots_{} {}

  const Attributes& attributes() const { return *attributes_; }

  // Whether the node has the attribute. Throws if the schema does not declare it.
  bool has_attribute(std::string_view name) const {
    expect_declared(name, std::nullopt);
    return find_attribute(*attributes_, name) != nullptr;
  }

  // The attribute's value, or `fallback` if the node has none. Throws unless the schema declares it
  // as a T. Lists and strings are views that stay valid as long as the kernel.
  template <class T>
  T attribute(std::string_view name, T fallback = {}) const {
    expect_declared(name, detail::attribute_type_of<T>());
    return read_attribute<T>(*attributes_, name, std::move(fallback));
  }

  // A view in which an undeclared attribute is absent, and not an error. This is for code that
  // serves several operators, of which only some declare the attribute.
  NodeView lenient() const {
    NodeView view = *this;
    view.schema_ = nullptr;
    return view;
  }

  // The position in `choices` of a string attribute, whose default is the first.
  Index choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
    const auto value = attribute<std::string_view>(name, *choices.begin());
    const auto found = std::find(choices.begin(), choices.end(), value);
    if (found != choices.end()) return found - choices.begin();
    std::string listed;
    for (const std::string_view choice : choices) append_item(listed, choice);
    fail("attribute ", Quoted{name}, " must be one of ", listed, "; found ", Quoted{value});
  }

  // The number of inputs, including omitted ones.
  Index input_count() const { return slots_.input_count; }
  // The number of outputs, including omitted ones.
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
  [[gnu::noinline]] void expect_declared(std::string_view name,
                                         std::optional<AttributeType> type) const {
    if (schema_ == nullptr) return;
    std::string declared;
    for (const AttributeSpec& spec : schema_->attributes) {
      if (spec.name != name) continue;
      if (!type || type == spec.type) return;
      fail(ErrorCode::invalid_operator, "the operator reads attribute ", Quoted{name}, " as ",
           *type, ", but its schema declares ", spec.type);
    }
    for (const AttributeSpec& spec : schema_->attributes) append_item(declared, spec.name);
    fail(ErrorCode::invalid_operator, "the operator reads attribute ", Quoted{name},
         ", but its schema declares ", declared.empty() ? "none" : "only ", declared);
  }

  const Schema* schema_;  // null in a lenient view
  const Attributes* attributes_;
  detail::Slots slots_;
};

// A node with the shapes of its inputs. Helpers that take one serve both a shape rule and a
// kernel's `plan`. While a session is built, asking for a shape or for values that are not known
// yet exits the shape rule, and leaves its output shapes unknown.
class ShapedNode : public NodeView {
 public:
  using NodeView::NodeView;

  // The shape of input `i`. Throws if the input is omitted.
  const Shape& shape(Index i) const {
    if (!has_input(i)) fail("input ", i, " is missing");
    if (slots().inputs()[i].shape == nullptr) throw detail::NotKnownYet{};
    return *slots().inputs()[i].shape;
  }

  // The values of an input marked `Arg::decides_shape`.
  In<Any> values(Index i) const {
    if (!has_input(i) || !slots().inputs()[i].has_values()) {
      if (is_symbolic()) throw detail::NotKnownYet{};
      fail("the values of input ", i, " are not known yet: mark it Arg::decides_shape");
    }
    return In<Any>{slots().inputs()[i]};
  }

  // The single value of an `Arg::decides_shape` input of any real type, as a double.
  double number(Index i) const { return values(i).number(); }
  // The single value of an `Arg::decides_shape` input of any real type, as an integer.
  Index integer(Index i) const { return values(i).integer(); }

  // The values of an `Arg::decides_shape` input that is a list of int64. An omitted input gives an
  // empty list.
  Ints ints(Index i) const {
    if (!has_input(i)) return {};
    if (shape(i).rank() > 1) fail("input ", i, " must be a list, found shape ", shape(i));
    const In<Index> list = values(i).as<Index>();
    return {list.begin(), list.end()};
  }

  // Whether some input's shape, or some value that decides a shape, is not known yet. This is never
  // true in a run. A rule can still give partial shapes, by using `symbolic_shape` and
  // `symbolic_ints`.
  bool is_symbolic() const { return !symbols_.empty(); }

  // Whether `values(i)` is available.
  bool has_values(Index i) const { return has_input(i) && slots().inputs()[i].has_values(); }
  // Whether the input is present and its rank is known.
  bool has_rank(Index i) const { return has_input(i) && (!is_symbolic() || symbols_[i]->shape); }

  // The input's shape, which may hold symbols. If even the rank is unknown, this exits the rule.
  const Shape& symbolic_shape(Index i) const {
    if (!is_symbolic() || !has_input(i)) return shape(i);
    const std::optional<Shape>& known = symbols_[i]->shape;
    if (!known) throw detail::NotKnownYet{};
    return *known;
  }

  // The shape of an input that must have this rank. If nothing is known of it, every dimension is
  // `unknown_dim`.
  Shape symbolic_shape(Index i, Index rank) const {
    Shape known = has_rank(i) ? symbolic_shape(i) : Shape::filled(rank, unknown_dim);
    if (known.rank() != rank) fail("input ", i, " must have rank ", rank, ", found shape ", known);
    return known;
  }

  // The values of a list of int64, which may be symbols. If its length is unknown, this exits the
  // rule.
  Shape symbolic_ints(Index i) const {
    if (!is_symbolic() || !has_input(i)) return Shape{ints(i)};
    return symbols_[i]->elements.value_or(Shape::filled(shape(i).count(), unknown_dim));
  }

 protected:
  std::span<const detail::SymbolicValue* const> symbols_;  // by input
};

}  // namespace tenon
